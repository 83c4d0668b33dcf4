"""The results of scanning the state directory."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Literal

from flower_ls.domain.record import Record

Reason = Literal["in_use", "moved", "unreachable", "copy", "error"]


class Waste(Record, frozen=True, kw_only=True):
    """Something that can be freed."""

    kind: Literal["workspace", "task", "snapshots", "log"]
    path: str
    """The workspace that it belongs to, or the log file."""
    id: str
    """The id of the workspace, task or log."""
    bytes: int
    title: str | None = None


class Kept(Record, frozen=True, kw_only=True):
    """Something that is kept, although it may look unused."""

    reason: Reason
    path: str
    bytes: int
    message: str


class Findings(Record, frozen=True, kw_only=True):
    freed: bool
    """Whether `items` are gone, or only listed."""
    bytes: int
    items: tuple[Waste, ...]
    kept: tuple[Kept, ...]


def size_of(path: Path) -> int:
    """The bytes in a file, or in a folder and all below it. No symlink is followed."""
    total, waiting = 0, [str(path)]
    for place in waiting:
        with suppress(OSError):  # It was just deleted, or is not readable.
            if stat.S_ISDIR((status := os.lstat(place)).st_mode):
                waiting += [entry.path for entry in os.scandir(place)]
            else:
                total += status.st_size
    return total
