"""One module for each table. Its `measure` takes a Plan and returns the table."""
