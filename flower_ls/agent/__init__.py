"""Runs turns of SDK sessions. This is the only package that imports the SDK."""
