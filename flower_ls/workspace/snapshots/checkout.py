"""Updates a folder from one tree to another, without overwriting content that is in no snapshot."""

import errno
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from flower_ls.workspace.snapshots.objects import object_id
from flower_ls.workspace.snapshots.paths import all_folders_above, folders_above
from flower_ls.workspace.snapshots.trees import STAND_IN, Change, Row, Trees, content_of, is_uncovered, row_of

# Path would normalise the slashes in a link's target, and is slower than writing a small file.
# ruff: noqa: PTH101, PTH102, PTH105, PTH106, PTH108, PTH211


_SOMETHING_ELSE = Row(STAND_IN, b"")
# These errors affect one path, so the checkout continues. Others, such as a full disk, abort it.
_PER_PATH_ERRORS = (errno.EACCES, errno.EPERM, errno.EEXIST, errno.ENOTEMPTY, errno.ENOTDIR, errno.EISDIR)


class Checkout:
    def __init__(
        self, trees: Trees, folder: Path, present: bytes, target: bytes, source: Path | None
    ) -> None:
        self._trees = trees
        self._top = bytes(folder) + b"/"
        self._present = present
        self._target = target
        self._source = None if source is None else bytes(source) + b"/"
        self._made: list[tuple[bytes, int]] = []

    def run(self) -> list[bytes]:
        """Returns the paths that were skipped."""
        # A file that the target merely ignores stays; one that only the target covers is restored if lost.
        changes = self._trees.changes(self._present, self._target, revealed=True)
        final = [change for change in changes if is_uncovered(change.old)]
        changes = [change for change in changes if not is_uncovered(change.old)]
        gone = [change for change in changes if change.new is None]
        try:
            left = {change.path for change in gone if not self._apply(change)}
            self._prune(all_folders_above(change.path for change in gone if change.path not in left))
            left |= {change.path for change in changes if change.new and not self._apply(change)}
            # These changes cannot be undone, so they run only after all the others succeed.
            left |= {change.path for change in final if left or not self._apply(change)}
        finally:
            for folder, permissions in reversed(self._made):  # Last, since they may forbid writing.
                with suppress(OSError):  # Some mounts have no modes.
                    os.chmod(folder, permissions)
        return sorted(left)

    def _apply(self, change: Change) -> bool:
        path, old, new = change
        try:
            found = self._row_on_disk(path)
            if found == new:
                return True
            if found != old or (is_uncovered(old, new) and not self._can_fetch(path, new)):
                return False
            if new is None:
                os.unlink(self._place(path))
            else:
                self._write(path, old, new)
        except OSError as error:
            if error.errno not in _PER_PATH_ERRORS:
                raise
            return False
        return True

    def _can_fetch(self, path: bytes, row: Row | None) -> bool:
        """Whether the source still has the file that a placeholder row refers to."""
        if self._source is None or not is_uncovered(row):
            return self._source is not None
        try:
            status = os.lstat(self._source + path)
        except FileNotFoundError:
            return False
        return stat.S_ISREG(status.st_mode) and row_of(status, None, object_id) == row

    def _place(self, path: bytes) -> bytes:
        return self._top + path

    def _is_reachable(self, path: bytes) -> bool:
        """Whether every parent of `path` is a real folder, not a symlink."""
        return all(_is_folder(self._place(folder)) for folder in reversed([*folders_above(path)]))

    def _row_on_disk(self, path: bytes) -> Row | None:
        """Returns the row for the file that is on disk now."""
        if not self._is_reachable(path):
            return None
        try:
            status = os.lstat(self._place(path))
        except FileNotFoundError:
            return None
        if stat.S_ISDIR(status.st_mode):
            return None
        if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            return row_of(status, content_of(self._place(path), status), object_id)
        return _SOMETHING_ELSE

    def _write(self, path: bytes, old: Row | None, new: Row) -> None:
        content = b"" if is_uncovered(new) else self._trees.store.read(b"blob", new.id)
        place = self._place(path)
        if old is None:
            self._make_room(path)
        draft = b"%s/.%s.tmp" % (place.rpartition(b"/")[0], os.urandom(8).hex().encode())
        try:
            if self._source is not None and is_uncovered(new):
                shutil.copy2(os.fsdecode(self._source + path), os.fsdecode(draft))
            elif stat.S_ISLNK(new.mode):
                os.symlink(content, draft)
            else:
                with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                    file.write(content)
                    file.flush()
                    if old is not None:
                        os.fsync(file.fileno())
                with suppress(PermissionError):  # Some mounts have no modes.
                    os.chmod(draft, new.permissions)
            os.replace(draft, place)
        except BaseException:
            with suppress(OSError):  # Report the original error.
                os.unlink(draft)
            raise

    def _make_room(self, path: bytes) -> None:
        """Creates the parents of `path`, and removes empty folders at it. Raises if it contains files."""
        for folder in reversed([*folders_above(path)]):
            if not _is_folder(place := self._place(folder)):
                row = self._trees.find(self._target, folder)
                assert row is not None
                os.mkdir(place, 0o700)
                self._made.append((place, row.permissions))
        if _is_folder(place := self._place(path)):
            inside = list(os.walk(place, topdown=False))
            if any(files for _, _, files in inside):
                raise IsADirectoryError(errno.EISDIR, "A folder is in the way", place)
            for name, _, _ in inside:
                os.rmdir(name)

    def _prune(self, folders: set[bytes]) -> None:
        spared = self._trees.store.unseen(self._target)
        for folder in sorted(folders - {b""}, reverse=True):
            row = self._trees.find(self._target, folder)
            if not (row and row.is_folder) and folder + b"/" not in spared and self._is_reachable(folder):
                with suppress(OSError):  # The folder is not empty.
                    os.rmdir(self._place(folder))


def _is_folder(path: bytes) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except FileNotFoundError:
        return False
