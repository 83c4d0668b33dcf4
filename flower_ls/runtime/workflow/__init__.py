"""The workflow engine, the parts that a workflow is made of, and the roles."""
