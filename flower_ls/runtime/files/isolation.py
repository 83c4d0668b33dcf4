"""An isolated job: its copy, and the merge of its work into the task's tree."""

import os
from contextlib import suppress
from pathlib import Path

from flower_ls.domain import entries as e
from flower_ls.runtime.files import copies
from flower_ls.runtime.files.tree import Tree
from flower_ls.runtime.run import Run
from flower_ls.runtime.task import Task
from flower_ls.workspace.merging import merge
from flower_ls.workspace.paths import path_as_bytes


async def copy_for(run: Run, job_id: str) -> Tree:
    if (copy := run.state.jobs[job_id].copy) is None:
        copy = await copies.make(run, f"{run.task.id}-{job_id}")
        run.task.record(e.JobCopied(job_id=job_id, copy=copy))
    return await copies.enter(run.task, copy)


async def merge_back(run: Run, job_id: str) -> e.JobMerged:
    """A file with a conflict stays as the tree has it. Doing this twice, after a crash, does no harm."""
    task, tree, copy = run.task, run.task.tree, run.state.jobs[job_id].copy
    assert copy is not None
    source = task.site.tree_of(copy)
    source.snapshots.holding = copy.base
    theirs = await source.snapshots.take()
    async with run.writing(), tree.lock:
        ours = await task.take_snapshot()
        merged = await merge(tree.snapshots, copy.base, ours, theirs, uncovered=True)
        left = await tree.snapshots.check_out(ours, merged.tree, source.folder)
    conflicts = tuple(sorted({*merged.conflicts, *left}))
    if conflicts:
        marked = await merge(tree.snapshots, copy.base, ours, theirs, conflicts, markers=("the tree", job_id))
        await _lay_out(task, job_id, conflicts, {"": marked.tree, f".{job_id}": theirs})
    files = tuple(path for path, _ in await tree.snapshots.changes(ours, merged.tree) if path not in left)
    return e.JobMerged(job_id=job_id, tree=theirs, files=files, conflicts=conflicts)


async def clear_away(task: Task) -> None:
    """Removes the copies of the jobs that have ended and have no conflict left."""
    async with task.site.clearing:
        for job in task.state.jobs.values():
            if job.copy and job.ended and not job.conflicts and task.site.home_of(job.copy).exists():
                await copies.remove(task, job.copy)


def conflicts_folder(task: Task) -> Path:
    """Has, for each job, each file with conflict markers and beside it the job's own version."""
    return task.site.workbench.artifacts / "conflicts" / task.id


async def _lay_out(task: Task, job_id: str, paths: tuple[str, ...], versions: dict[str, str]) -> None:
    for path in paths:
        for suffix, tree in versions.items():
            if (content := await task.tree.snapshots.read(tree, path)) is not None:
                file = conflicts_folder(task) / job_id / (os.fsdecode(path_as_bytes(path)) + suffix)
                with suppress(OSError):  # a file and a folder of one name; the copy has it all the same
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(content)
