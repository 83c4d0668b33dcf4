"""Standard LSP: all that lets an editor for which nobody wrote anything show and steer a task."""
