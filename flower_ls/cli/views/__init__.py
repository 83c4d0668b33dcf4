"""Formats protocol messages as lines. This package does no I/O."""
