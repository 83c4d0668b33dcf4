"""Computes and reverts a task's changes. The user's own edits are kept, whenever they were made."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.text import head_and_tail
from flower_ls.runtime.changes.writes import Files, entries_for_write, write
from flower_ls.runtime.task.requests import verdict_seqs
from flower_ls.runtime.task.store import Tree
from flower_ls.runtime.task.task import LOST, Task, iso
from flower_ls.workspace.snapshots import FileChange, Plan
from flower_ls.workspace.snapshots.paths import path_as_bytes, path_as_text
from flower_ls.workspace.snapshots.trees import Change, Row
from flower_ls.workspace.snapshots.undo import Span, Undone, changes_in, undo

Paths = Sequence[str] | None


class Changes(NamedTuple):
    before: str
    """The files without the task's changes."""
    after: str
    files: list[FileChange]
    uncertain: tuple[str, ...]
    is_partial: bool
    """Some of the snapshots have been deleted."""
    exposed: tuple[str, ...]
    """These are no longer ignored. They may hold secrets, so they are not among `files`."""


class Reverted(NamedTuple):
    files: tuple[str, ...]
    conflicts: tuple[str, ...]
    uncertain: tuple[str, ...]
    committed: tuple[str, ...]
    warnings: tuple[str, ...]


class _History(NamedTuple):
    spans: list[Span]
    is_partial: bool


async def changes(task: Task, paths: Paths = None, seqs: range | None = None) -> Changes:
    """The task's changes so far, or between those entries of its journal.

    Uncertain ones are only listed, unless `paths` names the file.
    """
    present = await task.snapshot()
    if seqs is None:
        return await _changes(task, await _history(task), present, relative(task, paths))
    # The work in a copy is in the journal twice: as it was done, and as it was applied.
    applied = next((each.seq for each in task.stamped(e.Applied, seqs.start)), seqs.stop)
    spans, is_partial = await _history(task, seqs.start, tree_seq=0)
    spans = [span for span in spans if span.seq < min(seqs.stop, applied)]
    return await _changes(
        task, _History(spans, is_partial), spans[-1].after if spans else present, relative(task, paths)
    )


async def with_edits(task: Task, edits: Sequence[Task], tree: str) -> Changes:
    """The changes of the task and of its quick edits, up to the snapshot `tree`."""
    histories = [await _history(each) for each in (task, *edits)]
    spans = sorted((span for each in histories for span in each.spans), key=lambda span: span.at)
    return await _changes(task, _History(spans, any(each.is_partial for each in histories)), tree, None)


async def spans_of(task: Task) -> list[Span]:
    """With the changes that have been reverted, and their reverts: a commit may hold the former."""
    active, whole = await _history(task), await _history(task, with_reverted=True)
    return [span for span in whole.spans if not span.is_uncertain] + [
        span for span in active.spans if span.is_uncertain
    ]


async def count_ignored(task: Task, own: Changes) -> int:
    """The number of ignored files that the task has changed too."""
    snapshots, (spans, _) = task.tree.snapshots, await _history(task, whole=True)
    whole = await snapshots.with_ignored(own.after, {path for span in spans for path in span.only or ()})
    undone = await undo(snapshots, spans, whole)
    start, end = map(bytes.fromhex, (undone.without, whole))
    paths = await snapshots.work(
        lambda: [path_as_text(each.path) for each in snapshots.trees.differences(start, end)]
    )
    return len(await _ignored(task, paths, own.after)) + len(undone.unsaved)


async def work(task: Task, tree: str) -> Changes:
    """The changes to judge, up to the snapshot `tree`. These include all that may be the task's."""
    spans, is_partial = await _history(task)
    return await _changes(task, _History([*map(_as_certain, spans)], is_partial), tree, None)


async def touched(task: Task, after_seq: int) -> set[str]:
    """The files that the task may have changed since that entry."""
    snapshots, (spans, _) = task.tree.snapshots, await _history(task, after_seq)
    return await snapshots.work(
        lambda: {path_as_text(path) for span in spans for path, _, _ in changes_in(snapshots.trees, span)}
    )


async def _changes(task: Task, history: _History, present: str, paths: Paths) -> Changes:
    undone = await undo(task.tree.snapshots, history.spans, present, paths)
    snapshots, before = task.tree.snapshots, undone.without
    files = await snapshots.changes(before, present)
    if exposed := await exposed_among(task, [each.path for each in files], present):
        before = await snapshots.with_files_of(before, present, exposed)
        files = [each for each in files if each.path not in exposed]
    return Changes(before, present, files, undone.uncertain, history.is_partial, exposed)


async def exposed_among(task: Task, paths: Sequence[str], present: str) -> tuple[str, ...]:
    """The changed files that were ignored when the task began, under this name or with this content."""
    snapshots, store = task.tree.snapshots, task.tree.snapshots.store
    first = next((each for each in task.entries(e.Snapshotted, task.state.tree_seq) if each.whole), None)

    def find() -> Iterator[str]:
        if first and first.whole and store.holds(first.tree) and store.holds(first.whole):
            ignored = snapshots.trees.differences(bytes.fromhex(first.tree), bytes.fromhex(first.whole))
            names, blobs = {each.path for each in ignored}, {each.new.id for each in ignored if each.new}
            for path in paths:
                row = snapshots.trees.file(bytes.fromhex(present), name := path_as_bytes(path))
                if row and (name in names or (row.id in blobs and _is_moved(snapshots.folder, ignored, row))):
                    yield path

    return await snapshots.work(lambda: tuple(find()))


def _is_moved(folder: Path, ignored: Sequence[Change], row: Row) -> bool:
    """A project's own new file may have the content of an ignored one, as a template does."""
    sources = (path for path, _, new in ignored if new and new.id == row.id)
    return not all(os.path.lexists(folder / os.fsdecode(path)) for path in sources)


async def revert(task: Task, paths: Paths, to_round: int | None, *, redo: bool, dry_run: bool) -> Reverted:
    if redo and (paths is not None or to_round is not None):
        raise InvalidInput("`redo` reverses the entire last revert. Omit `paths` and `toRound`.")
    tree, paths = task.tree, relative(task, paths)
    async with tree.lock:
        present = await task.take_snapshot()
        if redo:
            last = _last_revert(task)
            paths = (*last.files, *last.ignored)
            spans, is_partial = await _held(
                task, [Span(*(last.wholes or (last.before, last.after)), only=paths)]
            )
        else:
            spans, is_partial = await _history(task, to_round=to_round or 0, whole=True)
        now, undone, plan = await _plan(
            tree, present, spans, paths, 0 if redo else task.time_of(1).timestamp()
        )
        conflicts = tuple(sorted({*undone.conflicts, *plan.skipped}))
        committed = () if redo else await _committed(task, plan)
        warnings = (
            *await _other_branch(task),
            *_warnings(undone, committed),
            *([LOST] if is_partial else []),
        )
        if plan.files and not dry_run:
            if tree.owner not in (None, task.id):
                busy = f"Task {tree.owner} is writing to these files. Stop it or let it finish, then undo."
                raise Refusal("busy", busy)
            ignored = await _ignored(task, plan.files, present)
            first, second = await entries_for_write(task, tree, now, plan, ignored)
            done = e.Reverted(
                before=present,
                after=second.tree,
                files=tuple(path for path in plan.files if path not in ignored),
                ignored=tuple(sorted(ignored)),
                conflicts=conflicts,
                redo=redo,
                to_round=to_round or 0,
                wholes=(plan.before, plan.after),
            )
            await write(task, tree, plan, [first, second, done, *task.staleness(second.tree)])
    return Reverted(plan.files, conflicts, (*undone.uncertain, *undone.only_copies), committed, warnings)


async def restore(task: Task, copy: e.Copy | None, paths: Sequence[str], after_seq: int) -> Reverted:
    """For a worker: reverts the changes to exactly these files since that entry, or all with 0."""
    tree = task.store.tree_of(copy) if copy else task.tree
    paths = [tree.relative(path) for path in paths]
    async with tree.lock:
        present = await (tree.take(copy.base) if copy else task.take_snapshot())
        spans = [] if copy and after_seq else (await _history(task, after_seq, whole=not copy)).spans
        spans += (
            [Span(copy.base, present)]
            if copy and tree.snapshots.store.keeps(bytes.fromhex(copy.base))
            else []
        )
        # Parallel jobs and the user own other files, so a folder selects nothing.
        spans = [span._replace(only=tuple({*paths} & {*(span.only or paths)})) for span in spans]
        now, undone, plan = await _plan(tree, present, [s for s in spans if not s.is_uncertain], paths)
        ignored = await _ignored(task, plan.files, present)
        await write(
            task,
            tree,
            plan,
            () if copy or not plan.files else await entries_for_write(task, tree, now, plan, ignored),
        )
    return Reverted(plan.files, (*undone.conflicts, *plan.skipped, *undone.unsaved), (), (), ())


async def _plan(
    tree: Tree, present: str, spans: Sequence[Span], paths: Paths, began: float = 0
) -> tuple[Files, Undone, Plan]:
    named = {path for span in spans for path in span.only or ()}
    now = Files(present, await tree.snapshots.with_ignored(present, named))
    undone = await undo(tree.snapshots, spans, now.whole, paths, began=began)
    return now, undone, await tree.snapshots.plan(now.whole, undone.tree)


async def _ignored(task: Task, paths: Iterable[str], present: str) -> set[str]:
    """Those of `paths` that no plain snapshot of the task has had."""
    snapshots = task.tree.snapshots
    store, trees = (
        snapshots.store,
        dict.fromkeys([present, *(each.tree for each in task.entries(e.Snapshotted))]),
    )

    def find() -> set[str]:
        held = [store.snapshot(tree) for tree in trees if store.holds(tree)]
        return {path for path in paths if not any(snapshots.trees.file(t, path_as_bytes(path)) for t in held)}

    return await snapshots.work(find)


async def _committed(task: Task, plan: Plan) -> tuple[str, ...]:
    """The planned files that have been committed since the task began, other than as the undo leaves them."""
    snapshots, seq = task.tree.snapshots, task.state.tree_seq
    start = next((each.head for each in task.entries(e.HeadSeen, seq)), None)
    began = iso(task.time_of(max(seq, 1)))
    blobs = await task.tree.head.committed_since(start, began) if plan.files else {}

    def differs(path: str) -> bool:
        row = snapshots.trees.file(bytes.fromhex(plan.after), path_as_bytes(path))
        return blobs[path] != (row.id.hex() if row else None)

    return await snapshots.work(lambda: tuple(path for path in plan.files if path in blobs and differs(path)))


async def _other_branch(task: Task) -> list[str]:
    known, now = task.state.head, await task.tree.head.read()
    return (
        [f"The task last worked on {known}, and you are on {now}."]
        if known and now and known.branch != now.branch
        else []
    )


def _warnings(undone: Undone, committed: Sequence[str]) -> Iterator[str]:
    name_them = "To undo such a file, name it"
    for paths, text in (
        (committed, "These changes have been committed since. Undo changes the files, not the commits"),
        (undone.uncertain, f"Left, because these changes may be yours. {name_them}"),
        (undone.only_copies, f"Left, because these may be the only copy of an earlier file. {name_them}"),
        (undone.unsaved, "The task changed these ignored files, which are too large for a snapshot"),
    ):
        if paths:
            yield f"{text}: {names(paths)}"


def names(paths: Sequence[str]) -> str:
    return head_and_tail(", ".join(paths), 1500)


async def _history(
    task: Task,
    after_seq: int = 0,
    *,
    to_round: int = 0,
    whole: bool = False,
    tree_seq: int | None = None,
    with_reverted: bool = False,
) -> _History:
    """The spans that end after that entry and that round, without what has been reverted already."""
    tree_seq = task.state.tree_seq if tree_seq is None else tree_seq
    after_seq = max(after_seq, _end_of_round(task, to_round))
    saved: defaultdict[int, tuple[str, ...]] = defaultdict(tuple)
    for each in task.entries(e.Saved, tree_seq):
        saved[each.seq] += each.files
    reverted = {} if with_reverted else _reverted_until(task, to_round)
    taken = [
        (seq, at, each)
        for seq, at, each in task.stamped(e.Snapshotted, tree_seq)
        if isinstance(each, e.Snapshotted)
    ]
    spans: list[Span] = []
    for (_, _, first), (seq, at, second) in pairwise(taken):
        if first.is_open and seq > after_seq:
            ends = (
                (first.whole, second.whole)
                if whole and first.whole and second.whole
                else (first.tree, second.tree)
            )
            but = tuple(path for path, until in reverted.items() if seq < until)
            if ends[0] != ends[1]:
                spans += _spans(Span(*ends, but, seq=seq, at=at), first, second.late, saved[seq])
    return await _held(task, spans)


async def _held(task: Task, spans: Sequence[Span]) -> _History:
    store = task.tree.snapshots.store
    held = await task.tree.snapshots.work(
        lambda: [span for span in spans if store.holds(span.before) and store.holds(span.after)]
    )
    return _History(held, len(held) < len(spans))


def _spans(span: Span, first: e.Snapshotted, is_late: bool, saved: tuple[str, ...]) -> Iterator[Span]:
    if first.writing or first.background:
        yield span._replace(but=(*span.but, *saved, *first.files), is_uncertain=is_late or not first.writing)
    if first.files:
        yield span._replace(only=first.files, is_uncertain=is_late)


def _as_certain(span: Span) -> Span:
    return span._replace(is_uncertain=False)


def _reverted_until(task: Task, to_round: int) -> dict[str, int]:
    """For each file that is already reverted to that round or further, the seq of the revert."""
    active = (each for each in _active_reverts(task) if each[1].to_round <= to_round)
    return {path: seq for seq, entry in active for path in (*entry.files, *entry.ignored)}


def _active_reverts(task: Task) -> list[tuple[int, e.Reverted]]:
    """The reverts that have not been redone, oldest first."""
    stack: list[tuple[int, e.Reverted]] = []
    for seq, _, each in task.stamped(e.Reverted, task.state.tree_seq):
        assert isinstance(each, e.Reverted)
        stack = stack[:-1] if each.redo else [*stack, (seq, each)]
    return stack


def _last_revert(task: Task) -> e.Reverted:
    if not (stack := _active_reverts(task)):
        raise Refusal("nothing_to_undo", "Nothing has been undone in this task, so there is nothing to redo.")
    return stack[-1][1]


def _end_of_round(task: Task, number: int) -> int:
    """The seq of the entry with the round's verdict. No write span is open at that point."""
    if not number:
        return 0
    verdicts = verdict_seqs(task)
    if number not in verdicts:
        why = "was in a copy, or has no verdict" if task.state.applied else "has no verdict"
        rounds = ", ".join(map(str, [0, *sorted(verdicts)]))
        raise Refusal("nothing_to_undo", f"Round {number} {why}. You can revert to: {rounds}.")
    return verdicts[number]


def relative(task: Task, paths: Paths) -> Paths:
    inside = None if paths is None else [task.tree.relative(path) for path in paths]
    return None if inside and "." in inside else inside
