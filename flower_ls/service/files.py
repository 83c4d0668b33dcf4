"""Shows what a task has changed, reverts it, or applies it."""

from flower_ls.protocol import messages as m
from flower_ls.runtime.changes import undo
from flower_ls.service.call import Call, operation
from flower_ls.service.goals import verify_task


@operation("flower/changes")
async def changes(call: Call, params: m.ChangesParams) -> m.ChangesResult:
    task = await call.task(params)
    snapshots, (before, after, files) = task.tree.snapshots, await undo.changes(task, params.paths)
    return m.ChangesResult(
        files=tuple(m.ChangedFile(path=path, change=change) for path, change in files),
        before=before,
        after=after,
        not_covered=snapshots.not_covered,
        patch=await snapshots.patch(before, after) if params.patch else None,
    )


@operation("flower/file")
async def file(call: Call, params: m.FileParams) -> m.FileResult:
    tree = (await call.task(params)).tree
    return m.FileResult(content=await tree.snapshots.read(params.snapshot, tree.relative(params.path)))


@operation("flower/revert")
async def revert(call: Call, params: m.RevertParams) -> m.RevertResult:
    task = await call.task(params)
    done = await undo.revert(task, params.paths, params.to_round, redo=params.redo, dry_run=params.dry_run)
    return m.RevertResult(reverted=done.files, conflicts=done.conflicts)


@operation("flower/apply")
async def apply(call: Call, params: m.ApplyParams) -> m.ApplyResult:
    task = await call.task(params)
    call.settings()  # fail on a bad setting now, before any file changes
    files, conflicts = await call.supervisor.apply(task, update=params.update)
    is_verified = task.state.applied and task.state.approved_goal is not None
    checks = await verify_task(call, task, m.VerifyParams()) if is_verified else ()
    return m.ApplyResult(applied=files, conflicts=conflicts, checks=checks)
