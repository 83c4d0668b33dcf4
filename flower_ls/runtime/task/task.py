"""One task: its journal, the state folded from it, and notification of changes."""

import logging
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import reduce
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.fold import apply, fold
from flower_ls.domain.state import TaskState
from flower_ls.runtime.task.notes import Notes
from flower_ls.runtime.task.store import Store, Tree
from flower_ls.store import folds
from flower_ls.store.journal import Kind
from flower_ls.store.transcripts import Transcript


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)


def iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


log = logging.getLogger(__name__)


class Delta(NamedTuple):
    """Text streamed from a model or a check's command. It is shown, never stored."""

    role: str
    job_id: str | None
    text: str
    check_id: str | None = None


Watcher = Callable[["Task", e.Stamped | Delta], None]


class Task:
    def __init__(
        self, task_id: str, store: Store, clock: Clock, watchers: list[Watcher], peers: Mapping[str, "Task"]
    ) -> None:
        self.id = task_id
        self.store = store
        self.workspace, self.workbench, self.secrets = store.workspace, store.workbench, store.secrets
        self.peers = peers
        """The workspace's loaded tasks, this one included."""
        self.clock = clock
        self._kept_seq, kept = folds.recall(store.database, task_id)
        self.state: TaskState = fold(store.journal.changes(task_id, self._kept_seq), kept)
        self.seq = store.journal.newest(task_id)
        self._cache_state()
        self.notes = Notes(task_id, store)
        self._watchers = watchers
        self._changed = anyio.Event()

    @property
    def tree(self) -> Tree:
        return self.store.tree_of(self.state.copy) if self.state.copy else self.store.tree

    def entries(self, kind: type[Kind], after: int = 0) -> list[Kind]:
        return self.store.journal.of_kind(self.id, kind, after)

    def stamped(self, kind: type[e.Entry], after: int = 0) -> list[e.Stamped]:
        return self.store.journal.stamped(self.id, kind, after)

    def transcript(self, session_id: str) -> Transcript:
        return Transcript(self.store.database, self.id, session_id)

    def record(self, *entries: e.Entry) -> None:
        """The only way to change a task: write, then fold, then notify. Writes all `entries` or none."""
        if not entries:
            return
        written = self.store.journal.append(self.id, self.seq, iso(self.clock.now()), entries)
        before, self.state, self.seq = self.state, reduce(apply, written, self.state), written[-1].seq
        self._cache_state()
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
        """Records a warning, unless the task already has an identical one."""
        warning = e.Warned(code=code, text=self.secrets.mask(text))
        if warning not in self.entries(e.Warned):
            self.record(warning)

    def note_loaded(self, role: str, text: str) -> None:
        """Records what a session has loaded, unless the task already has an identical entry."""
        if all(each.text != text for each in self.entries(e.Loaded)):
            self.record(e.Loaded(role=role, text=text))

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
        """Returns the id of the current files. A verdict on different files becomes stale."""
        async with self.tree.lock:
            return await self.take_snapshot()

    async def take_snapshot(self) -> str:
        """Like `snapshot`, for a caller that holds the tree's lock. Journals it if undo will need it."""
        tree, last = self.tree, self.state.snapshot
        if not tree.folder.is_dir():
            raise Refusal(
                "no_copy" if self.state.copy else "storage", f"{tree.folder} has been moved or deleted."
            )
        writing = tree.owner == self.id and tree.writers > 0
        tree.snapshots.holding = self.state.first_tree
        taken = await tree.snapshots.take()
        was_writing = last is not None and last.writing
        is_news = writing != was_writing or (writing and last is not None and taken != last.tree)
        news = [e.Snapshotted(tree=taken, writing=writing)] if is_news else []
        self.record(*news, *self.staleness(taken))
        return taken

    def _cache_state(self) -> None:
        is_idle = not self.state.active and self.seq > max(self._kept_seq, folds.EVERY)
        if is_idle or self.seq >= self._kept_seq + folds.EVERY:
            folds.keep(self.store.database, self.id, self.seq, self.state)
            self._kept_seq = self.seq
