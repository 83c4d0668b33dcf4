"""Works out what a commit of a task would hold: its changes that HEAD lacks, and none of the user's."""

import os
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from flower_ls.domain import entries as e
from flower_ls.runtime.changes import undo
from flower_ls.runtime.task.requests import quick_edits
from flower_ls.runtime.task.task import LOST, Task
from flower_ls.workspace.repository import UserRepository
from flower_ls.workspace.repository.versions import Rows, Versions
from flower_ls.workspace.snapshots import FileChange, Snapshots
from flower_ls.workspace.snapshots.objects import object_id
from flower_ls.workspace.snapshots.paths import folders_above, is_within, path_as_bytes, path_as_text
from flower_ls.workspace.snapshots.trees import Change, is_uncovered
from flower_ls.workspace.snapshots.uncommitted import FileHistory
from flower_ls.workspace.snapshots.undo import Span, changes_in

_EMPTY = object_id(b"blob", b"")
_UNCERTAIN = "these changes may be yours"
_EXPOSED = "these files were ignored and may hold secrets"
_NESTED = "these files are in another repository"
_GONE = "these files were moved or deleted after the task edited them"
_LARGE = "these files are too large for a snapshot"


class Uncommitted(NamedTuple):
    head: str
    before: str
    """The snapshot `after` without these changes."""
    after: str
    versions: Versions
    committed: Rows
    """Each file that the commit changes, as the commit has it."""
    staged: Rows
    """Those files, and any other whose staged version the task has changed, as the index must have them."""
    whole: set[bytes]
    """The files in which nothing stays uncommitted."""
    overlaps: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def files(self) -> list[FileChange]:
        old = self.versions.committed
        return [
            FileChange(path_as_text(path), "modified" if row and old[path] else "added" if row else "deleted")
            for path, row in sorted(self.committed.items())
        ]


async def uncommitted(
    task: Task, repository: UserRepository, include: Collection[str] = (), onto: str = "HEAD"
) -> Uncommitted:
    """The files in `include` are taken as they are. The task's quick edits count as its own changes."""
    snapshots, present, head = task.tree.snapshots, await task.snapshot(), await repository.commit_of(onto)
    trees, now, named = snapshots.trees, bytes.fromhex(present), set(map(path_as_bytes, include))
    spans = await _spans(task, repository, head, present)
    steps, uncertain = await snapshots.work(partial(_steps, snapshots, spans))
    versions = Versions(repository, snapshots, head, steps.keys() | named)
    await versions.read()
    exposed = set(await undo.exposed_among(task, [*map(path_as_text, steps)], present))
    left_out = defaultdict(list, {_UNCERTAIN: [*map(path_as_text, sorted(uncertain - named))]})
    committed: Rows = {}
    staged: Rows = {}
    before: Rows = {}
    whole, overlaps = set(), []

    def reason_to_omit(path: bytes) -> str | None:
        folders = (bytes(snapshots.folder) + b"/%s/.git" % folder for folder in folders_above(path))
        if is_within(path, versions.submodules) or any(map(os.path.lexists, folders)):
            return _NESTED
        if is_uncovered(trees.file(now, path), *(step.old for step in steps.get(path, ()))):
            return _LARGE
        is_new = path not in named and not versions.committed[path]
        if is_new and not trees.file(now, path) and steps[path][0].old and steps[path][-1].new:
            return None if _is_only_ignored(snapshots, path) else _GONE
        return _EXPOSED if is_new and path_as_text(path) in exposed else None

    def examine(path: bytes, moved: Container[bytes]) -> None:
        row, old = trees.file(now, path), versions.committed[path]
        history = FileHistory(
            snapshots.store, [] if path in named else steps[path], row, partial(versions.as_stored, path)
        )
        if path in named:
            without, new, index = old, history.present, history.present
        else:
            lacking, in_index = history.lacking_in(old), history.lacking_in(versions.staged[path])
            without, new, index = lacking.before, lacking.merged, in_index.merged
            is_users = new and not old and any(step.new and step.new.id in moved for step in steps[path])
            if is_users or not lacking.is_clean or (new != old and not in_index.is_clean):
                before[path] = without
                return overlaps.append(path_as_text(path))
            if in_index.is_clean and versions.staged[path] not in (None, index):
                staged[path] = index  # or the user's next commit would bring back what the task took back
        if new != old:
            before[path], committed[path], staged[path] = without, new, index
        if new == history.present:
            whole.add(path)
        return None

    def run() -> str:
        moved = set(_users_removed(steps, versions))
        for path in sorted(steps.keys() | named):
            if reason := reason_to_omit(path):
                left_out[reason].append(path_as_text(path))
            elif trees.file(now, path) or not _is_only_ignored(snapshots, path):
                examine(path, moved)
        blocked = trees.blocked(now, before)
        return snapshots.store.keep(trees.edit(now, {p: before[p] for p in before.keys() - blocked}, [now]))

    start = await snapshots.work(run)
    warnings = [f"Left out, because {why}: {undo.names(paths)}" for why, paths in left_out.items() if paths]
    warnings += [LOST] if any(each.code == "snapshots_lost" for each in task.entries(e.Warned)) else []
    return Uncommitted(
        head, start, present, versions, committed, staged, whole, tuple(overlaps), tuple(warnings)
    )


def _users_removed(steps: Mapping[bytes, Sequence[Change]], versions: Versions) -> Iterator[bytes]:
    """The content of each file with uncommitted work of the user's that the task removed, or renamed."""
    for path, changes in steps.items():
        removed = [each.old.id for each in changes if each.old and not each.new]
        if removed and changes[0].old and not is_uncovered(*(each.old for each in changes)):
            known = (versions.as_stored(path, each.old) for each in changes if each.old)
            if versions.committed[path] not in known:
                yield from (blob for blob in removed if blob != _EMPTY)


def _is_only_ignored(snapshots: Snapshots, path: bytes) -> bool:
    """For a file that the snapshot lacks."""
    file = snapshots.folder / os.fsdecode(path)
    return file.is_file() and not any(parent.is_symlink() for parent in file.parents[: path.count(b"/")])


def _steps(snapshots: Snapshots, spans: Sequence[Span]) -> tuple[dict[bytes, list[Change]], set[bytes]]:
    """Each file's changes, and the files with uncertain ones."""
    steps: dict[bytes, list[Change]] = {}
    uncertain = set()
    for span in spans:
        for change in changes_in(snapshots.trees, span):
            if span.is_uncertain:
                uncertain.add(change.path)
            else:
                steps.setdefault(change.path, []).append(change)
    return steps, uncertain


async def _spans(task: Task, repository: UserRepository, head: str, present: str) -> list[Span]:
    """The periods in which the task wrote, since its last commit that HEAD has."""
    last = None
    for each in task.stamped(e.Committed, task.state.tree_seq):
        if isinstance(each.entry, e.Committed) and head and await repository.has(each.entry.commit, head):
            last = each
    if task.state.copy:
        return list(_spans_in_copy(task, task.state.copy, last, present))
    spans = [span for each in (task, *quick_edits(task)) for span in await undo.spans_of(each)]
    return sorted((span for span in spans if not last or span.at > last.at), key=lambda span: span.at)


def _spans_in_copy(task: Task, copy: e.Copy, last: e.Stamped | None, present: str) -> Iterator[Span]:
    """As for `apply`, every change in a copy is the task's."""
    seq, trees = task.state.tree_seq, [copy.base]
    if last and isinstance(last.entry, e.Committed):
        seq, trees = last.seq, [last.entry.tree]
    for each in task.stamped(e.CopyUpdated, seq):
        if isinstance(each.entry, e.CopyUpdated):
            seq, trees = each.seq, [copy.base, each.entry.tree]
    trees += [*(each.tree for each in task.entries(e.Snapshotted, seq)), present]
    store = task.tree.snapshots.store
    held = (tree for tree in trees if store.keeps(bytes.fromhex(tree)))
    return (Span(before, after) for before, after in pairwise(held) if before != after)
