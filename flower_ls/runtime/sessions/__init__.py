"""Runs a role's sessions, turn by turn, through handoffs, faults and resumes. Begin at `session.py`."""
