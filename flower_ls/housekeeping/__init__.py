"""Finds and frees the state that nobody needs any more."""
