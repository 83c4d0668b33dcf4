"""The user's end: where text goes, and where lines and signals come from."""
