"""The write lock on a working tree. Each command and each file edit lies between two snapshots."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from typing import Self

import anyio

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.runtime.task.store import Write
from flower_ls.runtime.task.task import Task
from flower_ls.workspace.snapshots.paths import path_as_text
from flower_ls.workspace.snapshots.stat_cache import MOST_IN_VERSIONS

_CLOSING_SNAPSHOT_S = 60
"""How long the closing snapshot may take. If it times out, the changes up to the next one are uncertain."""


class WriteLock:
    """Write lock on a task's tree. Writers of the same task share it; other tasks wait.

    With `is_command`, every change inside the block is the task's. Otherwise only those between `begin`
    and `end` are.
    """

    def __init__(
        self,
        task: Task,
        waiting: Callable[[str], AbstractContextManager[object]] = nullcontext,
        *,
        is_command: bool = True,
    ) -> None:
        self._task, self._waiting, self._is_command = task, waiting, is_command
        self._held = self._over = False
        self._calls: set[str] = set()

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
        """Releases the lock while the writer waits for the user, so that another task can write."""
        await self._release()
        yield
        await self._acquire()

    async def begin(self, call: str, write: Write) -> None:
        if self._held:
            self._calls.add(call)
            self._task.tree.writes[self, call] = write
            await self._task.snapshot()
            _warn_of_limits(self._task)

    async def end(self, call: str | None = None, *, leaves_processes: bool = False) -> None:
        """Ends one call, or all of them."""
        task, writes = self._task, self._task.tree.writes
        if not (calls := (self._calls & {call}) if call else set(self._calls)) and self._held:
            return
        before, is_closed = task.period(), False
        with anyio.move_on_after(_CLOSING_SNAPSHOT_S, shield=True):
            try:
                try:
                    if any(writes[self, each].moves_head for each in calls):
                        await task.head_moved()
                finally:
                    self._calls -= calls
                    for each in calls:
                        writes.pop((self, each), None)
                    writes.pop(self, None)
                    if leaves_processes and self._held:
                        writes[self] = Write("background")
                if task.period() != before or calls:
                    await task.snapshot()
                is_closed = True
            finally:
                task.may_lack_snapshot |= not is_closed

    async def _acquire(self) -> None:
        tree, task_id = self._task.tree, self._task.id
        if tree.owner not in (None, task_id):
            with self._waiting(str(tree.owner)):
                await tree.free_for(task_id)
        if not self._held and not self._over:
            self._held, tree.owner, tree.writers = True, task_id, tree.writers + 1
            if self._is_command:
                await self.begin("all", Write("command"))

    async def _release(self) -> None:
        if not self._held:
            return
        self._held, tree = False, self._task.tree
        try:
            await self.end()
            with anyio.move_on_after(_CLOSING_SNAPSHOT_S, shield=True):
                await keep_both_versions(self._task)
        finally:
            tree.writers -= 1
            if not tree.writers:
                tree.free()


def _warn_of_limits(task: Task) -> None:
    snapshots = task.tree.snapshots
    if left_out := snapshots.not_covered:
        task.warn("not_covered", f"Snapshots, and so undo, do not cover: {'; '.join(left_out)}"[:2000])
    for path in sorted(snapshots.growth.over):
        task.warn(
            "growth",
            f"{path_as_text(path)} keeps changing, and its snapshots take over {MOST_IN_VERSIONS // 2**20} "
            "MiB. If git ignores it, no further version is stored. Otherwise each one is: consider ignoring "
            "it, or moving it out of the workspace.",
        )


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
