"""One task and what it stands on: its journal, notes, questions, options and write lock."""
