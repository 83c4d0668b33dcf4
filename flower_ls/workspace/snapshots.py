"""Records the workspace's files as trees in a git store of our own, leaving the user's repository alone."""

import hashlib
import os
import re
import stat
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import anyio
from anyio import from_thread, to_thread

from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.workspace.git import Git, GitFailed

MAX_FILE_BYTES = 100 * 2**20

_NEVER_COVERED = (b".git", b".flower")
_SECOND = 10**9
# A file may have become a symlink or a pipe since we looked. Windows has neither flag.
_CAUTIOUS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
_CHANGES: dict[bytes, Literal["added", "modified", "deleted"]] = {
    b"A": "added",
    b"M": "modified",
    b"T": "modified",
    b"D": "deleted",
}

# For each path: the status that its file had, and the row of a tree that was made from it.
_Rows = dict[bytes, tuple[tuple[int, ...], bytes]]


class FileChange(NamedTuple):
    path: str
    change: Literal["added", "modified", "deleted"]


class Snapshots:
    """The snapshots of one workspace. After a take, `not_covered` names each path left out, and why."""

    def __init__(self, workspace: Path, store: Path, environ: Mapping[str, str]) -> None:
        self.not_covered: tuple[str, ...] = ()
        self._workspace = workspace.absolute()
        self._store = store
        self._git = Git(store, environ)
        self._rows: _Rows = {}
        self._lock = anyio.Lock()

    async def take(self) -> str:
        """Records the workspace and gives a git tree id. Equal content gives an equal id."""
        async with self._lock:
            walk = _Walk(self._git, self._workspace, self._rows)
            try:
                tree = await to_thread.run_sync(walk.record)
            except OSError as error:
                raise Refusal(
                    "storage",
                    f"A snapshot of {self._workspace} could not be saved in {self._store}: {error}. "
                    "Check the free space and the permissions there, then try again.",
                ) from error
            self._rows = walk.rows
            self.not_covered = tuple(sorted(walk.not_covered))
            return tree

    async def changes(self, before: str, after: str) -> list[FileChange]:
        """The files that differ between two snapshots, by path. A rename is a deletion and an addition."""
        options = ("-r", "-z", "--name-status", "--no-renames", "--ignore-submodules=none")
        output = await self._git.ask_store("diff-tree", *options, _checked(before), _checked(after), "--")
        fields = output.split(b"\0")[:-1]
        return [
            FileChange(path_as_text(path), _CHANGES[letter])
            for letter, path in zip(fields[::2], fields[1::2], strict=True)
        ]

    async def patch(self, before: str, after: str) -> bytes:
        """What `git apply` needs to make the one snapshot into the other."""
        options = ("-r", "-p", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv")
        return await self._git.ask_store("diff-tree", *options, _checked(before), _checked(after), "--")

    async def read(self, tree: str, path: str) -> bytes | None:
        """A file's bytes or a symlink's target. None if it was absent, or its content was not covered."""
        name = path_as_bytes(path)
        if b"\0" in name or {b"", b".", b".."} & set(name.split(b"/")):
            return None
        row = await self._git.ask_store("ls-tree", "-z", _checked(tree), "--", name)
        blob = re.match(rb"\d+ blob (\w+)\t", row)
        return await self._git.ask_store("cat-file", "blob", blob[1]) if blob else None


def path_as_text(path: bytes) -> str:
    r"""A path as JSON can carry it: itself if it is UTF-8, else in quotes with escapes, as `"caf\xe9"`."""
    text = path.decode(errors="replace")
    if text.encode() == path and not _is_quoted(text):
        return text
    return '"' + path.replace(b"\\", rb"\x5c").decode(errors="backslashreplace") + '"'


def path_as_bytes(text: str) -> bytes:
    """The name on disk of a path that `path_as_text` gave."""
    path = text.encode(errors="surrogateescape")
    if not _is_quoted(text):
        return path
    return re.sub(rb"\\x([0-9a-f]{2})", lambda escape: bytes([int(escape[1], 16)]), path[1:-1])


def _is_quoted(text: str) -> bool:
    return text.startswith('"') and text.endswith('"') and "\\x" in text


def _checked(tree: str) -> str:
    if not re.fullmatch("[0-9a-f]{40}", tree):
        raise InvalidInput(f"{tree!r} is not the id of a snapshot, which has 40 hexadecimal digits.")
    return tree


class _Walk:
    """One pass over the workspace, in a worker thread. It reads only files whose status has changed."""

    def __init__(self, git: Git, workspace: Path, earlier: _Rows) -> None:
        self.rows: _Rows = {}
        self.not_covered: list[str] = []
        self._git = git
        self._workspace = workspace
        self._earlier = earlier
        self._began = time.time_ns()  # The real clock, because file systems stamp by it.
        self._listed: set[bytes] = set()
        self._folders: set[bytes] = set()

    def record(self) -> str:
        if not self._git.has_store():
            self._earlier.clear()  # If the store was deleted, the objects behind these rows went with it.
            self._git.create_store()
        self._admit(from_thread.run(self._git.list_files, self._workspace))
        tree = self._git.write_object(b"tree", self._tree(b"")).hex()
        self._git.keep(tree)
        return tree

    def _admit(self, paths: set[bytes]) -> None:
        self._listed |= paths
        while paths := {path.rpartition(b"/")[0] for path in paths} - self._folders:
            self._folders |= paths

    def _tree(self, prefix: bytes) -> bytes:
        """The content of a folder's tree object. Going by the disk, we never pass through a symlink."""
        from_thread.check_cancelled()
        rows: dict[bytes, bytes] = {}
        for entry in self._entries(prefix):
            name = entry.name
            path = prefix + name
            if name in _NEVER_COVERED:
                continue
            if entry.is_dir(follow_symlinks=False):
                if self._enters(entry, path) and (content := self._tree(path + b"/")):
                    # Git sorts a folder as if its name ended in a slash.
                    rows[name + b"/"] = b"40000 %s\0%s" % (name, self._git.write_object(b"tree", content))
            elif not (entry.is_file(follow_symlinks=False) or entry.is_symlink()):
                if os.path.lexists(entry):
                    self._leave_out(path, "not a regular file")
            elif path in self._listed:
                rows[name] = self._row(entry, path)
        return b"".join(rows[key] for key in sorted(rows))

    def _entries(self, prefix: bytes) -> list[os.DirEntry[bytes]]:
        try:
            return list(os.scandir(os.fsencode(self._workspace) + b"/" + prefix))
        except OSError as error:
            if not prefix:
                raise
            self._unreadable(prefix, error)
            return []

    def _enters(self, folder: os.DirEntry[bytes], path: bytes) -> bool:
        """Whether a folder may hold covered files. One that git lists as a whole is a nested repository."""
        if path in self._folders:
            return True
        if not os.access(folder, os.R_OK | os.X_OK):
            if os.path.lexists(folder):
                self._leave_out(path + b"/", "cannot be read (Permission denied)")
        elif path in self._listed and self._entries(path + b"/"):
            listing = partial(self._git.list_files, Path(os.fsdecode(folder.path)), nested=True)
            try:
                self._admit({path + b"/" + each for each in from_thread.run(listing)})
            except GitFailed as failure:
                self._leave_out(path + b"/", f"a nested repository that git cannot list ({failure.words})")
        return path in self._folders

    def _row(self, entry: os.DirEntry[bytes], path: bytes) -> bytes:
        """A file's row in its tree; empty if the file is gone."""
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError as error:
            self._unreadable(path, error)
            return b""
        signature = (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode)
        if (earlier := self._earlier.get(path)) and earlier[0] == signature:
            self.rows[path] = earlier
            return earlier[1]
        from_thread.check_cancelled()
        try:
            content = _content(entry, status)
        except OSError as error:
            return _stand_in(entry, status) if self._unreadable(path, error) else b""
        if content is None:
            self._leave_out(path, f"larger than {MAX_FILE_BYTES // 2**20} MiB")
            return _stand_in(entry, status)
        row = b"%s %s\0%s" % (_mode(status), entry.name, self._git.write_object(b"blob", content))
        if self._has_settled(status):
            self.rows[path] = signature, row
        return row

    def _has_settled(self, status: os.stat_result) -> bool:
        """Whether another edit is sure to change the status: edits in one tick of the clock share a stamp."""
        stamp = max(status.st_ctime_ns, status.st_mtime_ns)
        tick = _SECOND // 20 if stamp % _SECOND else 2 * _SECOND  # Some file systems count in seconds.
        return stamp + tick < self._began

    def _unreadable(self, path: bytes, error: OSError) -> bool:
        """Reports a path that cannot be read, unless it has just gone. Says whether it did."""
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return False
        self._leave_out(path, f"cannot be read ({error.strerror})")
        return True

    def _leave_out(self, path: bytes, why: str) -> None:
        self.not_covered.append(f"{path_as_text(path)}: {why}")


def _content(entry: os.DirEntry[bytes], status: os.stat_result) -> bytes | None:
    """What git stores for a file or a symlink; None if that is too much."""
    if stat.S_ISLNK(status.st_mode):
        return os.readlink(entry.path)  # noqa: PTH115 (a Path would tidy the target's slashes)
    if status.st_size > MAX_FILE_BYTES:
        return None
    with open(entry, "rb", opener=lambda path, flags: os.open(path, flags | _CAUTIOUS)) as file:
        return file.read(status.st_size) or b""  # What a writer appends meanwhile belongs to the next take.


def _mode(status: os.stat_result) -> bytes:
    if stat.S_ISLNK(status.st_mode):
        return b"120000"
    return b"100755" if status.st_mode & stat.S_IXUSR else b"100644"


def _stand_in(entry: os.DirEntry[bytes], status: os.stat_result) -> bytes:
    """A row that follows a file's size and time. As a gitlink it has no content to restore by mistake."""
    mark = hashlib.sha1(b"%d %d" % (status.st_size, status.st_mtime_ns), usedforsecurity=False)
    return b"160000 %s\0%s" % (entry.name, mark.digest())
