"""Saves the ignored files that were written in a copy, which no merge carries over, before the copy goes."""

import filecmp
import os
import stat
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from flower_ls.workspace.copying import copy_files
from flower_ls.workspace.memory import file_for
from flower_ls.workspace.paths import path_as_text
from flower_ls.workspace.snapshots import Snapshots

_CACHES = {
    ".DS_Store", ".cache", ".eslintcache", ".flower", ".gradle", ".hypothesis", ".mypy_cache", ".nox",
    ".parcel-cache", ".pytest_cache", ".ruff_cache", ".tox", ".turbo", ".venv", "__pycache__", "node_modules",
}  # fmt: skip
_MARKS_OF_A_CACHE = ("CACHEDIR.TAG", "pyvenv.cfg")


class Rescued(NamedTuple):
    placed: tuple[str, ...]
    """Now in the target, at the place that they had in the copy."""
    set_aside: tuple[str, ...]
    """The target has something else there."""


async def mark_ready(snapshots: Snapshots, home: Path) -> None:
    """What the copy holds until now is its set-up, and not work. The file system's own clock says when."""
    await snapshots.work(file_for(snapshots.store, "copies", home.absolute()).touch)


async def rescue_ignored(copy: Snapshots, home: Path, target: Path, aside: Path) -> Rescued:
    """Copies the ignored work at `home` into `target`, or else under `aside`. It overwrites nothing."""
    await copy.take()

    def rescue() -> Rescued:
        mark = file_for(copy.store, "copies", home.absolute())
        ready = mark.stat().st_mtime_ns if mark.exists() else 0
        tops = (PurePath(os.fsdecode(path)) for path in copy.ignored)
        work = [path for top in tops for path in _written(copy.folder, top, ready)]
        work = [path for path in work if not _is_same(copy.folder / path, target / path)]
        copy_files(copy.folder, target, work)
        rest = {path for path in work if not _is_same(copy.folder / path, target / path)}
        if rest:
            aside.mkdir(parents=True, exist_ok=True)
            copy_files(copy.folder, aside, rest)
        for path in rest:
            if not _is_same(copy.folder / path, aside / path):
                raise FileExistsError(f"{aside / path} is in the way")
        return Rescued(_names(set(work) - rest), _names(rest))

    return await copy.store.work(f"The ignored files in {copy.folder} could not be kept", rescue)


def _written(folder: Path, path: PurePath, since: int) -> Iterator[PurePath]:
    place = folder / path
    if _CACHES.intersection(path.parts) or path.suffix == ".pyc" or not os.path.lexists(place):
        return
    status = place.lstat()
    if stat.S_ISDIR(status.st_mode):
        if not any(os.path.lexists(place / mark) for mark in _MARKS_OF_A_CACHE):
            for entry in place.iterdir():
                yield from _written(folder, path / entry.name, since)
    elif (place.is_symlink() or place.is_file()) and max(status.st_ctime_ns, status.st_mtime_ns) >= since:
        yield path


def _is_same(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    return other.is_file() and filecmp.cmp(one, other, shallow=False)


def _names(paths: set[PurePath]) -> tuple[str, ...]:
    return tuple(sorted(path_as_text(os.fsencode(path.as_posix())) for path in paths))
