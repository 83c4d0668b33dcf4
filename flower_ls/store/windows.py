"""Stores window sizes learned from overflows, by endpoint and model, for all of a user's workspaces."""

import json
from contextlib import suppress
from pathlib import Path

from filelock import FileLock


class LearnedWindows:
    def __init__(self, state_home: Path) -> None:
        self.path = state_home / "windows.json"

    def get(self, endpoint: str, model: str) -> int | None:
        size = self._read().get(f"{endpoint} {model}")
        return size if isinstance(size, int) and size > 0 else None

    def learn(self, endpoint: str, model: str, size: int) -> None:
        draft = self.path.with_suffix(".draft")
        with FileLock(self.path.with_suffix(".lock")):
            draft.write_text(json.dumps(self._read() | {f"{endpoint} {model}": size}, indent=2) + "\n")
            draft.replace(self.path)

    def _read(self) -> dict[str, object]:
        with suppress(FileNotFoundError, ValueError, TypeError):  # lost sizes are learned again
            return dict(json.loads(self.path.read_bytes()))
        return {}
