"""Drives a run through its workflow, records how it ended, and runs the user's notify command."""

import dataclasses
import errno
import logging
from contextlib import suppress
from functools import partial

import anyio
from msgspec.structs import replace

from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain import queue
from flower_ls.domain.errors import Refusal
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import count, one_line
from flower_ls.runtime.changes.worktrees import move_into_copy
from flower_ls.runtime.delivery.branch import commit_to_branch
from flower_ls.runtime.delivery.report import earlier_success, mask_for
from flower_ls.runtime.delivery.summary import remember_task, write_summary
from flower_ls.runtime.task.errors import Postponed, RequestRejected, SessionFailed, StepAbort
from flower_ls.runtime.task.head import accept_head, require_same_head, watch_head
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.task import Task
from flower_ls.runtime.task.user_edits import settle_notes, withdrawals
from flower_ls.runtime.workflow.engine import run_workflow
from flower_ls.runtime.workflow.steps import Workflow, is_amendable
from flower_ls.task_groups import in_background
from flower_ls.workspace.processes import Output
from flower_ls.workspace.sandbox import folder_of
from flower_ls.workspace.worktrees.ignored_files import remove_folder

log = logging.getLogger(__name__)

STOPPED = e.StatusChanged(status="stopped", reason="user", message="You stopped the task. Resume when ready.")
HOST_ENDED = e.StatusChanged(
    status="interrupted", message="The process that ran the task ended. Resume to continue."
)
_COMMIT_LIMIT_S = 100
_HOST_FAULTS = {
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EFBIG,
    errno.EROFS,
    errno.EIO,
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOMEM,
}
"""These would stop any task, so they pause the queue. Others, such as a missing file, fail one task."""


async def drive(run: Run, workflow: Workflow) -> None:
    ending = None
    try:
        with run.scope:
            async with (
                in_background(partial(notify_of_waits, run)),
                in_background(partial(_stop_in_time, run)),
            ):
                await move_into_copy(run)
                await _run_to_the_end(run, workflow)
            ending = _outcome(run.task, workflow)
    except Postponed:
        ending = queue.READY
    except StepAbort as abort:
        status: e.Status = "failed" if isinstance(abort, RequestRejected) else "stopped"
        ending = e.StatusChanged(status=status, reason=abort.reason, message=str(abort))
    except SessionFailed as failure:
        ending = e.StatusChanged(
            status="stopped" if failure.reason == "budget" else "failed",
            reason=failure.reason,
            message=str(failure),
        )
    except Refusal as refusal:
        ending = e.StatusChanged(status="stopped", reason=refusal.code, message=str(refusal))
    except Exception as error:
        log.exception("task %s failed", run.task.id)
        where = f" in the step {run.state.step}" if run.state.step else ""
        problem = f"{type(error).__name__}: {error}".removesuffix(": ").removesuffix(".")
        ending = e.StatusChanged(
            status="failed",
            reason="error",
            message=f"{problem}. The log has the details of this failure{where}.",
        )
        if isinstance(error, OSError) and (error.errno in _HOST_FAULTS or not run.task.tree.folder.is_dir()):
            ending = e.StatusChanged(
                status="stopped", reason="storage", message=f"{error}. Fix this, then resume."
            )
    finally:
        if ending and ending.status in ("stopped", "failed") and not run.task.workspace.is_dir():
            message = f"{run.task.workspace} has been moved or deleted."  # whatever failed, this is why
            ending = e.StatusChanged(status="stopped", reason="storage", message=message)
        with anyio.CancelScope(shield=True):
            await _keep_failed_work(run, ending := ending or run.ending or HOST_ENDED)
            await _end(run.task, run.settings, ending)
            if ending not in (STOPPED, HOST_ENDED) and ending.status != "queued":  # these are no news
                await notify(run)
            with suppress(OSError):  # the next host removes what is left
                await anyio.to_thread.run_sync(remove_folder, folder_of(run.task.store.scratch, run.task.id))
        run.over.set()


async def _run_to_the_end(run: Run, workflow: Workflow) -> None:
    run.task.tree.snapshots.reset_limits()
    await accept_head(run)
    async with in_background(partial(watch_head, run)), in_background(partial(_scan_ahead, run, workflow)):
        seen = None
        # The user may send a message or undo changes while the summary is being written.
        while seen != (run.state.terms, run.state.interventions):
            await run_workflow(run, workflow)
            seen = run.state.terms, run.state.interventions
            ending = _outcome(run.task, workflow)
            await remember_task(run.task, mask_for(run.task, run.settings), ending)
            for job in run.state.unmerged:
                where = f"{', '.join(job.conflicts[:20])}. It is kept in {job.copy and job.copy.path}."
                run.task.warn("unmerged", f"The work of {job.started.job_id} was not merged into {where}")
            await commit_to_branch(run, ending)
            await write_summary(run.task, run.settings, ending)
            await require_same_head(run)


async def _scan_ahead(run: Run, workflow: Workflow) -> None:
    """Does the slow part of a workspace's first snapshot while the models clarify and set the goal."""
    if run.state.options.clarify_only or not any(
        step.stage and step.stage.is_judged for step in workflow.steps
    ):
        return
    await run.task.until(lambda state: state.cost_usd)  # it must not delay the first request
    async with (tree := run.task.tree).lock:
        if run.state.first_tree is None:
            with suppress(Refusal):  # the snapshot that the task needs reports it
                await tree.take(None)


async def _keep_failed_work(run: Run, ending: e.StatusChanged) -> None:
    """Commits the work of a queued task that will not go on. Nothing here may prevent its ending."""
    if ending.status == "done" or ending.reason == "git" or queue.is_pending(ending):
        return
    with anyio.move_on_after(_COMMIT_LIMIT_S):
        try:
            await commit_to_branch(run, ending)
        except (OSError, Refusal) as error:
            with suppress(Refusal):
                run.task.warn("commit", f"The unfinished work is only in the task's copy. {error}")
        except Exception:
            log.exception("the work of task %s was not committed", run.task.id)


async def _stop_in_time(run: Run) -> None:
    """Enforces the time limit, which counts from the start of the run and may change at any time."""
    task, began = run.task, run.task.clock.now()

    async def cancel_on_change() -> None:
        await task.until(lambda state: state.options.max_time_s != limit_s)
        waiting.cancel()

    while True:
        await task.until(lambda state: state.options.max_time_s)
        limit_s = task.state.options.max_time_s or 0
        with anyio.CancelScope() as waiting:
            async with in_background(cancel_on_change):
                await task.clock.sleep(max(0, limit_s - int((task.clock.now() - began).total_seconds())))
        if task.state.options.max_time_s == limit_s and not waiting.cancel_called:
            break
    message = f"The task has run for its limit of {limit_s:g} s. Resume to restart the time limit."
    run.ending = e.StatusChanged(status="stopped", reason="max_time", message=message)
    run.scope.cancel()


async def recover(task: Task) -> None:
    """Marks a task as interrupted when the journal shows it as active but no host runs it."""
    task.notes.restore(task.state)
    await _end(task, None, HOST_ENDED)


async def _end(task: Task, settings: Settings | None, ending: e.StatusChanged) -> None:
    if ending.status != "done":  # a task that is done has its report, and must not wait for a further message
        ending = replace(ending, message=f"{ending.message or ''} {earlier_success(task)}".strip())
        await write_summary(task, settings, ending)

    def record() -> None:
        settle_notes(task)
        task.record(
            *(
                withdrawals(task)
                if ending.status == "done"
                else withdrawals(task, "permission", "head_moved")
            ),
            ending,
        )

    if ending.reason == "storage":
        task.store.database.spend_reserve()
    try:
        record()
    except Refusal:
        task.store.database.spend_reserve()
        try:
            record()
        except Refusal:
            log.exception("the end of task %s could not be recorded", task.id)
            task.state = replace(task.state, status=ending)  # the next host will find it interrupted


def _outcome(task: Task, workflow: Workflow) -> e.StatusChanged:
    state, verdict = task.state, task.state.verdict
    done = partial(e.StatusChanged, status="done", is_final=not is_amendable(workflow))
    if state.options.clarify_only:
        return e.StatusChanged(
            status="stopped", reason="clarify_only", message="The brief is written. Resume to continue."
        )
    if verdict is None or not state.options.goal:
        why = (
            "No step was judged."
            if state.options.goal and state.goal
            else "There was no goal, so nothing was judged."
        )
        if state.options.edit_of and state.evidence:
            failed = [run.id for run in state.evidence.evidence.runs if run.failure]
            why = (
                f"These checks now fail: {', '.join(failed)}." if failed else "The task's checks still pass."
            )
            why += " No judge has seen this edit."
        return done(reason="unjudged", message=f"Finished. {why}")
    has_passed = state.step_state(state.judged_step or "").phase == "passed"
    if not has_passed or verdict.stale:  # in a workflow that continues past a failed step
        message = (
            f"The workflow has ended, but {state.judged_step} did not pass. Resume to give it more rounds."
        )
        return e.StatusChanged(status="stopped", reason="rounds", message=message)
    reason = "achieved" if verdict.state == "achieved" else "accepted"
    return done(reason=reason, message=done_message(state))


def done_message(state: TaskState) -> str:
    verdict = state.verdict
    assert verdict is not None
    review = f"Done, {count(len(verdict.findings), 'thing')} to review. " if verdict.findings else ""
    if verdict.state == "achieved":
        passed = f"{count(len(verdict.checks), 'check')} passed in round {verdict.round}."
        return f"{review or 'Achieved: '}{passed}{' Proof was off.' * (not state.options.proof)}"
    left = [f"{result.id} {result.text}" for result in verdict.checks if result.id in state.by_hand]
    return (
        f"{review or 'Done. '}{count(len(left), 'check')} need{'s' * (len(left) == 1)} you: {'; '.join(left)}"
    )


_LIMIT_S = 10
_QUIET_S = 900
"""After notifying of a wait for the service, further such notifications are suppressed this long."""


async def notify(run: Run) -> None:
    """Runs the notify command. Text is passed in environment variables to prevent shell injection."""
    if (command := run.settings.notify) is None:
        return
    state, output = run.state, Output()
    asked = state.open_questions[0] if state.status.reason == "question" and state.open_questions else None
    text = ("Approve the goal?" if asked.proposal else asked.text) if asked else state.status.message or ""
    variables = {
        "FLOWER_TASK": run.task.id,
        "FLOWER_TITLE": state.title,
        "FLOWER_STATUS": state.status.status,
        "FLOWER_REASON": state.status.reason or "",
        "FLOWER_MESSAGE": one_line(text, 1000),
    }
    try:
        shell = dataclasses.replace(run.shell, sandbox=None)  # it is the user's own command
        shell = shell.having(**{name: value.replace("\0", "") for name, value in variables.items()})
        if (ended := await shell.run(command, output, _LIMIT_S)).code != 0:
            how = "timed out" if ended.timed_out else f"exited with {ended.code}"
            run.task.warn("notify", f"The notify command {how}: {one_line(str(output), 300)}")
    except (OSError, Refusal):  # the disk is full, which the task has already reported
        return


async def notify_of_waits(run: Run) -> None:
    told, quiet_until = run.state.status, 0.0
    while True:
        await run.task.until(lambda state: state.status is not told and state.status.status == "waiting")  # noqa: B023
        told = run.state.status
        if told.reason == "slot":
            continue
        if told.reason == "question" or anyio.current_time() >= quiet_until:
            quiet_until = quiet_until if told.reason == "question" else anyio.current_time() + _QUIET_S
            await notify(run)
