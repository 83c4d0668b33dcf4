"""A task's files: whose each change is, how it is taken back, and the copies that agents work in."""
