"""The quick edit: one worker and no judge. After a finished task it gets its brief and runs its checks."""

from flower_ls.domain import entries as e
from flower_ls.domain.state import TaskState
from flower_ls.domain.verdict import Evidence
from flower_ls.prompts import message
from flower_ls.runtime.checks.runner import run_in_tree
from flower_ls.runtime.workflow import roles
from flower_ls.runtime.workflow.steps import Context, Step, StepResult, Workflow


def quick_edit() -> Workflow:
    def assignment(ctx: Context) -> str:
        return message("quick", request=ctx.prompt, earlier=_earlier(ctx))

    return Workflow(
        [Step("quick", roles.worker(), assignment, gate=_run_checks, amendable=True)], name="quick"
    )


def _earlier(ctx: Context) -> TaskState | None:
    task = ctx.run.task.peers.get(ctx.options.edit_of or "")
    return task.state if task else None


async def _run_checks(_result: StepResult, ctx: Context) -> bool:
    """A failure is reported and not sent back, since the edit may be meant to change what a check expects."""
    goal = earlier.approved_goal if (earlier := _earlier(ctx)) else None
    if goal and (checks := [check for check in goal.checks if check.command]):
        runs = tuple(ran.run for ran in (await run_in_tree(ctx.run, checks)).values())
        evidence = Evidence(goal_revision=goal.revision, tree=await ctx.run.task.snapshot(), runs=runs)
        ctx.run.task.record(e.ChecksRan(round=1, evidence=evidence))
    return True
