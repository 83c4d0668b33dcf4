"""Reads Bash without running it: from its syntax tree to the programs that it would start."""
