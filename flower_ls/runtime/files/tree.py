"""A folder that agents work in: the workspace, or a copy of it."""

import os
from pathlib import Path

import anyio

from flower_ls.domain.errors import InvalidInput
from flower_ls.workspace.paths import path_as_text
from flower_ls.workspace.snapshots import Snapshots


class Tree:
    def __init__(self, folder: Path, snapshots: Snapshots) -> None:
        self.folder = folder
        self.snapshots = snapshots
        self.lock = anyio.Lock()
        """Held from taking a snapshot to recording it, so that the journal has them in their order."""
        self.owner: str | None = None
        """The one task that may write here now."""
        self.writers = 0
        self._freed = anyio.Event()

    async def free_for(self, task_id: str) -> None:
        while self.owner not in (None, task_id):
            await self._freed.wait()

    def free(self) -> None:
        self.owner = None
        self._freed.set()
        self._freed = anyio.Event()

    def name_of(self, path: Path) -> str | None:
        """An absolute path as snapshots name it, if it is in here."""
        if not path.is_relative_to(self.folder):
            return None
        return path_as_text(os.fsencode(path.relative_to(self.folder).as_posix()))

    def relative(self, path: str) -> str:
        """A client's path, which may be absolute or begin with ./"""
        whole = Path(os.path.normpath(self.folder / path))
        if "\0" not in path and not whole.is_relative_to(self.folder):
            whole = whole.parent.resolve() / whole.name  # the client may know the folder by a link
        if not path or "\0" in path or not whole.is_relative_to(self.folder):
            raise InvalidInput(f"The path {path!r} is not in {self.folder}.")
        return whole.relative_to(self.folder).as_posix()
