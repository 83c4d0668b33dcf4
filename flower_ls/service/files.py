"""Shows what a task has changed, reverts it, or applies it."""

from functools import partial
from pathlib import Path

from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.text import count
from flower_ls.protocol import messages as m
from flower_ls.runtime.changes import undo
from flower_ls.runtime.changes.uncommitted import uncommitted
from flower_ls.runtime.delivery.commit import repository_of
from flower_ls.runtime.scheduling import queue_membership
from flower_ls.runtime.task import requests
from flower_ls.runtime.task.diagnostics import Error
from flower_ls.runtime.task.task import LOST, Task
from flower_ls.service.call import Call, operation
from flower_ls.service.goals import verify_task
from flower_ls.workspace.snapshots.paths import choosing, path_as_bytes


@operation("flower/changes")
async def changes(call: Call, params: m.ChangesParams) -> m.ChangesResult:
    task = await call.task(params)
    snapshots = task.tree.snapshots
    parts = (params.round, params.follow_up, params.uncommitted or None, params.between)
    if sum(part is not None for part in parts) > 1:
        raise InvalidInput("Give only one of `round`, `followUp`, `uncommitted` and `between`.")
    if params.between:
        return await _between(task, params, *params.between)
    if params.uncommitted:
        return await _uncommitted(call, task, params)
    seqs = None if params.round is None else requests.seqs_of_round(task, params.round)
    seqs = seqs if params.follow_up is None else requests.seqs_of_follow_up(task, params.follow_up)
    own = await undo.changes(task, params.paths, seqs)
    warnings = [
        f"{text}: {undo.names(paths)}"
        for paths, text in (
            (own.uncertain, "Omitted, because these changes may be yours. To see such a file, name it"),
            (
                own.exposed,
                "Omitted, because these files were ignored and may hold secrets. Git no longer ignores them",
            ),
        )
        if paths
    ]
    if params.paths is None and seqs is None and (ignored := await undo.count_ignored(task, own)):
        warnings.append(f"The task has also changed {count(ignored, 'ignored file')}, which undo lists.")
    warnings += _about_quick_edits(task) if seqs is None else ()
    return m.ChangesResult(
        files=tuple(m.ChangedFile(path=path, change=change) for path, change in own.files),
        before=own.before,
        after=own.after,
        not_covered=snapshots.not_covered,
        patch=await snapshots.patch(own.before, own.after) if params.patch else None,
        uncertain=own.uncertain,
        warnings=(*warnings, *([LOST] if own.is_partial else [])),
    )


def _about_quick_edits(task: Task) -> list[str]:
    ids = [each.id for each in requests.quick_edits(task) if each.state.snapshot]
    advice = "Use `diff` or `undo` with `--task ID` for each"
    return [f"The task's quick edits count as your changes here. {advice}: {undo.names(ids)}"] if ids else []


async def _between(task: Task, params: m.ChangesParams, before: str, after: str) -> m.ChangesResult:
    snapshots, paths = task.tree.snapshots, undo.relative(task, params.paths)
    chosen = choosing(paths)
    for each in (before, after):  # `changes` would put the oldest snapshot in place of an unknown one
        await snapshots.work(partial(snapshots.store.snapshot, each))
    differing = await snapshots.changes(before, after)
    return m.ChangesResult(
        files=tuple(m.ChangedFile(path=p, change=c) for p, c in differing if chosen(path_as_bytes(p))),
        before=before,
        after=after,
        not_covered=snapshots.not_covered,
        patch=await snapshots.patch(before, after, paths) if params.patch else None,
    )


async def _uncommitted(call: Call, task: Task, params: m.ChangesParams) -> m.ChangesResult:
    snapshots, paths = task.tree.snapshots, undo.relative(task, params.paths)
    own = await uncommitted(task, await repository_of(task, call.settings()))
    before = own.before
    if paths is not None:
        chosen = choosing(paths)
        others = (
            path for path, _ in await snapshots.changes(before, own.after) if not chosen(path_as_bytes(path))
        )
        before = await snapshots.with_files_of(before, own.after, others)
    overlap = [f"These overlap changes of yours, which are shown too: {undo.names(own.overlaps)}"]
    return m.ChangesResult(
        files=tuple(m.ChangedFile(path=p, change=c) for p, c in await snapshots.changes(before, own.after)),
        before=before,
        after=own.after,
        not_covered=snapshots.not_covered,
        patch=await snapshots.patch(before, own.after) if params.patch else None,
        warnings=(*own.warnings, *(overlap if own.overlaps else ())),
    )


@operation("flower/file")
async def file(call: Call, params: m.FileParams) -> m.FileResult:
    tree = (await call.task(params)).tree
    return m.FileResult(content=await tree.snapshots.read(params.snapshot, tree.relative(params.path)))


@operation("flower/revert")
async def revert(call: Call, params: m.RevertParams) -> m.RevertResult:
    task = await call.task(params)
    done = await undo.revert(task, params.paths, params.to_round, redo=params.redo, dry_run=params.dry_run)
    return m.RevertResult(
        reverted=done.files,
        conflicts=done.conflicts,
        uncertain=done.uncertain,
        committed=done.committed,
        warnings=(*done.warnings, *(() if params.redo else _about_quick_edits(task))),
    )


@operation("flower/apply")
async def apply(call: Call, params: m.ApplyParams) -> m.ApplyResult:
    task = await call.task(params)
    settings = call.settings()  # fail on a bad setting now, before any file changes
    seq = task.seq
    if task.state.queued and not params.update:
        files, conflicts = await queue_membership.apply(call.service.queue, task, settings)
    else:
        files, conflicts = await call.supervisor.apply(task, update=params.update)
    warnings = tuple(task.warnings_after(seq))
    is_verified = task.state.applied and task.state.approved_goal is not None
    checks = await verify_task(call, task, m.VerifyParams()) if is_verified else ()
    return m.ApplyResult(applied=files, conflicts=conflicts, checks=checks, warnings=warnings)


@operation("flower/diagnostics")
async def diagnostics(call: Call, params: m.DiagnosticsParams) -> m.Empty:
    for each in params.files:
        if "\0" in each.path:
            raise InvalidInput(f"The `path` {each.path!r} is not a file's.")
        errors = [Error(error.line, error.message, error.source) for error in each.errors]
        call.supervisor.report_errors(call.subscriptions, Path(each.path), errors)
    return m.Empty()
