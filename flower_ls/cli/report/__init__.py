"""What --report leaves behind for a CI job."""
