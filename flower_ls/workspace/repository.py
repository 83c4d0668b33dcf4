"""Finds the git repository around a folder by reading its files, which is quicker than asking git."""

import os
from pathlib import Path
from typing import NamedTuple


class Repository(NamedTuple):
    top: Path
    """The work tree's own folder."""
    common: Path
    """What all of the repository's work trees share: objects, references, and their registrations."""


def find_repository(folder: Path) -> Repository | None:
    folder = folder.absolute()
    top = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)
    if top is None:
        return None
    own = pointed_at(top / ".git") or top / ".git"
    common = pointed_at(own / "commondir") or own
    sound = os.path.lexists(own / "HEAD") and os.access(common / "objects", os.X_OK)
    return Repository(top, common.resolve()) if sound else None


def pointed_at(pointer: Path) -> Path | None:
    """The place that a `.git`, `gitdir` or `commondir` file names, whether or not it exists."""
    try:
        text = pointer.read_bytes() if pointer.is_file() else b""
    except OSError:
        return None
    name = text.removeprefix(b"gitdir: ").rstrip(b"\r\n")
    return (pointer.parent / os.fsdecode(name)).resolve() if name and b"\0" not in name else None
