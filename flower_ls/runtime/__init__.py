"""Runs tasks: the workflow engine, the roles and the default flow. It knows no editor."""
