"""Merges a task's copy into the workspace, or the workspace into the copy."""

from typing import NamedTuple

from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.prompts import message
from flower_ls.runtime.changes import worktrees
from flower_ls.runtime.changes.writes import Files, entries_for_write, write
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
        ours = await main.take(task.state.first_tree)
        merged = await merge(main.snapshots, copy.base, ours, theirs, uncovered=True)
        plan = await main.snapshots.plan(ours, merged.tree, task.tree.folder)
        if conflicts := merged.conflicts or await _unresolved(task, theirs) or plan.skipped:
            return Outcome((), conflicts)
        span = await entries_for_write(task, main, Files(ours, await main.snapshots.with_ignored(ours)), plan)
        head = [e.HeadSeen(head=now)] if (now := await main.head.read()) else []
        leaving = [e.Dequeued(is_copy_removed=False)] if task.state.queued else []
        applied = [e.Applied(files=plan.files), *leaving, *span, *head, *task.staleness(plan.after)]
        await write(task, main, plan, applied)
    await remove_applied(task)
    return Outcome(plan.files, ())


async def remove_applied(task: Task) -> None:
    """Removes the copy of a task that has been applied. A crash may have left it."""
    for each in task.entries(e.TaskCopied) if task.state.applied else ():
        if task.store.home_of(each.copy).exists():
            await worktrees.remove(task, each.copy)


async def update(task: Task) -> Outcome:
    """Merges the workspace into the copy. Conflicts get markers, for the task to resolve on resume."""
    copy, tree, main = await _idle_copy(task), task.tree, task.store.tree
    async with main.lock:
        theirs = await main.take(main.snapshots.holding)
    async with tree.lock:
        ours = await task.take_snapshot()
        sides = ("the task", "the user")
        merged = await merge(tree.snapshots, copy.origin, ours, theirs, markers=sides, uncovered=True)
        plan = await tree.snapshots.plan(ours, merged.tree, task.workspace)
        base = (await merge(tree.snapshots, copy.origin, theirs, copy.base, uncovered=True)).tree
        conflicts = tuple(sorted({*merged.conflicts, *plan.skipped}))
        updated = e.CopyUpdated(
            copy=replace(copy, origin=theirs, base=base),
            tree=plan.after,
            files=plan.files,
            conflicts=conflicts,
        )
        await write(task, tree, plan, [updated, *task.staleness(plan.after)])
    if conflicts:
        add_message(task, message("updated", conflicts=conflicts, workspace=task.workspace))
    return Outcome(plan.files, conflicts)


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
