"""Computes and reverts a task's changes. The user's own edits are kept, whenever they were made."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.runtime.task.task import Task
from flower_ls.workspace.snapshots import FileChange
from flower_ls.workspace.snapshots.undo import Span, undo

Paths = Sequence[str] | None


class Changes(NamedTuple):
    before: str
    """The files without the task's changes."""
    after: str
    files: list[FileChange]


async def changes(task: Task, paths: Paths = None, *, at: str | None = None) -> Changes:
    """The task's changes up to now, or up to the snapshot `at`."""
    snapshots, present = task.tree.snapshots, at or await task.snapshot()
    undone = await undo(snapshots, _spans(task), present, _relative(task, paths))
    return Changes(undone.without, present, await snapshots.changes(undone.without, present))


async def revert(task: Task, paths: Paths, to_round: int | None, *, redo: bool, dry_run: bool) -> e.Reverted:
    if redo and (paths is not None or to_round is not None):
        raise InvalidInput("`redo` reverses the entire last revert. Omit `paths` and `toRound`.")
    tree, paths = task.tree, _relative(task, paths)
    async with tree.lock:
        present = await task.take_snapshot()
        if redo:
            last = _last_revert(task)
            spans, paths = [Span(last.before, last.after)], last.files
        else:
            spans = _spans(task, _end_of_round(task, to_round or 0))
        undone = await undo(tree.snapshots, spans, present, paths)
        files = tuple(path for path, _ in await tree.snapshots.changes(present, undone.tree))
        planned = e.Reverted(
            before=present, after=undone.tree, files=files, conflicts=undone.conflicts, redo=redo
        )
        return planned if dry_run or not files else await _apply_revert(task, planned)


async def _apply_revert(task: Task, planned: e.Reverted) -> e.Reverted:
    """Records the revert as another write span of the task, so a later revert can undo or redo it."""
    tree = task.tree
    if tree.owner not in (None, task.id):
        raise Refusal(
            "busy", f"Task {tree.owner} is writing to these files. Stop it or let it finish, then undo."
        )
    with anyio.CancelScope(shield=True):
        task.record(e.Snapshotted(tree=planned.before, writing=True))
        try:
            left = await tree.snapshots.check_out(planned.before, planned.after)
        finally:
            after = await task.take_snapshot()
        done = replace(
            planned,
            after=after,
            files=tuple(path for path in planned.files if path not in left),
            conflicts=tuple(sorted({*planned.conflicts, *left})),
        )
        task.record(done)
    return done


def _spans(task: Task, after_seq: int = 0) -> list[Span]:
    after_seq = max(after_seq, task.state.tree_seq)
    saved: defaultdict[int, tuple[str, ...]] = defaultdict(tuple)
    for each in task.entries(e.Saved, after_seq):
        saved[each.seq] += each.files
    taken = [
        (seq, entry)
        for seq, _, entry in task.stamped(e.Snapshotted, after_seq)
        if isinstance(entry, e.Snapshotted)
    ]
    return [
        Span(first.tree, second.tree, saved[seq])
        for (_, first), (seq, second) in pairwise(taken)
        if first.writing and first.tree != second.tree
    ]


def _end_of_round(task: Task, number: int) -> int:
    """The seq of the entry with the round's verdict. No write span is open at that point."""
    verdicts = {
        each.entry.verdict.round: each.seq
        for each in reversed(task.stamped(e.VerdictChanged, task.state.tree_seq))
        if isinstance(each.entry, e.VerdictChanged)
    }
    if number and number not in verdicts:
        why = "was in a copy, or has no verdict" if task.state.applied else "has no verdict"
        rounds = ", ".join(map(str, [0, *sorted(verdicts)]))
        raise Refusal("nothing_to_undo", f"Round {number} {why}. You can revert to: {rounds}.")
    return verdicts.get(number, 0)


def _last_revert(task: Task) -> e.Reverted:
    stack: list[e.Reverted] = []
    for each in task.entries(e.Reverted, task.state.tree_seq):
        stack = stack[:-1] if each.redo else [*stack, each]
    if not stack:
        raise Refusal("nothing_to_undo", "Nothing has been undone in this task, so there is nothing to redo.")
    return stack[-1]


def _relative(task: Task, paths: Paths) -> Paths:
    relative = None if paths is None else [task.tree.relative(path) for path in paths]
    return None if relative and "." in relative else relative
