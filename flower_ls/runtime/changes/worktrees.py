"""The git worktrees of an isolated job or a whole task: creating, merging and removing them."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.text import head_and_tail
from flower_ls.runtime.changes.writes import Files, entries_for_write, write
from flower_ls.runtime.task.errors import StepAbort
from flower_ls.runtime.task.head import require_same_head
from flower_ls.runtime.task.predecessor import base_of, lacks_predecessor, needs_base
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.store import Tree
from flower_ls.runtime.task.task import Task
from flower_ls.workspace.processes import Output
from flower_ls.workspace.repository import UserRepository
from flower_ls.workspace.repository.versions import snapshot_of_commit
from flower_ls.workspace.snapshots.merging import merge
from flower_ls.workspace.snapshots.paths import path_as_bytes
from flower_ls.workspace.worktrees import make_copy, remove_copy, repair_copy
from flower_ls.workspace.worktrees.ignored_files import mark_ready, rescue_ignored, rescue_outside

SETUP_LIMIT_S = 3600


async def make(run: Run, name: str, commit: str | None = None) -> e.Copy:
    """Copies the task's current tree, or a commit. Changes made by the set-up command are never merged."""
    task, store = run.task, run.task.store
    source = store.tree if commit else task.tree
    present = await _files_of(run, commit) if commit else await task.snapshot()
    ignored = run.state.options.copy_files
    folder = await make_copy(source.snapshots, present, store.copies / name, ignored, commit)
    if command := run.state.options.setup_command or run.settings.setup_command:
        shell, output = run.shell.at(folder), Output(secrets=store.secrets)
        with run.working(writes=True):
            ended = await shell.having(FLOWER_WORKSPACE=str(store.workspace)).run(
                store.secrets.resolve(command), output, SETUP_LIMIT_S
            )
        if ended.code != 0:
            await remove_copy(store.tree.snapshots, store.copies / name)
            how = "timed out" if ended.timed_out else f"exited with {ended.code}"
            said = head_and_tail(str(output), 1500)
            how += f".{shell.note_on_sandbox(command, str(output))}"
            raise StepAbort(f"The set-up command {how} Fix it, then resume.\n{said}", reason="setup")
        await mark_ready(store.tree.snapshots, store.copies / name)
    base = await task.tree.snapshots.of(folder).take() if command else present
    return e.Copy(
        folder=folder.resolve().relative_to(store.state.resolve()).as_posix(),
        path=str(folder),
        origin=present,
        base=base,
        commit=commit,
    )


async def _files_of(run: Run, commit: str) -> str:
    main = run.task.store.tree
    repository = UserRepository(main.folder, run.settings.environ, unattended=True)
    async with main.lock:
        take = partial(main.take, main.snapshots.holding)
        return await snapshot_of_commit(repository, main.snapshots, commit, take)


async def enter(task: Task, copy: e.Copy) -> Tree:
    tree = task.store.tree_of(copy)
    if not tree.folder.is_dir():
        raise Refusal("no_copy", f"The copy at {tree.folder} has been deleted. Start a new task.")
    tree.snapshots.holding = copy.base
    await repair_copy(task.store.tree.snapshots, task.store.home_of(copy))
    return tree


async def remove(task: Task, copy: e.Copy) -> None:
    """Removes a copy after its merge or commit. The copy is kept if its ignored files cannot be saved."""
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
    is_own = task.state.copy is not None and task.store.home_of(task.state.copy) == home
    target = aside if is_own else task.tree.folder  # a branch has no folder to put them in
    rescued = await rescue_ignored(tree.snapshots, home, target, aside)
    for paths, where in (
        (rescued.placed, f"are now in {target}, and undo leaves them"),
        (rescued.set_aside, f"would have overwritten other files, so they are in {aside}"),
    ):
        if paths:
            names = head_and_tail(", ".join(paths), 1500)
            task.warn("copy", f"Ignored files that were written in a copy {where}: {names}")
    aside = task.workbench.artifacts / "outside" / home.name
    outside = await rescue_outside(tree.snapshots, home, task.workspace if is_own else target, aside)
    for paths, what in (
        (outside.written, f"written in a copy. They are in {aside}"),
        (outside.deleted, "deleted in a copy"),
    ):
        if paths:
            names = head_and_tail(", ".join(paths), 1500)
            task.warn(
                "copy", f"Changes outside the workspace are not merged. These files were {what}: {names}"
            )


async def move_into_copy(run: Run) -> None:
    """Creates or re-enters the task's copy, if the task works in one."""
    task, old = run.task, run.state.copy
    if run.state.queued and needs_base(task) and not (old and lacks_predecessor(task)):
        is_provisional = lacks_predecessor(task)
        copy = await make(run, task.id, await _base_commit(run))
        task.store.forget(copy)
        task.record(e.TaskCopied(copy=replace(copy, is_provisional=is_provisional)))
    elif old:
        await enter(task, old)
    elif run.state.in_copy:
        task.record(e.TaskCopied(copy=await make(run, task.id)))
    run.only_prepares |= needs_base(task)


async def _base_commit(run: Run) -> str:
    repository, base = UserRepository(run.task.workspace, run.settings.environ), base_of(run.task)
    for name in filter(None, (base.branch and f"refs/heads/{base.branch}", base.commit)):
        if commit := await repository.commit_of(name):
            return commit
    raise Refusal("git", f"The task starts from {base}, which no longer exists. Add it to the queue again.")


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
    async with source.lock:
        theirs = await source.take(copy.base)
    await require_same_head(run)
    async with run.writing(is_command=False), tree.lock:
        ours = await task.take_snapshot()
        merged = await merge(tree.snapshots, copy.base, ours, theirs, uncovered=True)
        plan = await tree.snapshots.plan(ours, merged.tree, source.folder)
        span = await entries_for_write(task, tree, Files(ours, await tree.snapshots.with_ignored(ours)), plan)
        await write(task, tree, plan, span if plan.files else ())
    conflicts = tuple(sorted({*merged.conflicts, *plan.skipped}))
    if conflicts:
        marked = await merge(tree.snapshots, copy.base, ours, theirs, conflicts, markers=("the tree", job_id))
        await _write_conflicts(task, job_id, conflicts, {"": marked.tree, f".{job_id}": theirs})
    return e.JobMerged(job_id=job_id, tree=theirs, files=plan.files, conflicts=conflicts)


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
