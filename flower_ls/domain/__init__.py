"""What a task is made of. Pure: nothing here does I/O or reads a clock."""
