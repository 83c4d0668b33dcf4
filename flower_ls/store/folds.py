"""Keeps a recent fold of each task, so that opening one takes no longer as it grows. It is only a cache."""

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
"""So many entries lie between two that are kept."""


def recall(database: Database, task: str) -> tuple[int, TaskState | None]:
    """The kept state, and the last entry in it."""
    for seq, code, state in database.query("SELECT seq, code, state FROM folds WHERE task = ?", task):
        with suppress(msgspec.DecodeError):
            if code == _code():
                return seq, msgspec.msgpack.decode(state, type=TaskState)
    return 0, None


def keep(database: Database, task: str, seq: int, state: TaskState) -> None:
    # A full disk is for the journal to report.
    with suppress(Refusal, OverflowError), database.transaction() as connection:
        row = (task, seq, _code(), msgspec.msgpack.encode(state))
        connection.execute("INSERT OR REPLACE INTO folds VALUES (?, ?, ?, ?)", row)


@cache
def _code() -> str:
    """Names the code that folds, since any other might come to another state."""
    sources = sorted(Path(domain.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join([__version__.encode(), *map(Path.read_bytes, sources)])).hexdigest()
