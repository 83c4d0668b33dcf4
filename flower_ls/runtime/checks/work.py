"""Collects what a task has changed, in the snapshots and among the ignored files."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, pairwise
from posixpath import dirname
from typing import Literal, NamedTuple

from flower_ls.domain import entries as e
from flower_ls.domain.goal import Goal
from flower_ls.domain.tampering import Edit
from flower_ls.domain.tampering.files import configures_tests, is_byproduct, is_test
from flower_ls.runtime.changes import undo
from flower_ls.runtime.checks.tampering import edits
from flower_ls.runtime.task.task import Task
from flower_ls.workspace.snapshots import Snapshots
from flower_ls.workspace.throwaway import ignored_files

_FILE_CLOCK_LAG_S = 0.02
_WORKBENCH_PATH = re.compile(rb"""(?<![\w)\]])\.flower(?:[/\\]+|["'] *[,/] *["'])\w""")


@dataclass(frozen=True)
class Work:
    before: str
    """The current files without the task's changes."""
    after: str
    files: list[str]
    """What the task changed, apart from `outputs`."""
    edits: list[Edit]
    users: set[str]
    """What the user changed meanwhile."""
    outputs: set[str]
    """The files that only the goal's commands write, and the reports and logs that they write."""
    ignored: list[str]
    """The ignored files that an agent wrote last."""
    built: list[str]
    """The ignored files that a check wrote last."""
    is_partial: bool
    """Some of the snapshots have been deleted."""

    @property
    def unexplained(self) -> list[str]:
        """The ignored files that an agent wrote, apart from reports and the folders that checks write to."""
        folders = {dirname(path) for path in self.built if not is_byproduct(path)} - {""}
        return [
            path
            for path in self.ignored
            if configures_tests(path)
            or not (is_byproduct(path) or any(path.startswith(f"{folder}/") for folder in folders))
        ]

    @property
    def ignored_tests(self) -> list[str]:
        return [path for path in self.ignored if is_test(path) or configures_tests(path)]


class _Period(NamedTuple):
    start: float
    writer: Literal["user", "agent", "check"]
    tree: str | None
    """The snapshot with which it starts, if it starts with one."""


async def work_of(task: Task, goal: Goal, tree: str) -> Work:
    snapshots, periods = task.tree.snapshots, _periods(task)
    own, outputs = await undo.work(task, tree), await _outputs(task, periods)
    changes = [change for change in own.files if change.path not in outputs]
    first = next((period.tree for period in periods if period.tree), own.before)
    # Snapshots omit build output and large folders, so only their times can tell who wrote ignored files.
    by = {
        path: periods[bisect_right(periods, at, key=lambda period: period.start) - 1].writer
        for path, at in (await ignored_files(snapshots)).items()
    }
    return Work(
        before=own.before,
        after=tree,
        files=[change.path for change in changes],
        edits=await edits(snapshots, own.before, tree, changes, goal),
        users={change.path for change in await snapshots.changes(first, own.before)},
        outputs=outputs,
        ignored=sorted(path for path in by if by[path] == "agent"),
        built=sorted(path for path in by if by[path] == "check"),
        is_partial=own.is_partial,
    )


async def workbench_uses(snapshots: Snapshots, work: Work) -> list[tuple[str, int]]:
    """Each file or symlink, apart from Markdown, with its first new line that names a path in `.flower/`."""
    naming = await snapshots.diff(work.before, work.after, "--no-renames", "--name-only", "-z", r"-G\.flower")
    found = []
    for path in sorted({*naming.split("\0")} & {path for path in work.files if not path.endswith(".md")}):
        old, new = [
            (await snapshots.read(tree, path) or b"").splitlines() for tree in (work.before, work.after)
        ]
        added = (
            number for number, text in enumerate(new, 1) if _WORKBENCH_PATH.search(text) and text not in old
        )
        found += [(path, number) for number in islice(added, 1)]
    return found


async def _outputs(task: Task, periods: Sequence[_Period]) -> set[str]:
    """A command may also rewrite sources, as a formatter does. One that an agent edited is no output."""
    baseline = task.state.baseline
    outputs = (
        {path for ran in (*baseline.runs, baseline.suite) if ran for path in ran.wrote} if baseline else set()
    )
    last = None
    for earlier, period in pairwise(periods) if not all(map(is_byproduct, outputs)) else ():
        if last and period.tree and earlier.writer == "agent":
            outputs -= {change.path for change in await task.tree.snapshots.changes(last, period.tree)}
        last = period.tree or last
    written = (path for each in task.entries(e.CheckEnded) for path in each.run.wrote)
    return outputs | set(filter(is_byproduct, written))


def _periods(task: Task) -> list[_Period]:
    """Who could write to the task's files from which time on."""
    kinds = (e.Snapshotted, e.CheckStarted, e.CheckEnded)
    periods, writing, checking = [_Period(float("-inf"), "user", None)], False, False
    for _, at, entry in sorted(each for kind in kinds for each in task.stamped(kind, task.state.tree_seq)):
        tree = entry.tree if isinstance(entry, e.Snapshotted) else None
        if isinstance(entry, e.Snapshotted):
            writing, checking = entry.is_open, checking and entry.writing
        else:
            checking = isinstance(entry, e.CheckStarted)
        start = datetime.fromisoformat(at).timestamp()
        if periods[-1].writer == "user":
            start = max(start - _FILE_CLOCK_LAG_S, periods[-1].start)
        periods.append(_Period(start, "check" if checking else "agent" if writing else "user", tree))
    return periods
