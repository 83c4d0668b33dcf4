"""Stores the session transcripts that the SDK mirrors. The SDK defines the entries; we keep their order."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from flower_ls.domain.record import Json
from flower_ls.store.database import Database

WAS_MASKED = "flowerMasked"
"""Marks a stored entry that differs from what the model saw."""
_WHERE = "WHERE project = ? AND session = ? AND subpath = ?"


@dataclass(frozen=True)
class Transcript:
    """One session's entries. `project` is the task's id, so that a renamed folder finds them again."""

    database: Database
    project: str
    session: str
    subpath: str = ""

    def __len__(self) -> int:
        last = self.database.query(f"SELECT max(position) FROM transcripts {_WHERE}", *self._key)[0][0]
        return 0 if last is None else int(last) + 1

    def append(self, entries: Sequence[Json]) -> None:
        """Skips an entry whose uuid is already stored, because the SDK may send a batch twice."""
        position = len(self)
        with self.database.transaction() as connection:
            for entry in entries:
                row = (*self._key, position, entry.get("uuid"), self._encoded(entry))
                position += connection.execute(
                    "INSERT OR IGNORE INTO transcripts VALUES (?, ?, ?, ?, ?, ?)", row
                ).rowcount

    def read(self, start: int = 0) -> list[Json]:
        sql = f"SELECT data FROM transcripts {_WHERE} AND position >= ? ORDER BY position"
        return [json.loads(data) for (data,) in self.database.query(sql, *self._key, start)]

    def truncate(self, length: int) -> None:
        with self.database.transaction() as connection:
            connection.execute(f"DELETE FROM transcripts {_WHERE} AND position >= ?", (*self._key, length))

    def _encoded(self, entry: Json) -> str:
        text, secrets = json.dumps(entry, separators=(",", ":")), self.database.secrets
        if secrets.may_be_in(text) and (masked := secrets.mask_all(entry)) != entry:
            return json.dumps({**masked, WAS_MASKED: True}, separators=(",", ":"))
        return text

    @property
    def _key(self) -> tuple[str, str, str]:
        return self.project, self.session, self.subpath
