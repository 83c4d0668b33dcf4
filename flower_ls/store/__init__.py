"""Stores the journal, cached folds and transcripts in SQLite, and the learned window sizes."""
