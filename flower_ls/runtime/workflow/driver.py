"""Drives a run through its workflow, records how it ended, and runs the user's notify command."""

import logging
from functools import partial

import anyio
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import count, one_line
from flower_ls.runtime.changes.worktrees import move_into_copy
from flower_ls.runtime.task.errors import RequestRejected, SessionFailed, StepAbort
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.task import Task
from flower_ls.runtime.task.user_edits import settle_notes, withdrawals
from flower_ls.runtime.workflow.engine import run_workflow
from flower_ls.runtime.workflow.steps import Workflow
from flower_ls.runtime.workflow.summary import summarise
from flower_ls.task_groups import in_background
from flower_ls.workspace.processes import Output

log = logging.getLogger(__name__)

STOPPED = e.StatusChanged(status="stopped", reason="user", message="You stopped the task. Resume when ready.")
HOST_ENDED = e.StatusChanged(
    status="interrupted", message="The process that ran the task ended. Resume to continue."
)


async def drive(run: Run, workflow: Workflow) -> None:
    ending = None
    try:
        with run.scope:
            async with (
                in_background(partial(notify_of_waits, run)),
                in_background(partial(_stop_in_time, run)),
            ):
                await move_into_copy(run)
                seen = None
                # The user may send a message or undo changes while the summary is being written.
                while seen != (run.state.terms, run.state.interventions):
                    await run_workflow(run, workflow)
                    seen = run.state.terms, run.state.interventions
                    await summarise(run.task)
            for job in run.state.unmerged:
                where = f"{', '.join(job.conflicts[:20])}. It is kept in {job.copy and job.copy.path}."
                run.task.warn("unmerged", f"The work of {job.started.job_id} was not merged into {where}")
            ending = _outcome(run.state)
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
        problem = f"{type(error).__name__}: {error}".removesuffix(": ")
        ending = e.StatusChanged(
            status="failed",
            reason="error",
            message=f"{problem}. The log has the details of this failure{where}.",
        )
        if isinstance(error, OSError) and not isinstance(error, ConnectionError | TimeoutError):
            ending = e.StatusChanged(
                status="stopped", reason="storage", message=f"{error}. Fix this, then resume."
            )
    finally:
        _end(run.task, ending or run.ending or HOST_ENDED)
        with anyio.CancelScope(shield=True):
            if run.state.status not in (STOPPED, HOST_ENDED):  # the user caused these
                await notify(run)
        run.over.set()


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


def recover(task: Task) -> None:
    """Marks a task as interrupted when the journal shows it as active but no host runs it."""
    task.notes.restore(task.state)
    _end(task, HOST_ENDED)


def _end(task: Task, ending: e.StatusChanged) -> None:
    def record() -> None:
        settle_notes(task)
        task.record(
            *(withdrawals(task) if ending.status == "done" else withdrawals(task, "permission")), ending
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


def _outcome(state: TaskState) -> e.StatusChanged:
    verdict = state.verdict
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
        return e.StatusChanged(status="done", reason="unjudged", message=f"Finished. {why}")
    has_passed = state.step_state(state.judged_step or "").phase == "passed"
    if not has_passed or verdict.stale:  # in a workflow that continues past a failed step
        message = (
            f"The workflow has ended, but {state.judged_step} did not pass. Resume to give it more rounds."
        )
        return e.StatusChanged(status="stopped", reason="rounds", message=message)
    if verdict.state == "achieved":
        message = f"Achieved: {count(len(verdict.checks), 'check')} passed in round {verdict.round}."
        return e.StatusChanged(status="done", reason="achieved", message=message)
    left = "; ".join(f"{result.id} {result.text}" for result in verdict.checks if result.id in state.by_hand)
    return e.StatusChanged(
        status="done", reason="accepted", message=f"Accepted, not achieved. Check by hand: {left}"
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
        shell = run.shell.having(**{name: value.replace("\0", "") for name, value in variables.items()})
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
        if told.reason == "question" or anyio.current_time() >= quiet_until:
            quiet_until = quiet_until if told.reason == "question" else anyio.current_time() + _QUIET_S
            await notify(run)
