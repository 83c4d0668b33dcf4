"""Merges a task's copy into the workspace, or the workspace into the copy."""

from typing import NamedTuple

import anyio
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.runtime.changes import worktrees
from flower_ls.runtime.prompts import message
from flower_ls.runtime.task.task import Task
from flower_ls.runtime.task.user_edits import add_message
from flower_ls.workspace.snapshots.merging import has_markers, merge


class Outcome(NamedTuple):
    files: tuple[str, ...]
    conflicts: tuple[str, ...]


async def apply(task: Task) -> Outcome:
    """Applies all changes or none, since a partial merge would leave the user's tree broken."""
    copy, main = await _idle_copy(task), task.store.tree
    theirs = await task.snapshot()
    async with main.lock:
        if main.owner:
            raise Refusal(
                "busy", f"Task {main.owner} is writing to the workspace. Stop it or let it finish first."
            )
        main.snapshots.holding = task.state.first_tree
        ours = await main.snapshots.take()
        merged = await merge(main.snapshots, copy.base, ours, theirs, uncovered=True)
        if conflicts := merged.conflicts or await _unresolved(task, theirs):
            return Outcome((), conflicts)
        with anyio.CancelScope(shield=True):
            left = await main.snapshots.check_out(ours, merged.tree, task.tree.folder)
            after = await main.snapshots.take()
            files = tuple(
                path for path, _ in await main.snapshots.changes(ours, merged.tree) if path not in left
            )
            if left:
                back = await merge(main.snapshots, after, after, ours, files, uncovered=True)
                await main.snapshots.check_out(after, back.tree, task.tree.folder)
                return Outcome((), tuple(left))
            span = e.Snapshotted(tree=ours, writing=True), e.Snapshotted(tree=after, writing=False)
            task.record(e.Applied(files=files), *span, *task.staleness(after))
    await worktrees.remove(task, copy)
    return Outcome(files, ())


async def update(task: Task) -> Outcome:
    """Merges the workspace into the copy. Conflicts get markers, for the task to resolve on resume."""
    copy, tree = await _idle_copy(task), task.tree
    theirs = await task.store.tree.snapshots.take()
    async with tree.lock:
        ours = await task.take_snapshot()
        sides = ("the task", "the user")
        merged = await merge(tree.snapshots, copy.origin, ours, theirs, markers=sides, uncovered=True)
        left = await tree.snapshots.check_out(ours, merged.tree, task.workspace)
        after = await task.take_snapshot()
    base = (await merge(tree.snapshots, copy.origin, theirs, copy.base, uncovered=True)).tree
    files = tuple(path for path, _ in await tree.snapshots.changes(ours, merged.tree) if path not in left)
    conflicts = tuple(sorted({*merged.conflicts, *left}))
    task.record(
        e.CopyUpdated(
            copy=replace(copy, origin=theirs, base=base), tree=after, files=files, conflicts=conflicts
        )
    )
    if conflicts:
        add_message(task, message("updated", conflicts=conflicts, workspace=task.workspace))
    return Outcome(files, conflicts)


async def _idle_copy(task: Task) -> e.Copy:
    if (copy := task.state.copy) is None:
        how = "has been applied already" if task.state.applied else "does not work in a copy"
        how = "has no copy until you resume it" if task.state.in_copy else how
        raise Refusal("no_copy", f"Task {task.id} {how}, so there is nothing to apply.")
    if task.state.active:
        raise Refusal("busy", f"Task {task.id} is still running. Stop it or let it finish first.")
    await worktrees.enter(task, copy)
    return copy


async def _unresolved(task: Task, tree: str) -> tuple[str, ...]:
    """Paths that conflicted in an update and still have markers or have not been worked on since."""
    snapshots, found = task.tree.snapshots, set()
    for seq, _, update in task.stamped(e.CopyUpdated):
        assert isinstance(update, e.CopyUpdated)
        is_worked_on = any(each.status == "done" for each in task.entries(e.StatusChanged, seq))
        changed = {change.path for change in await snapshots.changes(update.tree, tree)}
        for path in update.conflicts:
            if not (is_worked_on or path in changed) or has_markers(await snapshots.read(tree, path) or b""):
                found.add(path)
    return tuple(sorted(found))
