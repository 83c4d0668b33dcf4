"""The write lock on a working tree. Each period of writing lies between two snapshots."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from datetime import datetime
from typing import Self

import anyio

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.tools import FILE_WRITERS
from flower_ls.runtime.task.task import Task
from flower_ls.workspace.snapshots.paths import path_as_bytes

_RECENT_ENTRIES = 2000
_CLOSING_SNAPSHOT_S = 60
"""How long the closing snapshot may take. If it times out, the next snapshot ends the write span."""


class WriteLock:
    """Write lock on a task's tree. Writers of the same task share it; other tasks wait."""

    def __init__(
        self, task: Task, waiting: Callable[[str], AbstractContextManager[object]] = nullcontext
    ) -> None:
        self._task, self._waiting = task, waiting
        self._held = self._over = False

    async def __aenter__(self) -> Self:
        try:
            await self._acquire()
        except BaseException:
            await self.__aexit__(True)
            raise
        return self

    async def __aexit__(self, failure: object, *_: object) -> None:
        self._over = True
        with suppress(Refusal) if failure else nullcontext():  # the first failure is the one to report
            await self._release()

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """Releases the lock while the writer waits for the user, so changes count as the user's."""
        await self._release()
        yield
        await self._acquire()

    async def _acquire(self) -> None:
        tree, task_id = self._task.tree, self._task.id
        if tree.owner not in (None, task_id):
            with self._waiting(str(tree.owner)):
                await tree.free_for(task_id)
        if not self._held and not self._over:
            self._held, tree.owner, tree.writers = True, task_id, tree.writers + 1
        if self._held:
            await _begin(self._task)

    async def _release(self) -> None:
        if self._held:
            self._held = False
            with anyio.move_on_after(_CLOSING_SNAPSHOT_S, shield=True):
                await _end(self._task)


async def _begin(task: Task) -> None:
    async with task.tree.lock:
        if not (task.state.snapshot and task.state.snapshot.writing):
            await task.take_snapshot()
    if left_out := task.tree.snapshots.not_covered:
        task.warn("not_covered", f"Snapshots, and so undo, do not cover: {'; '.join(left_out)}"[:2000])


async def _end(task: Task) -> None:
    tree = task.tree
    tree.writers -= 1
    try:
        if not tree.writers:
            await keep_both_versions(task)
            await task.snapshot()
    finally:
        if not tree.writers:
            tree.free()


async def keep_both_versions(task: Task) -> None:
    """Saves both versions of each file that the task changed while an editor had unsaved edits to it."""
    for path, text in task.store.unsaved.take_overwritten(task.tree.folder).items():
        if path.is_relative_to(task.workbench.root):
            continue
        name, snapshot = path.relative_to(task.tree.folder).as_posix(), await task.snapshot()
        task.notes.write(task.state, f".unsaved/{name}", task.secrets.mask(text))
        warning = (
            f"The task has changed {name}, which has unsaved edits in your editor. Your text is also in "
            f"{task.notes.folder(task.state) / '.unsaved' / name}, "
            f"and the task's in the snapshot {snapshot}."
        )
        task.record(e.Warned(code="unsaved", text=warning))


async def end_after_crash(task: Task, ended_at: float | None) -> None:
    """Closes a crashed host's write span. Changes made after its processes ended are the user's."""
    if not (last := task.state.snapshot) or not last.writing:
        return
    tree = await task.tree.snapshots.take()
    newest = task.store.journal.after(task.id, task.seq - 1, 1)[0]
    ended_at = max(ended_at or 0, datetime.fromisoformat(newest.at).timestamp())
    changes = await task.tree.snapshots.changes(last.tree, tree)

    def is_later(path: str) -> bool:
        with suppress(OSError):
            return (task.tree.folder / os.fsdecode(path_as_bytes(path))).lstat().st_ctime > ended_at
        return False

    later = tuple(path for path, _ in changes if is_later(path))
    saved = [e.Saved(seq=task.seq + 1, files=later)] if later else []
    task.record(e.Snapshotted(tree=tree, writing=False), *saved)


@asynccontextmanager
async def users_command(task: Task) -> AsyncIterator[None]:
    """Wraps a command that the user runs in the task's tree, possibly while an agent writes there.

    What changes meanwhile counts as the user's, unless a file tool or an agent's command may have written it.
    """
    tree = task.tree
    if tree.owner:
        await task.peers[tree.owner].snapshot()
    began = {peer: peer.seq for peer in task.peers.values() if peer.tree is tree}
    opened = {peer: peer.state.snapshot for peer in began}
    try:
        yield
    finally:
        with anyio.move_on_after(_CLOSING_SNAPSHOT_S, shield=True):
            if tree.owner:
                await task.peers[tree.owner].snapshot()
            for peer, seq in began.items():
                await _attribute_to_user(peer, opened[peer], seq)


async def _attribute_to_user(task: Task, last: e.Snapshotted | None, after_seq: int) -> None:
    recent = task.store.journal.after(task.id, max(0, after_seq - _RECENT_ENTRIES), task.seq)
    ended = {each.call_id for seq, _, each in recent if isinstance(each, e.ToolReturned) and seq <= after_seq}
    calls = [each for *_, each in recent if isinstance(each, e.ToolCalled) and each.call_id not in ended]
    if any(call.tool == "Bash" for call in calls):
        return
    written = {call.path for call in calls if call.tool in FILE_WRITERS}
    for seq, _, taken in task.stamped(e.Snapshotted, after_seq):
        assert isinstance(taken, e.Snapshotted)
        if last and last.writing:
            changes = await task.tree.snapshots.changes(last.tree, taken.tree)
            if files := tuple(path for path, _ in changes if path not in written):
                task.record(e.Saved(seq=seq, files=files))
        last = taken
