"""One task and its parts: the journal, notes, questions, options and write lock."""
