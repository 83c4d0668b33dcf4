"""The default flow: clarify, set a goal, then work until a judge finds it achieved."""

from collections.abc import Mapping
from dataclasses import replace

from flower_ls.prompts import message
from flower_ls.runtime.flow import legacy_import
from flower_ls.runtime.flow.approval import pin_goal, run_before_the_work, settle_goal, write_brief
from flower_ls.runtime.flow.judging import judge_work
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.task.errors import StepAbort
from flower_ls.runtime.task.predecessor import predecessor_of
from flower_ls.runtime.workflow import roles
from flower_ls.runtime.workflow.steps import (
    Context,
    Reject,
    Stage,
    Step,
    StepResult,
    Workflow,
    resolved,
    ruling_of,
)


def starter_flow(*, workers: Mapping[str, AgentSpec] | None = None) -> Workflow:
    """The default task. `workers` are the kinds that its coordinator can delegate to."""
    work = Step(
        "work",
        roles.coordinator(workers=workers),
        lambda ctx: message("work", goal=ctx.run.state.goal, baseline=ctx.run.state.baseline),
    )
    return Workflow([clarify_step(), goal_step(), with_goal(work, single_job=True)], name="default")


def clarify_step(*, name: str = "clarify", spec: AgentSpec | None = None, instructions: str = "") -> Step:
    """Asks clarifying questions and writes brief.md. `spec` must come from `clarify()`."""
    spec = spec or roles.clarify()
    return Step(
        name,
        replace(spec, instructions=spec.instructions + instructions),
        lambda ctx: message("clarify", request=ctx.prompt, options=ctx.options) + _missing_work(ctx),
        gate=write_brief,
        reduce=lambda _result, ctx: ctx.brief,
        stage=Stage(lambda ctx: ctx.options.goal_markdown is None and not ctx.run.state.inherited),
    )


def goal_step(*, name: str = "goal", instructions: str = "") -> Step:
    """Writes goal.md, gets it approved, and runs its commands once before the work."""

    def is_wanted(ctx: Context) -> bool:
        is_given = ctx.options.goal_markdown is not None or legacy_import.applies(ctx)
        return ctx.options.goal and not is_given and not ctx.options.clarify_only

    def assignment(ctx: Context) -> str:
        request = None if ctx.brief else ctx.prompt
        timeout_s = ctx.run.settings.check_timeout_s
        return message("set_goal", timeout_s=timeout_s, request=request) + _missing_work(ctx)

    return Step(
        name,
        roles.goal_setter(instructions),
        assignment,
        stage=Stage(is_wanted, sets_goal=True),
        gate=settle_goal,
        reduce=lambda _result, ctx: ctx.goal,
        amendable=True,
    )


def _missing_work(ctx: Context) -> str:
    """For a queued task that is prepared before its predecessor is done."""
    copy, earlier = ctx.run.state.copy, predecessor_of(ctx.run.task)
    if not (copy and copy.is_provisional and earlier):
        return ""
    return "\n\n" + message("predecessor", request=earlier.state.brief or earlier.state.prompt)


def with_goal(
    step: Step,
    *,
    rounds: int | None = None,
    spec: AgentSpec | None = None,
    instructions: str = "",
    can_run: bool = True,
    single_job: bool = False,
) -> Step:
    """Repeats `step` until a judge finds the goal achieved. The step's own gate runs first.

    `rounds` is the total (default: the task's option). Give either `judge()`'s arguments or its `spec`.
    With `single_job`, a goal that is marked as one goes straight to the worker of the step's coordinator.
    """
    if step.retries or (rounds is not None and rounds < 1):
        raise ValueError(f"Give {step.name} no `retries`, and `rounds` of 1 or more (including the first).")
    if spec and (instructions or not can_run):
        raise ValueError("With a `spec`, give `instructions` and `can_run` to judge().")
    if single_job and not (step.spec and step.spec.workers):
        raise ValueError(f"`single_job` needs a coordinator, and {step.name} has no workers.")
    judge = spec or roles.judge(instructions=instructions, can_run=can_run)

    async def before(ctx: Context) -> None:
        await pin_goal(ctx)
        await legacy_import.approve_inherited(ctx)
        if ctx.options.goal and ctx.goal is None:
            raise StepAbort(f"The step {step.name} has no goal to judge against. Put goal_step() before it.")
        if ctx.run.state.approved_goal and ctx.run.state.baseline is None:  # the copy has been replaced
            await run_before_the_work(ctx.run)
        if step.before:
            await resolved(step.before(ctx))

    async def gate(result: StepResult, ctx: Context) -> bool | Reject:
        if (ruling := await ruling_of(step, result, ctx)) is not True:
            return ruling
        return await judge_work(result, ctx, rounds=rounds or ctx.options.rounds, judge=judge)

    return replace(
        step,
        before=before,
        gate=gate,
        retries=lambda ctx: (rounds or ctx.options.rounds) - 1,
        amendable=True,
        stage=Stage(lambda ctx: not ctx.options.clarify_only, is_judged=True, allows_single_job=single_job),
    )
