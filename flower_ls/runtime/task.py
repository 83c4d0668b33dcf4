"""One task: its journal, the state folded from it, and those who wait for it to change."""

import logging
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.fold import apply, fold
from flower_ls.domain.state import TaskState
from flower_ls.runtime.clock import Clock, iso
from flower_ls.runtime.notes import Notes
from flower_ls.runtime.site import Site

log = logging.getLogger(__name__)


class Delta(NamedTuple):
    """Text as a model or a check's command writes it. It is shown, never stored."""

    role: str
    job_id: str | None
    text: str
    check_id: str | None = None


Watcher = Callable[["Task", e.Stamped | Delta], None]


class Task:
    def __init__(self, task_id: str, site: Site, clock: Clock, watchers: list[Watcher]) -> None:
        self.id = task_id
        self.site = site
        self.clock = clock
        self.state: TaskState = fold(site.journal.changes(task_id))
        self.seq = site.journal.newest(task_id)
        self.notes = Notes(task_id, site)
        self._watchers = watchers
        self._changed = anyio.Event()

    def record(self, *entries: e.Entry) -> None:
        """The only way to change a task: write first, then fold, then tell. All of `entries` or none."""
        if not entries:
            return
        written = self.site.journal.append(self.id, self.seq, iso(self.clock.now()), entries)
        before, self.state, self.seq = self.state, reduce(apply, written, self.state), written[-1].seq
        warnings = self.notes.follow(before, self.state)
        if self.state is not before:
            self._changed.set()
            self._changed = anyio.Event()
        for stamped in written:
            self.show(stamped)
        self.record(*warnings)

    def show(self, what: e.Stamped | Delta) -> None:
        for watcher in tuple(self._watchers):
            try:
                watcher(self, what)
            except Exception:
                log.exception("a watcher of task %s failed", self.id)

    def warn(self, code: str, text: str) -> None:
        """Records a warning, unless the task has had the very same."""
        warning = e.Warned(code=code, text=text)
        if warning not in self.site.journal.of_kind(self.id, e.Warned):
            self.record(warning)

    async def until(self, condition: Callable[[TaskState], object]) -> None:
        while not condition(self.state):
            await self._changed.wait()

    def staleness(self, tree: str | None = None) -> list[e.Entry]:
        """What to record when the goal has changed, or when the files are now `tree`."""
        verdict = self.state.verdict
        if verdict is None or verdict.stale or (tree and tree in (verdict.tree, self.state.summary_tree)):
            return []
        return [e.VerdictChanged(verdict=replace(verdict, stale=True))]

    async def snapshot(self) -> str:
        """The id of the files as they are. A verdict on other files turns stale."""
        tree = await self.site.snapshots.take()
        self.record(*self.staleness(tree))
        return tree
