"""Makes a file on disk into its row in a tree."""

import hashlib
import os
import stat
from collections.abc import Callable

from flower_ls.workspace.trees import STAND_IN, Row

MAX_FILE_BYTES = 100 * 2**20

# A file may have become a symlink or a pipe since we looked. Windows has neither flag.
_CAUTIOUS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def content_of(path: bytes, status: os.stat_result) -> bytes | None:
    """What git stores for a file or a symlink; None if that is too much."""
    if stat.S_ISLNK(status.st_mode):
        return os.readlink(path)  # noqa: PTH115 (a Path would tidy the target's slashes)
    if status.st_size > MAX_FILE_BYTES:
        return None
    with open(path, "rb", opener=lambda path, flags: os.open(path, flags | _CAUTIOUS)) as file:
        return file.read(status.st_size) or b""  # What a writer appends meanwhile belongs to the next take.


def row_of(status: os.stat_result, content: bytes | None, identify: Callable[[bytes, bytes], bytes]) -> Row:
    """Without content, the row follows the file's size and time."""
    if content is None:
        mark = hashlib.sha1(b"%d %d" % (status.st_size, status.st_mtime_ns), usedforsecurity=False)
        return Row(STAND_IN, mark.digest())
    return Row(stat.S_IFLNK if stat.S_ISLNK(status.st_mode) else status.st_mode, identify(b"blob", content))
