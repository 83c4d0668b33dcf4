"""One task: its journal, the state folded from it, and notification of changes."""

import logging
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import reduce
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from flower_ls.domain import entries as e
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

LOST = (
    "The earlier snapshots have been deleted. The changes that the task made until then can no longer be "
    "reviewed or undone; later ones can."
)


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
        self.editor_servers: Mapping[str, object] = {}
        """The MCP servers of the client that last started or resumed it. They may hold secrets."""
        self.commit_failures: dict[object, list[str]] = {}
        """What the checks said of the last planned commit. A client confirms it in a second request."""
        self._kept_seq, kept = folds.recall(store.database, task_id)
        self.state: TaskState = fold(store.journal.changes(task_id, self._kept_seq), kept)
        self.seq = store.journal.newest(task_id)
        self._cache_state()
        self.notes = Notes(task_id, store)
        self._watchers = watchers
        self._changed = anyio.Event()
        self.may_lack_snapshot = True
        """The journal's last snapshot may not have been followed by one at the end of the writes."""

    @property
    def tree(self) -> Tree:
        return self.store.tree_of(self.state.copy) if self.state.copy else self.store.tree

    def entries(self, kind: type[Kind], after: int = 0) -> list[Kind]:
        return self.store.journal.of_kind(self.id, kind, after)

    def stamped(self, kind: type[Kind], after: int = 0) -> list[e.Stamped]:
        return self.store.journal.stamped(self.id, kind, after)

    def time_of(self, seq: int) -> datetime:
        return datetime.fromisoformat(self.store.journal.after(self.id, seq - 1, 1)[0].at)

    def warnings_after(self, seq: int) -> list[str]:
        return [each.text for each in self.entries(e.Warned, seq)]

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

    async def after_writes(self) -> str:
        """The files as the task's writes have left them. A closed write has its snapshot already."""
        if self.state.tree and not self.may_lack_snapshot and not self.period().is_open:
            return self.state.tree
        return await self.snapshot()

    async def take_snapshot(self) -> str:
        """Like `snapshot`, for a caller that holds the tree's lock. Journals it if undo will need it."""
        tree, last, entry = self.tree, self.state.snapshot, self.period()
        if self.state.tree and not tree.snapshots.store.keeps(bytes.fromhex(self.state.tree)):
            self.warn("snapshots_lost", LOST)
        taken, news = await tree.take(self.state.first_tree), []
        if entry.is_open or (last and last.is_open):
            whole = await tree.snapshots.with_ignored(taken, (*entry.files, *(last.files if last else ())))
            entry = replace(entry, tree=taken, whole=whole)
            if (
                last
                and last.is_open
                and (self.may_lack_snapshot or (last.writing and await self.head_moved()))
            ):
                news = [replace(entry, late=True)]
            elif last is None or entry != replace(last, late=False):
                news = [entry]
        self.record(*news, *self.staleness(taken))
        self.may_lack_snapshot = False
        return taken

    def period(self) -> e.Snapshotted:
        """The entry for a snapshot that is taken now, without its trees."""
        writes = self.tree.writes.values() if self.tree.owner == self.id else ()
        return e.Snapshotted(
            tree="",
            writing=any(each.kind == "command" for each in writes),
            files=tuple(sorted({each.path for each in writes if each.path})),
            background=any(each.kind == "background" for each in writes),
        )

    async def head_moved(self) -> e.Head | None:
        """Where HEAD is now, if someone else has moved it under the work. Other moves are only recorded."""
        tree, now = self.tree, await self.tree.head.read()
        state, known = self.state, self.state.head
        if now is None or now == known or not state.active:
            return None
        has_begun = state.snapshot or any(each.started.writes for each in state.sessions.values())
        is_own = tree.owner == self.id and any(each.moves_head for each in tree.writes.values())
        if known and has_begun and not is_own and not tree.head.only_committed(known, now):
            return now
        self.record(e.HeadSeen(head=now))
        return None

    def _cache_state(self) -> None:
        is_idle = not self.state.active and self.seq > max(self._kept_seq, folds.EVERY)
        if is_idle or self.seq >= self._kept_seq + folds.EVERY:
            folds.keep(self.store.database, self.id, self.seq, self.state)
            self._kept_seq = self.seq
