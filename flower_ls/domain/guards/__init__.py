"""What a command may do: what is always refused, what the user has denied, and what they have granted."""
