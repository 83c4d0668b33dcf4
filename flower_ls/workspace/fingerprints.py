"""Knows a folder again after it was renamed, and a disk after it was mounted anew."""

import os
import sys
from pathlib import Path
from typing import NamedTuple


class Disk(NamedTuple):
    mount: str
    fingerprint: str

    @property
    def is_mounted(self) -> bool:
        try:
            return disk_of(Path(self.mount)) == self
        except OSError:
            return False


def disk_of(folder: Path) -> Disk:
    folder = folder.resolve()
    mount = next(each for each in (folder, *folder.parents) if os.path.ismount(each) or each == each.parent)
    return Disk(str(mount), fingerprint(mount))


def fingerprint(folder: Path) -> str:
    """What a rename keeps and a copy does not. Inode numbers are reused; the time of birth tells apart."""
    status = folder.lstat()
    return f"{status.st_ino}/{getattr(status, 'st_birthtime', None) or _birth(folder) or status.st_dev}"


def _birth(folder: Path) -> str | None:
    """The time of birth on Linux, where only statx(2) gives it, and Python has no binding for that."""
    if sys.platform != "linux":
        return None
    import ctypes
    import struct

    at_fdcwd, at_symlink_nofollow, statx_btime = -100, 0x100, 0x800
    statx = getattr(ctypes.CDLL(None), "statx", None)
    result = ctypes.create_string_buffer(256)
    if statx is None or statx(at_fdcwd, bytes(folder), at_symlink_nofollow, statx_btime, result) != 0:
        return None
    filled, seconds, nanoseconds = struct.unpack_from("=I76xqI", result)  # stx_mask and stx_btime
    return f"{seconds}.{nanoseconds:09}" if filled & statx_btime else None
