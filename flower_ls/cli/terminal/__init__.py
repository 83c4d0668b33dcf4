"""Terminal input and output: text, typed lines and signals."""
