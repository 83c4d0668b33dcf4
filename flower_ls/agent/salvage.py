"""Recovers the end of a transcript from the binary's own file, which the SDK's mirror lags behind."""

import json
from contextlib import suppress
from pathlib import Path

from flower_ls.store.database import Database
from flower_ls.store.transcripts import Transcript

_LABEL = "project"


def label(folder: Path, transcript: Transcript) -> None:
    """Records which transcript a turn's folder belongs to, so that a host can recover it after a crash."""
    (folder / _LABEL).write_text(transcript.project, encoding="utf-8")


def salvage(folder: Path, database: Database) -> None:
    """Call this after the turn's processes have exited. Entries that are already stored are skipped."""
    for file in folder.glob("projects/*/*.jsonl"):
        entries = []
        with suppress(OSError, ValueError), file.open("rb") as lines:  # the last line may be partial
            project = (folder / _LABEL).read_text(encoding="utf-8")
            for line in lines:
                if "uuid" in (entry := json.loads(line)):
                    entries.append(entry)
        if entries:
            Transcript(database, project, file.stem).append(entries)
