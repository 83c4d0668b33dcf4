"""Runs coding tasks that take hours and tells the truth about how they ended."""
