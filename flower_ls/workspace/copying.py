"""Copies files from the user's folder into a copy of it, never through a symlink on either side."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from anyio import from_thread

from flower_ls.domain.errors import InvalidInput

_NEVER_COPIED = (".git", ".flower")


def check_patterns(patterns: Iterable[str]) -> None:
    for pattern in patterns:
        path = PurePath(pattern)
        if not path.parts or path.anchor or ".." in path.parts or "\0" in pattern:
            raise InvalidInput(
                f"{pattern!r} cannot be copied in: it is not inside the workspace. "
                "Name an ignored file or folder relative to the workspace, such as .env or config/*.local."
            )


def matches(source: Path, pattern: str, but: Path) -> Iterator[PurePath]:
    """The files and symlinks that a path or a glob names, or that lie in a folder that it names."""

    def below(path: PurePath, parts: tuple[str, ...]) -> Iterator[PurePath]:
        if not _is_folder(source / path) and path.parts:
            if all(part == "**" for part in parts):
                yield path
            return
        if source / path == but:
            return
        part, rest = (parts[0], parts[1:]) if parts else ("*", ())
        if part == "**":
            yield from below(path, rest)
        if part == "**" and not rest:
            return
        for entry in (source / path).iterdir():
            if entry.name not in _NEVER_COPIED and (entry.name == part or fnmatchcase(entry.name, part)):
                yield from below(path / entry.name, parts if part == "**" else rest)

    return below(PurePath(), PurePath(pattern).parts)


def copy_files(source: Path, target: Path, paths: Iterable[PurePath]) -> None:
    """Keeps modes and times. What is gone by now, or already in the target, is passed over."""
    ready = {PurePath()}
    for path in paths:
        from_thread.check_cancelled()
        with suppress(FileNotFoundError, FileExistsError, NotADirectoryError):
            for folder in reversed(path.parents):
                if folder not in ready:
                    if not _is_folder(source / folder):
                        raise NotADirectoryError
                    if not _is_folder(target / folder):
                        (target / folder).mkdir(mode=stat.S_IMODE((source / folder).stat().st_mode) | 0o700)
                    ready.add(folder)
            if not os.path.lexists(target / path):
                _copy(source / path, target / path)


def _copy(source: Path, target: Path) -> None:
    status = source.lstat()
    if stat.S_ISDIR(status.st_mode):
        target.mkdir()  # A submodule, which git would else report as deleted.
    elif stat.S_ISLNK(status.st_mode) or (stat.S_ISREG(status.st_mode) and os.access(source, os.R_OK)):
        shutil.copy2(source, target, follow_symlinks=False)
    elif stat.S_ISREG(status.st_mode):  # As unreadable as the original, so that it does not look deleted.
        with target.open("xb") as file:
            file.truncate(status.st_size)
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        target.chmod(0)


def remove_folder(folder: Path) -> None:
    """Removes a folder with all in it, read-only folders too. A symlink is removed, never followed."""
    if not _is_folder(folder):
        folder.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(folder)
    except PermissionError:
        folder.chmod(0o700)
        for parent, names, _ in os.walk(folder):
            for inner in filter(_is_folder, (Path(parent, name) for name in names)):
                inner.chmod(0o700)
        shutil.rmtree(folder)


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()
