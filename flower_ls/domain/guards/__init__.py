"""Decides whether a command may run, from built-in refusals and the user's deny rules and grants."""
