"""A task's changes to files: whose each one is, undoing them, and worktrees."""
