"""The default flow: clarify, set a goal, then work until a judge finds it achieved."""

from flower_ls.domain.entries import Snapshotted
from flower_ls.runtime import roles
from flower_ls.runtime.flow.approval import settle_goal
from flower_ls.runtime.flow.briefing import write_brief
from flower_ls.runtime.flow.judging import judge_work, verdict_holds
from flower_ls.runtime.flow.pinning import pin_goal
from flower_ls.runtime.wording import message
from flower_ls.runtime.workflow import Context, Step, Workflow


def starter_flow() -> Workflow:
    clarify = Step(
        "clarify",
        roles.clarifier(),
        lambda ctx: message("clarify", request=ctx.prompt, options=ctx.options),
        when=lambda ctx: ctx.options.goal_markdown is None,
        gate=write_brief,
    )
    goal = Step(
        "goal",
        roles.goal_setter(),
        lambda ctx: message("set_goal", timeout_s=ctx.run.settings.check_timeout_s),
        when=lambda ctx: (
            ctx.options.goal and ctx.options.goal_markdown is None and not ctx.options.clarify_only
        ),
        gate=settle_goal,
        amendable=True,
    )
    work = Step(
        "work",
        roles.coordinator(),
        lambda ctx: message("work", goal=ctx.run.state.goal, baseline=ctx.run.state.baseline),
        when=lambda ctx: not ctx.options.clarify_only,
        before=pin_goal,
        gate=judge_work,
        holds=verdict_holds,
        retries=lambda ctx: ctx.options.rounds - 1,
        amendable=True,
    )
    return Workflow([clarify, goal, work], name="default")


def quick_flow() -> Workflow:
    """One worker between two snapshots, and no ceremony."""

    async def snapshot(ctx: Context) -> None:
        ctx.run.task.record(Snapshotted(tree=await ctx.run.task.snapshot()))

    async def passes(_result: object, ctx: Context) -> bool:
        await snapshot(ctx)
        return True

    edit = Step(
        "quick",
        roles.worker(),
        lambda ctx: message("quick", request=ctx.prompt),
        before=snapshot,
        gate=passes,
        amendable=True,
    )
    return Workflow([edit], name="quick")
