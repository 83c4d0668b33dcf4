"""Resolves settings and credentials, and records the source of each value."""
