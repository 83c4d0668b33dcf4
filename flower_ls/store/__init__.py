"""What is kept in SQLite: the journal and the transcripts."""
