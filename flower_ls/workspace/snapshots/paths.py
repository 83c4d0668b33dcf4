"""Converts and matches snapshot paths, which are bytes in a snapshot and text everywhere else."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator

NEVER_COVERED = (b".git", b".flower")


def path_as_text(path: bytes) -> str:
    r"""A path as JSON can carry it: itself if it is UTF-8, else in quotes with escapes, as `"caf\xe9"`."""
    text = path.decode(errors="replace")
    if text.encode() == path and not _is_quoted(text):
        return text
    return '"' + path.replace(b"\\", rb"\x5c").decode(errors="backslashreplace") + '"'


def path_as_bytes(text: str) -> bytes:
    """The inverse of `path_as_text`."""
    path = text.encode(errors="surrogateescape")
    if not _is_quoted(text):
        return path
    return re.sub(rb"\\x([0-9a-f]{2})", lambda escape: bytes([int(escape[1], 16)]), path[1:-1])


def _is_quoted(text: str) -> bool:
    return text.startswith('"') and text.endswith('"') and "\\x" in text


def folders_above(path: bytes) -> Iterator[bytes]:
    """The folders that hold a path, innermost first, without the workspace itself."""
    while path := path.rpartition(b"/")[0]:
        yield path


def all_folders_above(paths: Iterable[bytes]) -> set[bytes]:
    """The folders that hold any of the paths. The workspace itself is the empty path."""
    folders: set[bytes] = set()
    while paths := {path.rpartition(b"/")[0] for path in paths} - folders:
        folders |= paths
    return folders


def is_within(path: bytes, places: Collection[bytes]) -> bool:
    """Whether a path is one of `places`, or lies in one."""
    return bool(places) and (path in places or any(folder in places for folder in folders_above(path)))


def choosing(paths: Iterable[str] | None) -> Callable[[bytes], bool]:
    """Returns a predicate for paths at or under one of `paths`. None and `.` match everything."""
    places = {b"."} if paths is None else {posixpath.normpath(path_as_bytes(path)) for path in paths if path}
    return (lambda _: True) if b"." in places else lambda path: is_within(path, places)
