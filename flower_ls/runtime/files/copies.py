"""Makes and removes the git worktrees that an isolated job, or a whole task, works in."""

from dataclasses import replace
from pathlib import Path

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.text import head_and_tail
from flower_ls.runtime.endings import StepAbort
from flower_ls.runtime.files.tree import Tree
from flower_ls.runtime.run import Run
from flower_ls.runtime.task import Task
from flower_ls.workspace.commands import Output
from flower_ls.workspace.rescue import mark_ready, rescue_ignored
from flower_ls.workspace.worktrees import make_copy, mend_copy, remove_copy

SETUP_LIMIT_S = 3600


async def make(run: Run, name: str) -> e.Copy:
    """A copy of the task's tree as it is now. What its set-up changes is never merged."""
    task, site = run.task, run.task.site
    present = await task.snapshot()
    folder = await make_copy(task.tree.snapshots, present, site.copies / name, run.state.options.copy_files)
    if command := run.state.options.setup_command or run.settings.setup_command:
        shell, output = replace(run.shell, workspace=folder), Output(secrets=site.secrets)
        with run.working(writes=True):
            ended = await shell.having(FLOWER_WORKSPACE=str(site.workspace)).run(
                site.secrets.resolve(command), output, SETUP_LIMIT_S
            )
        if ended.code != 0:
            await remove_copy(site.tree.snapshots, site.copies / name)
            how = "timed out" if ended.timed_out else f"exited with {ended.code}"
            said = head_and_tail(str(output), 1500)
            raise StepAbort(f"The set-up command {how}. Mend it, then resume.\n{said}", reason="setup")
        await mark_ready(site.tree.snapshots, site.copies / name)
    base = await task.tree.snapshots.of(folder).take() if command else present
    return e.Copy(
        folder=folder.resolve().relative_to(site.state.resolve()).as_posix(),
        path=str(folder),
        origin=present,
        base=base,
    )


async def enter(task: Task, copy: e.Copy) -> Tree:
    tree = task.site.tree_of(copy)
    if not tree.folder.is_dir():
        raise Refusal("no_copy", f"The copy at {tree.folder} has been deleted. Start a new task.")
    tree.snapshots.holding = copy.base
    await mend_copy(task.site.tree.snapshots, task.site.home_of(copy))
    return tree


async def remove(task: Task, copy: e.Copy) -> None:
    """Its covered files have been merged. If the ignored ones cannot be saved too, it stays."""
    tree = task.site.tree_of(copy)
    task.site.forget(copy)
    try:
        if tree.folder.is_dir():
            await _rescue(task, tree, task.site.home_of(copy))
        if kept := await remove_copy(task.site.tree.snapshots, task.site.home_of(copy)):
            task.warn(
                "copy", f"The files of a copy were merged, and its commits are kept as {', '.join(kept)}."
            )
    except (Refusal, OSError) as error:
        task.warn("copy", f"The copy at {copy.path} is no longer needed, but could not be removed: {error}")


async def _rescue(task: Task, tree: Tree, home: Path) -> None:
    aside = task.site.workbench.artifacts / "ignored" / home.name
    rescued = await rescue_ignored(tree.snapshots, home, task.tree.folder, aside)
    for paths, where in (
        (rescued.placed, f"are now in {task.tree.folder}, and undo leaves them"),
        (rescued.set_aside, f"would have replaced others, so they are in {aside}"),
    ):
        if paths:
            names = head_and_tail(", ".join(paths), 1500)
            task.warn("copy", f"Ignored files that were written in a copy {where}: {names}")


async def move_into_copy(run: Run) -> None:
    """For a task that is to work in one."""
    if run.state.copy:
        await enter(run.task, run.state.copy)
    elif run.state.in_copy:
        run.task.record(e.TaskCopied(copy=await make(run, run.task.id)))
