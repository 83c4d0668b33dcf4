"""The stretches in which a task writes its tree. Each lies between two snapshots; tasks take turns."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime

import anyio

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.runtime.task import Task
from flower_ls.workspace.snapshots import path_as_bytes

_PARTING_S = 10
"""How long a stop waits for the closing snapshot. Without one, the next snapshot ends the stretch."""


@asynccontextmanager
async def writing(task: Task) -> AsyncIterator[None]:
    """Waits while another task writes. Stretches of one task may overlap."""
    tree = task.tree
    await tree.free_for(task.id)
    tree.owner, tree.writers = task.id, tree.writers + 1
    try:
        await _begin(task)
        yield
    except BaseException:
        with anyio.move_on_after(_PARTING_S, shield=True), suppress(Refusal):
            await _end(task)
        raise
    with anyio.CancelScope(shield=True):
        await _end(task)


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
    """Where the task has changed a file that has unsaved edits, neither a save nor a reload may lose one."""
    for path, text in task.site.unsaved.take_overwritten(task.tree.folder).items():
        if path.is_relative_to(task.site.workbench.root):
            continue
        name, snapshot = path.relative_to(task.tree.folder).as_posix(), await task.snapshot()
        task.notes.write(task.state, f".unsaved/{name}", text)
        warning = (
            f"The task has changed {name}, which has unsaved edits in your editor. Your text is also in "
            f"{task.notes.folder(task.state) / '.unsaved' / name}, "
            f"and the task's in the snapshot {snapshot}."
        )
        task.record(e.Warned(code="unsaved", text=warning))


async def end_after_crash(task: Task, ended_at: float | None) -> None:
    """Closes the stretch of a dead host. What was written after its processes ended is the user's."""
    if not (last := task.state.snapshot) or not last.writing:
        return
    tree = await task.tree.snapshots.take()
    newest = task.site.journal.after(task.id, task.seq - 1, 1)[0]
    ended_at = ended_at and max(ended_at, datetime.fromisoformat(newest.at).timestamp())
    changes = await task.tree.snapshots.changes(last.tree, tree) if ended_at else []

    def is_later(path: str) -> bool:
        with suppress(OSError):
            return (task.tree.folder / os.fsdecode(path_as_bytes(path))).lstat().st_ctime > (ended_at or 0)
        return False

    later = tuple(path for path, _ in changes if is_later(path))
    task.record(
        e.Snapshotted(tree=tree, writing=False), *[e.Saved(seq=task.seq + 1, files=later)] * bool(later)
    )
