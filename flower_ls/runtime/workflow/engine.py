"""The workflow engine: repeatedly runs the first step that the journal shows as unfinished."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import anyio
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import count
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.messages import is_outdated
from flower_ls.runtime.task.errors import Outdated, Postponed, StepAbort
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.user_edits import adopt_edits
from flower_ls.runtime.workflow.single_job import run_as_single_job
from flower_ls.runtime.workflow.steps import (
    Context,
    Reject,
    Step,
    Workflow,
    resolved,
    result_of_step,
    ruling_of,
    stray_cancellation_as_error,
)
from flower_ls.runtime.workflow.tool_actions import run_agent
from flower_ls.store.transcripts import Transcript
from flower_ls.task_groups import in_background


async def run_workflow(run: Run, workflow: Workflow) -> None:
    """Returns when every step has ended. Raises StepAbort if a step stops the task."""
    ctx = Context(run, workflow)
    try:
        with stray_cancellation_as_error():
            if run.after.reason == "rounds":
                _grant_more_attempts(ctx, workflow)
            while step := await _first_due(ctx, workflow):
                if run.only_prepares and (step.stage is None or step.stage.is_judged):
                    raise Postponed
                with suppress(Outdated):
                    await _advance(ctx, workflow, step)
                if run.state.verdict and not step.stage:
                    await run.task.snapshot()  # its functions may have changed what was judged
                await anyio.lowlevel.checkpoint()  # lets a stop through even if a gate never awaits
    except SystemExit as exit_:  # it would end the host, and every other task with it
        raise StepAbort(f"The workflow called exit({exit_.code!r}). Raise StepAbort instead.") from None
    if run.only_prepares:  # every step was a preparation, and the commit needs the final copy
        raise Postponed


def _grant_more_attempts(ctx: Context, workflow: Workflow) -> None:
    """Resuming a task that ran out of attempts grants more: up to a raised limit, or a full new set."""
    for step in workflow.steps:
        state = ctx.run.state.step_state(step.name)
        if state.phase == "failed" and (step.on_fail == "stop" or _is_judged(step)):
            ctx.run.task.record(e.StepReopened(step=step.name, fresh=state.rejections > _retries(ctx, step)))


async def _first_due(ctx: Context, workflow: Workflow) -> Step | None:
    task = ctx.run.task
    adopt_edits(task)
    for index, step in enumerate(workflow.steps):
        state, later = task.state.step_state(step.name), workflow.steps[index + 1 :]
        outdated = _is_outdated(ctx, step, later)
        stops = state.phase == "failed" and step.on_fail == "stop"
        if state.phase in ("passed", "failed") and not outdated and not stops:
            continue
        if not await _is_wanted(ctx, step, later):
            if state.phase == "new":
                task.record(e.StepEnded(step=step.name, outcome="skipped"))
            continue
        if outdated:
            task.record(e.StepReopened(step=step.name, fresh=True))
        elif stops:
            tries = count(state.attempt, "round")
            raise StepAbort(
                f"The {step.name} step did not pass in {tries}. Resume for more rounds.", reason="rounds"
            )
        return step
    return None


def _is_outdated(ctx: Context, step: Step, later: Sequence[Step]) -> bool:
    task = ctx.run.state
    state = task.step_state(step.name)
    if (
        state.phase in ("passed", "failed")
        and step.amendable
        and (is_outdated(task, task.lead_key(step.name), step.spec) if step.spec else state.said != task.said)
    ):
        return True
    if state.phase != "passed":
        return False
    # The verdict must be current at the end. Before that, later steps may change files or be judged.
    phases = [(each, task.step_state(each.name).phase) for each in later]
    is_final = all(
        phase == "skipped" or (phase in ("passed", "failed") and not _is_judged(each))
        for each, phase in phases
    )
    if _is_judged(step) and is_final and not task.verdict_holds:
        return True
    return step.holds is not None and not step.holds(ctx)


async def _is_wanted(ctx: Context, step: Step, later: Sequence[Step]) -> bool:
    state = ctx.run.state
    if step.stage and not step.stage.is_wanted(ctx):
        return False
    if step.when is None or state.step_state(step.name).attempt:
        return True
    return not any(state.step_state(each.name).attempt for each in later) and bool(
        await resolved(step.when(ctx))
    )


def _is_judged(step: Step) -> bool:
    return step.stage is not None and step.stage.is_judged


def _sets_goal(step: Step) -> bool:
    return step.stage is not None and step.stage.sets_goal


def _allows_single_job(workflow: Workflow, step: Step) -> bool:
    """A step that resumes this one needs its coordinator's session."""
    is_resumed = any(each.resume_from == step.name for each in workflow.steps)
    return step.stage is not None and step.stage.allows_single_job and not is_resumed


async def _advance(ctx: Context, workflow: Workflow, step: Step) -> None:
    """Runs one attempt of `step` and its gate."""
    run, name = ctx.run, step.name
    if step.before:
        await resolved(step.before(ctx))
    state = run.state.step_state(name)
    if state.phase != "working":
        told = (state.message or "") if state.phase == "reopened" else state.message
        started = e.AttemptStarted(
            step=name,
            attempt=state.attempt + 1,
            message=told,
            is_work=_is_judged(step),
            # The goal's gate has only one other reason to reject: the user has edited the goal.
            is_repair=_sets_goal(step) and state.phase == "rejected" and not run.state.goal_edited,
        )
        run.task.record(started)
        state = run.state.steps[name]

    def assignment() -> str:
        return step.prompt if isinstance(step.prompt, str) else step.prompt(ctx)

    text = None
    if step.spec:
        lineage = Lineage(run=run, spec=step.spec, key=state.session_key, step=name)
        _join(lineage, step)
        work = run_as_single_job if _allows_single_job(workflow, step) else run_agent
        async with _keeping_goal_current(ctx, workflow, step) as ready:
            await work(lineage, assignment, state.attempt, state.message, ready)
    elif step.action:
        async with run.writing():
            text = await resolved(step.action(ctx))
        if not isinstance(text := "" if text is None else text, str):
            raise StepAbort(f"The action of {name} must return text or None, not {type(text).__name__}.")
    if await _first_due(ctx, workflow) is not step:
        return  # a message has reopened an earlier step, which comes before this gate
    result = result_of_step(step, run.state, text)
    assert result is not None
    ruling = await ruling_of(step, result, ctx)
    if ruling is True:
        run.task.record(e.StepEnded(step=name, outcome="passed", text=text))
        return
    if isinstance(ruling, Reject):
        rejection = e.AttemptRejected(step=name, feedback=ruling.feedback, free=ruling.free)
    else:
        rejection = e.AttemptRejected(
            step=name, feedback=await resolved(step.on_reject(result, ctx)) if step.on_reject else None
        )
    last = not rejection.free and state.rejections >= _retries(ctx, step)
    run.task.record(rejection, *([e.StepEnded(step=name, outcome="failed", text=text)] if last else []))


@asynccontextmanager
async def _keeping_goal_current(
    ctx: Context, workflow: Workflow, step: Step
) -> AsyncIterator[Callable[[], Awaitable[bool]]]:
    """Reopens the goal step as soon as a message arrives, while the workers of a judged step go on.

    Yields a function that waits for the new goal, and says whether it had to.
    """
    task = ctx.run.task
    earlier = workflow.steps[: workflow.steps.index(step)] if _is_judged(step) else ()
    setter = next(filter(_sets_goal, reversed(earlier)), None)

    def is_due(state: TaskState) -> bool:
        if not (setter and setter.stage and setter.stage.is_wanted(ctx)):
            return False
        phase = state.step_state(setter.name).phase
        return phase in ("reopened", "working", "rejected") or _is_outdated(ctx, setter, [step])

    async def update() -> None:
        while setter:
            await task.until(is_due)
            if await _first_due(ctx, workflow) is not setter:
                raise Outdated  # an even earlier step has been reopened
            with suppress(Outdated):
                await _advance(ctx, workflow, setter)

    async def ready() -> bool:
        was_due = is_due(task.state)
        await task.until(lambda state: not is_due(state))
        return was_due

    async with in_background(update):
        yield ready


def _retries(ctx: Context, step: Step) -> int:
    return step.retries if isinstance(step.retries, int) else step.retries(ctx)


def _join(lineage: Lineage, step: Step) -> None:
    """Continues or forks an earlier session, unless the step starts fresh or already has a session."""
    task = lineage.task
    source_task, source_step = (
        (task.id, step.resume_from) if step.resume_from else (task.state.options.fork_of, "once")
    )
    if source_task is None or lineage.key in task.state.sessions:
        return
    sessions = task.store.journal.of_kind(source_task, e.SessionStarted)
    own = [each for each in sessions if each.key.startswith(f"{source_step}#")]
    if not own:
        raise StepAbort(f"The step {step.name} cannot resume from {source_step}, which has no session.")
    started, source = replace(lineage.new_session(), joined=True), own[-1].session_id
    if step.fork or source_task != task.id:
        entries = Transcript(task.store.database, source_task, source).read()
        copied = [
            {**each, "sessionId": started.session_id} if "sessionId" in each else each for each in entries
        ]
        task.transcript(started.session_id).append(copied)
    else:
        started = replace(started, session_id=source)
    task.record(started)
