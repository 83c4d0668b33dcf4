"""The git worktrees of an isolated job or a whole task: creating, merging and removing them."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.text import head_and_tail
from flower_ls.runtime.task.errors import StepAbort
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.store import Tree
from flower_ls.runtime.task.task import Task
from flower_ls.workspace.processes import Output
from flower_ls.workspace.snapshots.merging import merge
from flower_ls.workspace.snapshots.paths import path_as_bytes
from flower_ls.workspace.worktrees import make_copy, remove_copy, repair_copy
from flower_ls.workspace.worktrees.ignored_files import mark_ready, rescue_ignored

SETUP_LIMIT_S = 3600


async def make(run: Run, name: str) -> e.Copy:
    """Copies the task's current tree. Changes made by the set-up command are never merged."""
    task, store = run.task, run.task.store
    present = await task.snapshot()
    folder = await make_copy(task.tree.snapshots, present, store.copies / name, run.state.options.copy_files)
    if command := run.state.options.setup_command or run.settings.setup_command:
        shell, output = replace(run.shell, workspace=folder), Output(secrets=store.secrets)
        with run.working(writes=True):
            ended = await shell.having(FLOWER_WORKSPACE=str(store.workspace)).run(
                store.secrets.resolve(command), output, SETUP_LIMIT_S
            )
        if ended.code != 0:
            await remove_copy(store.tree.snapshots, store.copies / name)
            how = "timed out" if ended.timed_out else f"exited with {ended.code}"
            said = head_and_tail(str(output), 1500)
            raise StepAbort(f"The set-up command {how}. Fix it, then resume.\n{said}", reason="setup")
        await mark_ready(store.tree.snapshots, store.copies / name)
    base = await task.tree.snapshots.of(folder).take() if command else present
    return e.Copy(
        folder=folder.resolve().relative_to(store.state.resolve()).as_posix(),
        path=str(folder),
        origin=present,
        base=base,
    )


async def enter(task: Task, copy: e.Copy) -> Tree:
    tree = task.store.tree_of(copy)
    if not tree.folder.is_dir():
        raise Refusal("no_copy", f"The copy at {tree.folder} has been deleted. Start a new task.")
    tree.snapshots.holding = copy.base
    await repair_copy(task.store.tree.snapshots, task.store.home_of(copy))
    return tree


async def remove(task: Task, copy: e.Copy) -> None:
    """Removes a copy after its merge. The copy is kept if its ignored files cannot be saved."""
    tree = task.store.tree_of(copy)
    task.store.forget(copy)
    try:
        if tree.folder.is_dir():
            await _rescue(task, tree, task.store.home_of(copy))
        if kept := await remove_copy(task.store.tree.snapshots, task.store.home_of(copy)):
            task.warn(
                "copy", f"The files of a copy were merged, and its commits are kept as {', '.join(kept)}."
            )
    except (Refusal, OSError) as error:
        task.warn("copy", f"The copy at {copy.path} is no longer needed, but could not be removed: {error}")


async def _rescue(task: Task, tree: Tree, home: Path) -> None:
    aside = task.workbench.artifacts / "ignored" / home.name
    rescued = await rescue_ignored(tree.snapshots, home, task.tree.folder, aside)
    for paths, where in (
        (rescued.placed, f"are now in {task.tree.folder}, and undo leaves them"),
        (rescued.set_aside, f"would have overwritten other files, so they are in {aside}"),
    ):
        if paths:
            names = head_and_tail(", ".join(paths), 1500)
            task.warn("copy", f"Ignored files that were written in a copy {where}: {names}")


async def move_into_copy(run: Run) -> None:
    """Creates or re-enters the task's copy, if the task works in one."""
    if run.state.copy:
        await enter(run.task, run.state.copy)
    elif run.state.in_copy:
        run.task.record(e.TaskCopied(copy=await make(run, run.task.id)))


async def copy_for(run: Run, job_id: str) -> Tree:
    if (copy := run.state.jobs[job_id].copy) is None:
        copy = await make(run, f"{run.task.id}-{job_id}")
        run.task.record(e.JobCopied(job_id=job_id, copy=copy))
    return await enter(run.task, copy)


async def merge_back(run: Run, job_id: str) -> e.JobMerged:
    """Merges a job's copy into the tree, skipping files that conflict. Safe to repeat after a crash."""
    task, tree, copy = run.task, run.task.tree, run.state.jobs[job_id].copy
    assert copy is not None
    source = task.store.tree_of(copy)
    source.snapshots.holding = copy.base
    theirs = await source.snapshots.take()
    async with run.writing(), tree.lock:
        ours = await task.take_snapshot()
        merged = await merge(tree.snapshots, copy.base, ours, theirs, uncovered=True)
        left = await tree.snapshots.check_out(ours, merged.tree, source.folder)
    conflicts = tuple(sorted({*merged.conflicts, *left}))
    if conflicts:
        marked = await merge(tree.snapshots, copy.base, ours, theirs, conflicts, markers=("the tree", job_id))
        await _write_conflicts(task, job_id, conflicts, {"": marked.tree, f".{job_id}": theirs})
    files = tuple(path for path, _ in await tree.snapshots.changes(ours, merged.tree) if path not in left)
    return e.JobMerged(job_id=job_id, tree=theirs, files=files, conflicts=conflicts)


async def remove_finished(task: Task) -> None:
    """Removes the copies of the jobs that have ended and have no conflict left."""
    async with task.store.clearing:
        for job in task.state.jobs.values():
            if job.copy and job.ended and not job.conflicts and task.store.home_of(job.copy).exists():
                await remove(task, job.copy)


def conflicts_folder(task: Task) -> Path:
    """The folder with each job's conflicting files: one version with markers, and the job's own."""
    return task.workbench.artifacts / "conflicts" / task.id


async def _write_conflicts(task: Task, job_id: str, paths: tuple[str, ...], versions: dict[str, str]) -> None:
    for path in paths:
        for suffix, tree in versions.items():
            if (content := await task.tree.snapshots.read(tree, path)) is not None:
                file = conflicts_folder(task) / job_id / (os.fsdecode(path_as_bytes(path)) + suffix)
                with suppress(OSError):  # a file and a folder share a name; the copy still has the file
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(content)
