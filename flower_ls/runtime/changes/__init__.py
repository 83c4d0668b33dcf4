"""A task's file changes: attribution, undo and worktrees."""
