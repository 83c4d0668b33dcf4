"""Runs tasks: the workflow engine, the roles and the default flow. It does not depend on any editor."""
