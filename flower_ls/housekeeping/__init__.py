"""Finds and frees state that is no longer needed."""
