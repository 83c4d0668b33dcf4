"""Standard LSP features, which let an editor without a plugin show and control a task."""
