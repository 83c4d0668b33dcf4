"""Decides which tasks run: the supervisor starts and stops them, and the queue gives each its turn."""
