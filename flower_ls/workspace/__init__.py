"""The user's folder: its identity, workbench, snapshots and the commands that run in it."""
