"""Opens and migrates a workspace's SQLite file, and turns storage failures into clear errors."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from flower_ls.domain.errors import Refusal
from flower_ls.domain.secrets import Secrets

# MIGRATIONS[n] takes a file from format n to n + 1. A released one is never changed.
MIGRATIONS = (
    """
    CREATE TABLE tasks (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
    CREATE TABLE entries (
        task TEXT NOT NULL, seq INTEGER NOT NULL, at TEXT NOT NULL,
        kind TEXT NOT NULL, changes_state INTEGER NOT NULL, data TEXT NOT NULL,
        PRIMARY KEY (task, seq)
    );
    CREATE INDEX entries_by_kind ON entries (task, kind, seq);
    CREATE INDEX entries_to_fold ON entries (task, seq) WHERE changes_state;
    CREATE TABLE folds (task TEXT PRIMARY KEY, seq INTEGER NOT NULL, code TEXT NOT NULL, state BLOB NOT NULL);
    CREATE TABLE transcripts (
        project TEXT NOT NULL, session TEXT NOT NULL, subpath TEXT NOT NULL,
        position INTEGER NOT NULL, uuid TEXT, data TEXT NOT NULL,
        PRIMARY KEY (project, session, subpath, position)
    );
    CREATE UNIQUE INDEX transcripts_by_uuid ON transcripts (project, session, subpath, uuid);
    """,
    # Format 2 has the queue, entries and options that 0.1.0 cannot read, and a mark on each round and repair.
    """
    CREATE TABLE queue (only INTEGER PRIMARY KEY, data TEXT NOT NULL);
    UPDATE entries SET data = json_set(data, '$.isWork', json('true'))
    WHERE kind = 'AttemptStarted' AND (task, json_extract(data, '$.step')) IN (
        SELECT id, 'work' FROM tasks
        UNION SELECT task, json_extract(data, '$.step') FROM entries
        WHERE kind = 'SessionStarted' AND json_extract(data, '$.key') LIKE 'judge:%'
    );
    UPDATE entries SET data = json_set(data, '$.isRepair', json('true'))
    WHERE kind = 'AttemptStarted'
    AND json_extract(data, '$.message') LIKE 'Your commands have been run once,%';
    DELETE FROM folds
    """,
)
FORMAT = len(MIGRATIONS)
_RESERVE_BYTES = 512 << 10


class Database:
    """One connection, used from the event loop: a commit takes some tens of microseconds."""

    def __init__(self, path: Path, secrets: Secrets | None = None) -> None:
        self.path = path
        self.secrets = secrets or Secrets()
        self.notice: str | None = None
        """A message for the user about a problem found while opening the file."""
        self._reserve, self._closed_as = path.with_name("reserve"), path.with_name("closed-as")
        with self._as_refusal():
            if not self._open():
                self._move_damaged()
                self._open()
        self.keep_reserve()

    def query(self, sql: str, *parameters: object) -> Sequence[Any]:
        with self._as_refusal():
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._as_refusal(), self._connection:
            yield self._connection

    def sync(self) -> None:
        """Makes the commits so far survive a power cut."""
        self.query("PRAGMA wal_checkpoint")

    def keep_reserve(self) -> None:
        """Reserves some disk space, so that a task can still record that a full disk stopped it."""
        if not self._reserve.exists():
            try:
                self._reserve.write_bytes(b"\xff" * _RESERVE_BYTES)
            except OSError:  # the disk is full already, which the next commit will report
                self.spend_reserve()

    def spend_reserve(self) -> None:
        with suppress(OSError):
            self._reserve.unlink()

    def close(self) -> None:
        self._connection.close()
        with suppress(OSError):
            self._closed_as.write_text(self._stamp(), encoding="ascii")

    def _stamp(self) -> str:
        status = self.path.stat()
        return f"{status.st_size} {status.st_ctime_ns}"

    def _is_unchanged(self) -> bool:
        """Whether the file is unchanged since we closed it. A full integrity check is slow."""
        with suppress(OSError, ValueError):
            return (
                not Path(f"{self.path}-wal").exists() and self._closed_as.read_text("ascii") == self._stamp()
            )
        return False

    def _open(self) -> bool:
        """Opens and migrates the file. Returns False if it is corrupt."""
        trusted = self._is_unchanged()
        self._connection = connection = sqlite3.connect(self.path)
        try:
            found = connection.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                raise Refusal(
                    "storage",
                    f"{self.path} was written by a newer flower-ls (format {found}; this one reads up to "
                    f"{FORMAT}) and was not changed. Upgrade flower-ls to open it.",
                )
            if not trusted and connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                connection.close()
                return False
            # A killed process loses no commit. A power cut may lose the last few, but not their order.
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            for version, script in enumerate(MIGRATIONS[found:], start=found + 1):
                connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {version}; COMMIT")
        except BaseException as error:
            connection.close()
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in (
                sqlite3.SQLITE_CORRUPT,
                sqlite3.SQLITE_NOTADB,
            ):
                return False
            raise
        return True

    def _move_damaged(self) -> None:
        names = (self.path.with_name(f"{self.path.name}.damaged-{number}") for number in count(1))
        aside = next(name for name in names if not name.exists())
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{aside}{suffix}")
        self.notice = (
            f"This workspace's journal was damaged and has been moved to {aside}. Its tasks cannot be "
            "resumed; your files, and their briefs and goals under .flower/notes, are untouched."
        )

    @contextmanager
    def _as_refusal(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            full = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL
            problem = "The disk is full" if full else f"The journal cannot be used ({error})"
            fix = "Free some space" if full else "Check the disk's free space and permissions"
            raise Refusal("storage", f"{problem}: {self.path}. {fix}, then resume.") from error
