"""Computes a tree that omits a task's changes but keeps all of the user's."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flower_ls.workspace.snapshots import Snapshots
from flower_ls.workspace.snapshots.merging import merge_rows
from flower_ls.workspace.snapshots.objects import Store
from flower_ls.workspace.snapshots.paths import all_folders_above, choosing, path_as_text
from flower_ls.workspace.snapshots.trees import Change, Row, Trees


class Span(NamedTuple):
    """A period in which the task made changes. Changes to the paths in `but` are the user's."""

    before: str
    after: str
    but: tuple[str, ...] = ()


class Undone(NamedTuple):
    tree: str
    """The current tree with the task's changes reverted. Conflicting paths are unchanged."""
    conflicts: tuple[str, ...]
    without: str
    """`tree`, but with each conflicting path as it was before the task first changed it."""


async def undo(
    snapshots: Snapshots, spans: Sequence[Span], present: str, paths: Iterable[str] | None = None
) -> Undone:
    """`spans` are oldest first. Between them, and after the last, the changes are the user's."""
    store, trees, chosen = snapshots.store, snapshots.trees, choosing(paths)

    def run() -> Undone:
        now = store.snapshot(present)
        histories = {
            path: steps for path, steps in _histories(trees, spans).items() if steps and chosen(path)
        }
        edits: dict[bytes, Row | None] = {}
        conflicts: set[bytes] = set()
        for path, steps in histories.items():
            row, clean = _revert(store, trees.file(now, path), steps)
            if clean:
                edits[path] = row
            else:
                conflicts.add(path)
        conflicts |= trees.blocked(now, edits)
        like = [store.snapshot(span.before) for span in spans]
        tree = trees.edit(now, {path: edits[path] for path in edits.keys() - conflicts}, like)
        without = trees.edit(tree, {path: histories[path][0].old for path in conflicts}, like)
        # Keep a folder that existed, empty, before the task put a file in it.
        emptied = all_folders_above(path for path, row in edits.items() if row is None)
        empty = {folder + b"/" for folder in emptied if not trees.find(tree, folder)} - {b"/"}
        if empty:
            store.note_unseen(tree, {path for before in set(like) for path in empty & store.unseen(before)})
        return Undone(store.keep(tree), tuple(map(path_as_text, sorted(conflicts))), store.keep(without))

    return await snapshots.work(run)


def _histories(trees: Trees, spans: Sequence[Span]) -> dict[bytes, list[Change]]:
    """Returns the task's changes to each file. Changes with no user edit between them are combined."""
    histories: dict[bytes, list[Change]] = {}
    for span in spans:
        users = choosing(span.but)
        # A newly ignored file counts as deleted, so it is restored if missing. Checkout never overwrites it.
        for change in trees.changes(*map(trees.store.snapshot, (span.before, span.after)), hidden=True):
            if users(change.path):
                continue
            steps = histories.setdefault(change.path, [])
            if steps and steps[-1].new == change.old:
                change = change._replace(old=steps.pop().old)
            if change.old != change.new:
                steps.append(change)
    return histories


def _revert(store: Store, row: Row | None, steps: Sequence[Change]) -> tuple[Row | None, bool]:
    for step in reversed(steps):
        row, clean = merge_rows(store, step.new, row, step.old)
        if not clean:
            return row, False
    return row, True
