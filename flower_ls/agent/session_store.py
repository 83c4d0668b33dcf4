"""Implements the SDK's session store on our SQLite file."""

from collections.abc import Callable
from typing import cast

from claude_agent_sdk import SessionKey, SessionStoreEntry

from flower_ls.domain.record import Json
from flower_ls.store.database import Database
from flower_ls.store.transcripts import Transcript


class SqliteSessionStore:
    """`project` overrides the SDK's project key, which changes when a folder is renamed."""

    def __init__(self, database: Database, project: str | None = None) -> None:
        self._database = database
        self._project = project

    async def append(self, key: SessionKey, entries: list[SessionStoreEntry]) -> None:
        self._transcript(key).append(cast("list[Json]", entries))

    async def load(self, key: SessionKey) -> list[SessionStoreEntry] | None:
        return cast("list[SessionStoreEntry]", self._transcript(key).read()) or None

    def _transcript(self, key: SessionKey) -> Transcript:
        project = self._project or key["project_key"]
        return Transcript(self._database, project, key["session_id"], key.get("subpath", ""))


class WatchedStore(SqliteSessionStore):
    """Reports each stored entry and any failure. The SDK would only log a failure and continue."""

    def __init__(
        self,
        transcript: Transcript,
        on_entry: Callable[[Json], None],
        on_failure: Callable[[Exception], None],
    ) -> None:
        super().__init__(transcript.database, transcript.project)
        self._on_entry, self._on_failure = on_entry, on_failure

    async def append(self, key: SessionKey, entries: list[SessionStoreEntry]) -> None:
        try:
            await super().append(key, entries)
            for entry in entries:
                self._on_entry(cast("Json", entry))
        except Exception as error:  # noqa: BLE001  (raised again by the turn's owner)
            self._on_failure(error)
