"""The task's data model and rules. This package is pure: it does no I/O and reads no clock."""
