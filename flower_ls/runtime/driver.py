"""Takes a run through its workflow, and records truthfully how it ended, whatever ended it."""

import logging
from functools import partial

import anyio
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import count
from flower_ls.runtime.endings import RequestRejected, SessionFailed, StepAbort
from flower_ls.runtime.engine import run_workflow
from flower_ls.runtime.files.copies import move_into_copy
from flower_ls.runtime.notify import notify, notify_of_waits
from flower_ls.runtime.revisions import settle_notes, withdrawals
from flower_ls.runtime.run import Run
from flower_ls.runtime.summary import summarise
from flower_ls.runtime.task import Task
from flower_ls.runtime.workflow import Workflow
from flower_ls.task_groups import meanwhile

log = logging.getLogger(__name__)

STOPPED = e.StatusChanged(status="stopped", reason="user", message="You stopped the task. Resume to go on.")
HOST_ENDED = e.StatusChanged(
    status="interrupted", message="The process that ran the task ended. Resume to go on."
)


async def drive(run: Run, workflow: Workflow) -> None:
    ending = None
    try:
        with run.scope:
            async with meanwhile(partial(notify_of_waits, run)), meanwhile(partial(_stop_in_time, run)):
                await move_into_copy(run)
                seen = None
                # The user may speak, or undo, while the summary is being written.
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
    except OSError as error:
        log.exception("task %s met a failing system call", run.task.id)
        ending = e.StatusChanged(
            status="stopped", reason="storage", message=f"{error}. Mend that, then resume."
        )
    except Exception as error:
        log.exception("task %s failed", run.task.id)
        problem = f"{type(error).__name__}: {error}. The server's log has the details."
        ending = e.StatusChanged(status="failed", reason="error", message=problem)
    finally:
        _end(run.task, ending or run.ending or HOST_ENDED)
        with anyio.CancelScope(shield=True):
            if run.state.status not in (STOPPED, HOST_ENDED):  # the user has caused those
                await notify(run)
        run.over.set()


async def _stop_in_time(run: Run) -> None:
    await run.task.until(lambda state: state.options.max_time_s)
    limit_s = run.state.options.max_time_s or 0
    await run.task.clock.sleep(limit_s)
    message = f"The task has run for its limit of {limit_s:g} s. Resume to give it as long again."
    run.ending = e.StatusChanged(status="stopped", reason="max_time", message=message)
    run.scope.cancel()


def recover(task: Task) -> None:
    """Marks a task that the journal shows as active, although no host runs it."""
    task.notes.restore(task.state)
    _end(task, HOST_ENDED)


def _end(task: Task, ending: e.StatusChanged) -> None:
    def record() -> None:
        settle_notes(task)
        task.record(
            *(withdrawals(task) if ending.status == "done" else withdrawals(task, "permission")), ending
        )

    if ending.reason == "storage":
        task.site.database.spend_reserve()
    try:
        record()
    except Refusal:
        task.site.database.spend_reserve()
        try:
            record()
        except Refusal:
            log.exception("the end of task %s could not be recorded", task.id)
            task.state = replace(task.state, status=ending)  # the next host will find it interrupted


def _outcome(state: TaskState) -> e.StatusChanged:
    verdict = state.verdict
    if state.options.clarify_only:
        return e.StatusChanged(
            status="stopped", reason="clarify_only", message="The brief is written. Resume to go on."
        )
    if verdict is None or not state.options.goal:
        why = (
            "No step was judged."
            if state.options.goal and state.goal
            else "There was no goal, so nothing was judged."
        )
        return e.StatusChanged(status="done", reason="unjudged", message=f"Finished. {why}")
    has_passed = state.step_state(state.judged_step or "").phase == "passed"
    if not has_passed or verdict.stale:  # in a workflow that goes on past a failed step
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
