"""Finds the folder, in the user's state directory, that belongs to a workspace.

`.flower/id` is only a claim, since a copy or a cloned repository can hold any id. The proof is a record in
the state folder, which says where the workspace was last seen and how to recognise it.
"""

import json
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from flower_ls.domain.errors import Refusal
from flower_ls.workspace.files import write_atomically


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
    """An id that survives a rename but not a copy. Inode numbers are reused, so it adds the birth time."""
    status = folder.lstat()
    return f"{status.st_ino}/{getattr(status, 'st_birthtime', None) or _birth_time(folder) or status.st_dev}"


def _birth_time(folder: Path) -> str | None:
    """The birth time on Linux, where only statx(2) provides it, and Python has no binding for that."""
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


_RECORD = "workspace.json"
_IGNORE_ALL = "*\n"


class Identity(NamedTuple):
    id: str
    state: Path
    notice: str | None


class _Claim(NamedTuple):
    """An id file. A move preserves its mtime; git does not store mtimes, so a clone never matches."""

    id: str
    modified: int


class Record(NamedTuple):
    """Where a workspace was last seen, and how to recognise it."""

    claim: _Claim
    path: Path
    fingerprint: str
    disk: Disk | None

    def describes(self, folder: Path) -> bool:
        """Whether a folder may be this workspace, wherever it is now."""
        return fingerprint(folder) == self.fingerprint or _read_claim(folder) == self.claim


def find(workspace: Path, state_home: Path) -> Identity | None:
    """The workspace's identity, or None if no task was ever started in it. Then nothing is created."""
    states = state_home / "workspaces"
    with _refusing(workspace):
        if _recognise(workspace, states) is None:
            return None
        with FileLock(states / ".lock"):
            record = _recognise(workspace, states)
            return None if record is None else _renew(workspace, states, record)


def establish(workspace: Path, state_home: Path) -> Identity:
    """Returns the workspace's identity, creating it if needed."""
    states = state_home / "workspaces"
    with _refusing(workspace):
        for folder in (state_home, states):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(states / ".lock"):
            record = _recognise(workspace, states)
            return _create(workspace, states) if record is None else _renew(workspace, states, record)


def _recognise(workspace: Path, states: Path) -> Record | None:
    place = (workspace, fingerprint(workspace))
    claim = _read_claim(workspace)
    claimed = read_record(states / claim.id) if claim else None
    if claimed and (claimed.path, claimed.fingerprint) == place:
        return claimed
    # The path alone is not enough: a new folder may have replaced a renamed or deleted one.
    for record in _records(states):
        if (record.path, record.fingerprint) == place:
            return record
    if claimed and claimed.claim == claim and not _original_remains(claimed, workspace):
        return claimed
    return None


def _original_remains(record: Record, workspace: Path) -> bool:
    """Whether the recorded folder still exists elsewhere, which makes `workspace` a copy, not a move."""
    nearby = [record.path]
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        nearby += record.path.parent.iterdir()  # The original may have been renamed since.
    for folder in nearby:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            if fingerprint(folder) == record.fingerprint and not folder.samefile(workspace):
                return True
    # Some file systems assign new inode numbers at each mount, so only the id can be compared.
    return (
        fingerprint(workspace) != record.fingerprint
        and _read_claim(record.path) == record.claim
        and not record.path.samefile(workspace)
    )


def _renew(workspace: Path, states: Path, record: Record) -> Identity:
    """Brings the id file and the record of a known workspace up to date."""
    _prepare_workbench(workspace)
    claim, notice = _read_claim(workspace), None
    if claim is None or claim.id != record.claim.id:
        notice = (
            f"{workspace / '.flower' / 'id'} was lost or overwritten. "
            "This folder's tasks were found again by its path, and the id was written back."
        )
    if claim != record.claim:
        claim = _write_claim(workspace, record.claim.id)
    if (present := Record(claim, workspace, fingerprint(workspace), disk_of(workspace))) != record:
        _write_record(states, present)
    return Identity(claim.id, states / claim.id, notice)


def _create(workspace: Path, states: Path) -> Identity:
    notice = _why_separate(workspace, states)
    _prepare_workbench(workspace)
    claim = _write_claim(workspace, os.urandom(16).hex())
    (states / claim.id).mkdir(mode=0o700)
    write_atomically(states / ".gitignore", _IGNORE_ALL)  # A workspace may contain the state directory.
    _write_record(states, Record(claim, workspace, fingerprint(workspace), disk_of(workspace)))
    return Identity(claim.id, states / claim.id, notice)


def _why_separate(workspace: Path, states: Path) -> str | None:
    """What to tell a user who may expect earlier tasks here."""
    outcome = "so it is a separate workspace, with a new id and no earlier tasks."
    claim = _read_claim(workspace)
    if claim and (record := read_record(states / claim.id)):
        return f"This folder is a copy of the one last seen at {record.path}, {outcome}"
    if os.path.lexists(workspace / ".flower" / "id"):
        return f"This folder's .flower/id names no workspace in {states}, {outcome}"
    if any(record.path == workspace for record in _records(states)):
        return f"This is not the folder that was at {workspace} before, {outcome}"
    return None


def _prepare_workbench(workspace: Path) -> None:
    """Makes `.flower/` a real, git-ignored folder, with no symlink in it that could redirect a write."""
    workbench = workspace / ".flower"
    if not workbench.is_symlink():
        workbench.mkdir(exist_ok=True)
    for path in [workbench] if workbench.is_symlink() else workbench.iterdir():
        if path.is_symlink():
            raise Refusal(
                "storage",
                f"{path} is a symbolic link, so writes to it could go outside the workspace. "
                "Remove the link, then try again.",
            )
    if _read_start(workbench / ".gitignore") != _IGNORE_ALL:
        write_atomically(workbench / ".gitignore", _IGNORE_ALL)


def _read_start(path: Path) -> str:
    """Returns the first bytes of a regular file, or "" for anything else that a clone may contain."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_ISREG(path.lstat().st_mode):
            with path.open("rb") as file:
                return file.read(64).decode(errors="replace")
    return ""


def _read_claim(workspace: Path) -> _Claim | None:
    path = workspace / ".flower" / "id"
    text = "" if path.parent.is_symlink() else _read_start(path).strip()
    return _Claim(text, int(path.stat().st_mtime)) if re.fullmatch("[0-9a-f]{32}", text) else None


def _write_claim(workspace: Path, workspace_id: str) -> _Claim:
    path = workspace / ".flower" / "id"
    write_atomically(path, f"{workspace_id}\n")
    # Use a whole minute in the past: no later checkout can match it, and no file system or archive rounds it.
    moment = (int(path.stat().st_mtime) // 60 - 1) * 60
    with suppress(PermissionError):  # Some shared mounts forbid this; the write time is used there.
        os.utime(path, (moment, moment))
    return _Claim(workspace_id, int(path.stat().st_mtime))


def read_record(state: Path) -> Record | None:
    try:
        fields = json.loads((state / _RECORD).read_bytes())
        claim, disk = _Claim(state.name, fields["id_modified"]), fields.get("disk")
        return Record(claim, Path(fields["path"]), fields["fingerprint"], Disk(*disk) if disk else None)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError) as error:
        raise Refusal(
            "storage",
            f"{state / _RECORD} is damaged ({error}). Restore it from a backup, "
            "or delete it to continue as a new workspace.",
        ) from error


def _write_record(states: Path, record: Record) -> None:
    fields = {
        "path": str(record.path),
        "fingerprint": record.fingerprint,
        "disk": record.disk,
        "id_modified": record.claim.modified,
    }
    write_atomically(states / record.claim.id / _RECORD, json.dumps(fields, indent=2) + "\n")


def _records(states: Path) -> Iterator[Record]:
    for path in states.glob(f"*/{_RECORD}"):
        with suppress(Refusal):  # A damaged record is reported to the workspace that claims it, not to all.
            if record := read_record(path.parent):
                yield record


@contextmanager
def _refusing(workspace: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(
            "storage",
            f"The id of the workspace {workspace} could not be read or saved: {error}. "
            "Check that the location is writable and has free space, then try again.",
        ) from error
