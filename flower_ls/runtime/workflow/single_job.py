"""Gives a goal that is marked as a single job to one worker, until the work needs a coordinator."""

from collections.abc import Awaitable, Callable

from flower_ls.domain import entries as e
from flower_ls.domain.state import Job
from flower_ls.prompts import message
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.messages import is_outdated
from flower_ls.runtime.workflow.tool_actions import Batch, run_agent

FAILED_ROUNDS = 2
"""After this many, a coordinator takes over."""
_REPORTS = 3


async def run_as_single_job(
    coordinator: Lineage,
    assignment: Callable[[], str],
    round_: int,
    told: str | None,
    ready: Callable[[], Awaitable[bool]],
) -> None:
    """Does a round in place of `run_agent`. Each further job continues the worker of the first."""
    task, key, so_far = coordinator.task, coordinator.key, ""
    while key not in task.state.sessions:
        await ready()
        jobs = task.state.single_jobs(key)
        last = next((job for job in reversed(jobs) if job.ended), None)
        is_this_rounds = last is not None and last.started.round == round_
        if all(job.ended for job in jobs):  # an interrupted job is finished first
            if _needs_coordinator(coordinator, last):
                break
            if last and is_this_rounds and not is_outdated(task.state, last.started.key, coordinator.spec):
                return
        news = (None if is_this_rounds else told) or message("again", submits=None)
        await _job(coordinator, last, message("single_job", text=news if last else assignment()))

    if jobs := task.state.single_jobs(key):
        intents = [_intent(job.started.call_id, "") for job in jobs[-_REPORTS:]]
        ended = Batch(coordinator, intents)
        reports = [await ended.run(intent) for intent in intents]
        so_far = message("escalation", job=jobs[-1].started.job_id, reports=reports, told=told)

    def with_so_far() -> str:
        return assignment() if coordinator.state.predecessor else f"{assignment()}\n\n{so_far}".rstrip()

    await run_agent(coordinator, with_so_far, round_, told, ready)


def _needs_coordinator(coordinator: Lineage, last: Job | None) -> bool:
    """With several kinds of worker, it has one to choose."""
    task, state = coordinator.task, coordinator.task.state
    if not (state.is_single_job and state.options.goal) or len(coordinator.spec.workers) > 1:
        return True
    if last is None or last.ended is None:
        return False
    return (
        state.step_state(coordinator.step).rejections >= FAILED_ROUNDS
        or last.ended.report is None
        or bool(last.conflicts)
        or any(each.code == "repeating" for each in task.entries(e.Warned, last.seq))
    )


async def _job(coordinator: Lineage, last: Job | None, instructions: str) -> None:
    """Runs the job after `last`. Its id follows from that one's, so a resume finds it."""
    state, earlier = coordinator.task.state, last.started.job_id if last else None
    text = (state.goal and state.goal.statement) or state.title
    intent = _intent(f"{coordinator.key}:after:{earlier}", text, earlier)
    await Batch(coordinator, [intent], single_job=instructions).run(intent)


def _intent(call_id: str, text: str, continues: str | None = None) -> e.Intent:
    return e.Intent(call_id=call_id, tool="delegate", input={"job": text, "continue": continues})
