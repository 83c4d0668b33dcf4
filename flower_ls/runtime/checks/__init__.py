"""Runs a goal's checks, and looks for changes that could make one pass for the wrong reason."""
