"""The workbench: the folder `.flower/` in a workspace, which people and agents both read and edit."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workbench:
    """Where things are in the workbench of `workspace`. Naming them creates nothing."""

    workspace: Path

    @property
    def root(self) -> Path:
        return self.workspace / ".flower"

    @property
    def scripts(self) -> Path:
        """Scripts that are worth running again."""
        return self.root / "scripts"

    @property
    def artifacts(self) -> Path:
        """Output that is too long for a report."""
        return self.root / "artifacts"

    @property
    def spill(self) -> Path:
        """The whole of each output that was shortened for a context."""
        return self.root / "spill"

    def notes(self, task_id: str, *, archived: bool = False) -> Path:
        """A task's brief, goal, questions and manifest."""
        return self.root / "notes" / ("archive" if archived else "") / task_id
