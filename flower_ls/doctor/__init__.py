"""Examines the installation, the settings and the model's service, and says what to do about each fault."""
