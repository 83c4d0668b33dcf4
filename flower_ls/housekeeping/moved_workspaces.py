"""Distinguishes a deleted workspace from one that was moved or is on an unmounted disk."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from flower_ls.workspace.identity import Record

_MOST_FOLDERS = 100_000
_LEVELS_UP = 3
_NOT_ENTERED = {"node_modules", "site-packages", "__pycache__", "Library", "AppData"}


class Unreachable(Exception):
    """It cannot be determined whether the workspace still exists."""


class Search:
    """Looks for workspaces. Each folder is listed once, however many are missing."""

    def __init__(self, home: Path | None) -> None:
        self._home = home
        self._seen: dict[str, tuple[list[str], dict[int, str], bool]] = {}

    def locate(self, record: Record) -> Path | None:
        """Where the workspace is now; None if it is neither near its old path nor in the home folder."""
        try:
            with suppress(FileNotFoundError, NotADirectoryError):
                if record.describes(record.path):
                    return record.path
        except OSError as error:
            raise Unreachable(f"it cannot be accessed ({error.strerror})") from error
        if not (record.disk.is_mounted if record.disk else record.path.parent.is_dir()):
            raise Unreachable("the disk that it was on is not mounted")
        above = [folder for folder in record.path.parents if os.access(folder, os.F_OK)][:_LEVELS_UP]
        roots = [*above[:1], self._home, *above[1:]]
        for root in dict.fromkeys(root for root in roots if root and root != root.parent):
            for folder in self._candidates(root, int(record.fingerprint.partition("/")[0])):
                with suppress(OSError):
                    if record.describes(folder):
                        return folder
        return None

    def _candidates(self, root: Path, inode: int) -> Iterator[Path]:
        """The folders that have this inode or a workbench, nearest first."""
        waiting = [str(root)]
        for count, folder in enumerate(waiting):
            if count == _MOST_FOLDERS:
                return
            entered, numbered, has_workbench = self._look(folder)
            if has_workbench:
                yield Path(folder)
            if inode in numbered:
                yield Path(numbered[inode])
            waiting += entered

    def _look(self, folder: str) -> tuple[list[str], dict[int, str], bool]:
        if folder not in self._seen:
            try:
                inner = [entry for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
            except OSError:
                inner = []
            self._seen[folder] = (
                [each.path for each in inner if each.name[0] != "." and each.name not in _NOT_ENTERED],
                {each.inode(): each.path for each in inner},
                any(each.name == ".flower" for each in inner),
            )
        return self._seen[folder]
