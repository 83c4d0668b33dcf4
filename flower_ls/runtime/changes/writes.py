"""Writes several files as one step, for undo, redo, apply and merges. The tree ends before it or after it.

The journal has the intent before the first file is touched. The outcome and the entry `written` are one
commit: before it, a crash or an error is followed by a rollback, and after it only backups are removed.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.text import head_and_tail
from flower_ls.runtime.task.store import Store, Tree
from flower_ls.runtime.task.task import Task
from flower_ls.workspace.snapshots import Plan
from flower_ls.workspace.snapshots.paths import path_as_text


class Files(NamedTuple):
    """A snapshot, without and with the ignored files."""

    tree: str
    whole: str


async def entries_for_write(
    task: Task, tree: Tree, now: Files, plan: Plan, ignored: Collection[str] = ()
) -> tuple[e.Snapshotted, e.Snapshotted]:
    """The entries that make the planned write a change of the task's, which can be undone."""
    period = task.period() if tree is task.tree else e.Snapshotted(tree="", writing=False)
    covered = [path for path in plan.files if path not in ignored]
    return (
        replace(period, tree=now.tree, whole=now.whole, files=(*period.files, *plan.files)),
        replace(
            period,
            tree=await tree.snapshots.with_files_of(now.tree, plan.after, covered),
            whole=await tree.snapshots.with_files_of(now.whole, plan.after, plan.files),
        ),
    )


async def write(task: Task, tree: Tree, plan: Plan, outcome: Sequence[e.Entry]) -> None:
    """Makes the changes and records `outcome`, or does neither. The caller holds the tree's lock."""
    if not plan.files:
        return task.record(*outcome)
    intent = e.WriteChanged(phase="started", before=plan.before, after=plan.after, folder=tree.name)
    checkout = tree.snapshots.checkout(plan.before, plan.after, plan.source)
    with anyio.CancelScope(shield=True):
        task.record(intent)
        tree.unfinished = partial(_settle, task, tree)
        try:
            task.store.database.sync()
            await tree.snapshots.store.work(
                f"The files in {tree.folder} could not be written", checkout.write
            )
            task.record(*outcome, replace(intent, phase="written"))
        except Refusal as refusal:
            with suppress(Refusal):  # the next snapshot tries again
                await _settle(task, tree)
            how = "Some files are changed; they are restored" if tree.unfinished else "No file was changed"
            when = " before anything else is done here." if tree.unfinished else "."
            raise Refusal(refusal.code, f"{refusal} {how}{when}") from refusal
        with suppress(Refusal):
            await _settle(task, tree)
    return None


def unfinished(store: Store, task_id: str) -> dict[str | None, e.WriteChanged]:
    """A task's writes that were neither finished nor rolled back, by tree."""
    last = {each.folder: each for each in store.journal.of_kind(task_id, e.WriteChanged)}
    return {name: each for name, each in last.items() if each.phase in ("started", "written")}


async def recover(task: Task) -> None:
    """Finishes or rolls back the writes of a host that has died."""
    for name, last in unfinished(task.store, task.id).items():
        if (tree := task.store.tree_named(name)).folder.is_dir():
            tree.unfinished = partial(_settle, task, tree)
            with suppress(Refusal):  # the next snapshot tries again, and reports the problem
                await tree.unfinished()
            if last.phase == "started" and not tree.unfinished:
                task.warn("write", "An undo, apply or merge was interrupted. It has been rolled back.")


async def _settle(task: Task, tree: Tree) -> None:
    store = tree.snapshots.store
    if last := unfinished(task.store, task.id).get(tree.name):
        checkout, what = tree.snapshots.checkout(last.before, last.after), f"The files in {tree.folder}"
        if not await tree.snapshots.work(lambda: store.holds(last.before) and store.holds(last.after)):
            problem = "could not be checked after an interrupted write, since the snapshots were deleted"
            task.warn("write", f"{what} {problem}. The folders named .flower-* hold what was replaced.")
        elif last.phase == "written":
            await store.work(f"{what} still have backups, which could not be removed", checkout.finish)
        elif edited := await store.work(f"{what} could not be restored", checkout.roll_back):
            names = head_and_tail(", ".join(map(path_as_text, edited)), 1500)
            task.warn("write", f"An interrupted write was rolled back, except in files edited since: {names}")
        tree.unfinished = None
        with suppress(Refusal):  # the disk is full, and a second rollback finds nothing to do
            task.record(replace(last, phase="finished" if last.phase == "written" else "rolled_back"))
    tree.unfinished = None
