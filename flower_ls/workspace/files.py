"""Writes a file so that a reader, or a crash, finds either the old text or the new."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, text: str) -> None:
    """Puts `text` at `path` as UTF-8. A file keeps its mode; a symlink is replaced, never followed."""
    content = text.encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    # The temporary name is not based on the file's, which may already have the maximum length.
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            _keep_mode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):  # Report the original error.
            draft.unlink()
        raise


def _keep_mode(path: Path, draft: Path) -> None:
    try:
        mode = path.lstat().st_mode
    except FileNotFoundError:
        return
    if stat.S_ISREG(mode) and mode != draft.stat().st_mode:
        draft.chmod(stat.S_IMODE(mode))
