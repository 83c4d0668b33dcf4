"""Runs a role's sessions, turn by turn, through handoffs, faults and resumes. Start at `session.py`."""
