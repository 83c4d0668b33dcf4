"""What is stored: the journal, its folds and the transcripts in SQLite, and the learned windows."""
