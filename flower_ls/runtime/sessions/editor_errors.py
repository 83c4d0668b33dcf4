"""Picks the editor's errors that the task has caused, for its workers and its judge, without waiting."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterator

import anyio

from flower_ls.domain import entries as e
from flower_ls.domain.tools import FILE_WRITERS
from flower_ls.prompts import message
from flower_ls.runtime.changes import undo
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.task.diagnostics import Error
from flower_ls.runtime.task.task import Task

_MOST_SHOWN = 20
Found = list[tuple[str, Error]]


async def new_errors(task: Task, paths: Collection[str], before: str, after: str) -> Found:
    """The errors in the snapshot `after` that those files did not have in `before`."""
    diagnostics, tree, found = task.store.diagnostics, task.tree, []
    reported = {name: path for path in diagnostics.files_with_errors() if (name := tree.name_of(path))}
    for name in sorted(reported.keys() & paths):
        old, new = [await tree.snapshots.read(snapshot, name) or b"" for snapshot in (before, after)]
        for then, now in list(diagnostics.compared(reported[name], old, new)):
            caused = await anyio.to_thread.run_sync(list, _caused(old, new, then, now))
            found += [(name, error) for error in caused]
    return list(dict.fromkeys(found))


def _caused(old: bytes, new: bytes, then: list[Error] | None, now: list[Error]) -> Iterator[Error]:
    """If the file's earlier errors are unknown, only one on a changed line counts as new."""
    blocks = difflib.SequenceMatcher(None, old.splitlines(), new.splitlines()).get_matching_blocks()
    unchanged = {block.b + offset + 1 for block in blocks for offset in range(block.size)}
    earlier = Counter((each.source, _without_numbers(each)) for each in then or ())
    for error in sorted(now, key=lambda each: each.line not in unchanged):
        earlier[kind := (error.source, _without_numbers(error))] -= 1
        if earlier[kind] < 0 and (then is not None or error.line not in unchanged):
            yield error


def _without_numbers(error: Error) -> str:
    """A message may cite another line, which moves."""
    return "".join(each for each in error.message if not each.isdigit())


def note_on(lineage: Lineage, found: Found) -> str:
    if not found:
        return ""
    rows = [
        f"{name}:{each.line}: {each.message}{f' ({each.source})' * bool(each.source)}" for name, each in found
    ]
    text = "\n".join(
        [*rows[:_MOST_SHOWN], *[f"and {len(rows) - _MOST_SHOWN} more"] * bool(rows[_MOST_SHOWN:])]
    )
    text = lineage.task.secrets.mask(text)
    lineage.task.record(
        e.DiagnosticsGiven(key=lineage.key, role=lineage.spec.name, job_id=lineage.job_id, text=text)
    )
    return message("editor_errors", errors=text)


class WorkersErrors:
    """Tells a worker of each error once in a turn."""

    def __init__(self, lineage: Lineage) -> None:
        self._lineage, self._revision = lineage, 0
        self._told: set[tuple[str, str]] = set()

    async def note(self) -> str:
        lineage, task = self._lineage, self._lineage.task
        diagnostics, is_worker = task.store.diagnostics, "Edit" in lineage.spec.allowed_tools
        if diagnostics.revision == self._revision or not is_worker or lineage.copy:
            return ""
        self._revision = diagnostics.revision
        job = task.state.jobs.get(lineage.job_id or "")
        if not (diagnostics.files_with_errors() and (first := self._first_tree())):
            return ""
        paths = await undo.touched(task, job.seq if job else 0)
        calls = (
            [each for each in task.entries(e.ToolCalled, job.seq) if each.tool in FILE_WRITERS] if job else []
        )
        own = {each.path for each in calls if each.job_id == lineage.job_id}
        paths -= {each.path for each in calls} - own  # those of parallel jobs
        found = await new_errors(task, paths, first, task.state.tree or first)
        found = [(name, each) for name, each in found if (name, each.message) not in self._told]
        self._told.update((name, each.message) for name, each in found)
        return note_on(lineage, found)

    def _first_tree(self) -> str | None:
        task = self._lineage.task
        first = task.state.first_tree or next((each.tree for each in task.entries(e.Snapshotted)), None)
        return first if first and task.tree.snapshots.store.keeps(bytes.fromhex(first)) else None
