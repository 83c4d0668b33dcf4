"""Tracks file events from editors, so that a save during a job is attributed to the user."""

import time
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from flower_ls.domain import entries as e
from flower_ls.runtime.task.task import Task
from flower_ls.runtime.task.unsaved import Unsaved

_MAX_SAVE_AGE_S = 60


class Buffers:
    """`editor` identifies a connection, and `path` is resolved and absolute."""

    def __init__(self, unsaved: Unsaved, tasks: Callable[[], Iterable[Task]]) -> None:
        self._unsaved, self._tasks = unsaved, tasks

    async def typed(self, editor: Hashable, path: Path, text: str) -> None:
        if self._unsaved.typed(editor, path, text):
            await self.opened(path)

    async def opened(self, path: Path) -> None:
        if task := self._writer_of(path):
            await task.snapshot()  # captures the task's version before a save overwrites it

    async def saved(self, editor: Hashable, path: Path) -> None:
        self._unsaved.closed(editor, path)
        for task in [task for task in self._tasks() if task.state.snapshot and task.tree.name_of(path)]:
            if task.tree.owner == task.id:
                await task.snapshot()
            with suppress(FileNotFoundError):
                await _claim(task, path)

    def closed(self, editor: Hashable, path: Path) -> None:
        self._unsaved.closed(editor, path)

    def left(self, editor: Hashable) -> None:
        self._unsaved.left(editor)

    def _writer_of(self, path: Path) -> Task | None:
        writing = (task for task in self._tasks() if task.tree.owner == task.id)
        return next((task for task in writing if path.is_relative_to(task.tree.folder)), None)


async def _claim(task: Task, path: Path) -> None:
    """Attributes a save to the user. A snapshot may have captured it before the editor reported it."""
    name, written = str(task.tree.name_of(path)), path.stat().st_mtime
    if time.time() - written > _MAX_SAVE_AGE_S:
        return
    journal, snapshots = task.store.journal, task.tree.snapshots
    latest = journal.latest(task.id, e.Snapshotted, 20)
    for (_, _, first), (seq, at, second) in reversed(list(pairwise(latest))):
        assert isinstance(first, e.Snapshotted)
        assert isinstance(second, e.Snapshotted)
        if seq < task.state.tree_seq or datetime.fromisoformat(at).timestamp() + 0.001 < written:
            return
        if name in (change.path for change in await snapshots.changes(first.tree, second.tree)):
            saved = e.Saved(seq=seq, files=(name,))
            if first.writing and saved not in task.entries(e.Saved, seq):
                task.record(saved)
            return
