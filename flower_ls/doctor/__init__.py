"""Checks the installation, the settings and the model's service, and says how to fix each problem."""
