"""Caches a recent fold of each task, so that the time to open a task does not grow with its journal."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from flower_ls import domain
from flower_ls.domain.errors import Refusal
from flower_ls.domain.state import TaskState
from flower_ls.store.database import Database
from flower_ls.version import __version__

EVERY = 500
"""The number of entries between two cached states."""


def recall(database: Database, task: str) -> tuple[int, TaskState | None]:
    """Returns the seq of the last entry in the cached state, and that state."""
    for seq, code, state in database.query("SELECT seq, code, state FROM folds WHERE task = ?", task):
        with suppress(msgspec.DecodeError):
            if code == _code():
                return seq, msgspec.msgpack.decode(state, type=TaskState)
    return 0, None


def keep(database: Database, task: str, seq: int, state: TaskState) -> None:
    # The journal reports a full disk, so the cache ignores it.
    with suppress(Refusal, OverflowError), database.transaction() as connection:
        row = (task, seq, _code(), msgspec.msgpack.encode(state))
        connection.execute("INSERT OR REPLACE INTO folds VALUES (?, ?, ?, ?)", row)


@cache
def _code() -> str:
    """Hashes the fold's source code, because different code might compute a different state."""
    sources = sorted(Path(domain.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join([__version__.encode(), *map(Path.read_bytes, sources)])).hexdigest()
