"""A goal that the user hands in with the task. No agent sets it, aligns it or appeals it."""

from flower_ls.domain import brief
from flower_ls.domain import entries as e
from flower_ls.domain.state import pin_mark
from flower_ls.runtime.flow.baseline import run_before_the_work
from flower_ls.runtime.flow.briefing import first_brief
from flower_ls.runtime.revisions import goal_change, read_goal, withdrawals
from flower_ls.runtime.workflow import Context


async def pin_goal(ctx: Context) -> None:
    task, markdown = ctx.run.task, ctx.options.goal_markdown
    if markdown is None:
        return
    if not task.state.is_pin_in_force:
        goal, entries = read_goal(task, markdown), []
        if task.state.brief is None:
            answers = [f"{q.text} {q.reply}" for q in task.state.questions.values() if q.role and q.reply]
            asked = brief.Brief(
                goal="\n\n".join([goal.statement or ctx.prompt, *answers]),
                acceptance=tuple(check.text for check in goal.checks),
            )
            entries.append(e.BriefRevised(markdown=first_brief(task.state, asked), author="runtime"))
        approval = e.GoalApproved(revision=goal.revision, by="flag")
        task.record(
            *withdrawals(task, "clarify"),
            *entries,
            *goal_change(task, goal, "user", pin_mark(markdown)),
            approval,
        )
    await run_before_the_work(ctx.run)
