"""Analyses Bash commands without running them, to find the programs that they would start."""
