"""Settings and credentials, each value with its source."""
