"""The goal step's gate: writes goal.md, has it approved, and has faulty commands repaired."""

from msgspec.structs import replace

from flower_ls.config.project_tools import read_project_tools
from flower_ls.domain import entries as e
from flower_ls.domain.goal import Goal, needs_approval, warnings
from flower_ls.domain.goal_edits import with_checks
from flower_ls.domain.prices import dollars
from flower_ls.domain.questions import Proposal, Question, options
from flower_ls.runtime.endings import Outdated, StepAbort
from flower_ls.runtime.evidence import goal_of
from flower_ls.runtime.flow.baseline import run_before_the_work
from flower_ls.runtime.flow.edits import review_notes
from flower_ls.runtime.questions import ask, asked, draft
from flower_ls.runtime.revisions import add_message, goal_change, read_goal, withdrawals
from flower_ls.runtime.run import Run
from flower_ls.runtime.sessions.permissions import described
from flower_ls.runtime.tools import SUBMIT_GOAL
from flower_ls.runtime.wording import message
from flower_ls.runtime.workflow import Context, Reject, StepResult

_CHOICES = options(approve="Approve", leave="Approve, and ask me nothing more")


async def settle_goal(result: StepResult, ctx: Context) -> bool | Reject:
    run, task = ctx.run, ctx.run.task
    await review_notes(run)
    session = run.state.sessions[run.state.steps[result.step].session_key]
    assert session.standing is not None
    assert session.turn is not None
    call_id = session.standing.call_id
    if run.state.goal_call_id != call_id:
        if run.state.goal_edited > session.turn.goal_seen:  # it would overwrite an edit that it never saw
            return Reject(message("again", submits=SUBMIT_GOAL), free=True)
        goal, present = read_goal(task, result.submission.markdown), run.state.goal
        if present and run.state.goal_heard == run.state.said:
            goal = read_goal(task, _repaired(present, goal))
        if present and present.markdown == goal.markdown:
            task.record(e.GoalKept(call_id=call_id))
        else:
            drops = [e.Warned(code="check_dropped", text=text) for text in _dropped(goal, run.state.approved)]
            task.record(*goal_change(task, goal, "agent", call_id), *drops)
    await have_approved(run, f"approval:{call_id}")
    runs = run.state.baseline.runs if run.state.baseline else ()
    # One repair, of the goal setter's own commands: what the user has edited stays as it is.
    if result.attempts == 1 and not run.state.goal_edited and any(each.failure for each in runs):
        return Reject(message("repair", runs=runs), free=True)
    return True


async def have_approved(run: Run, key: str) -> None:
    if run.state.approved_goal is None:
        by = await _approver(run, key)
        run.task.record(
            *withdrawals(run.task, "approval"), e.GoalApproved(revision=goal_of(run).revision, by=by)
        )
    await run_before_the_work(run)


def _repaired(present: Goal, submitted: Goal) -> str:
    """Unless the user has asked for something, an agent may change how a check is run, and nothing else."""
    old = {check.text: check for check in present.checks}
    repairs = {
        old[new.text].id: replace(new, id=old[new.text].id, line=old[new.text].line)
        for new in submitted.checks
        if new.text in old
        and new.is_run
        and not old[new.text].unverifiable
        and (new.run or not old[new.text].run)
    }
    return (
        present.markdown
        if all(check in present.checks for check in repairs.values())
        else with_checks(present, repairs)
    )


async def _approver(run: Run, key: str) -> e.Approver:
    question = asked(run.task, key)
    if question is None or question.state == "open":
        if not needs_approval(goal_of(run), run.state.approved):
            return "unchanged"
        if not run.state.options.approve:
            return "flag"
        if question is None and run.state.options.unattended:
            return "unattended"
    question = await ask(run, key, lambda: _approval(run))
    if question.answer is not None:
        add_message(run.task, question.answer, question.question_id)
    if question.answer is not None or question.state == "withdrawn":
        raise Outdated
    if question.state == "answered":
        return "user"
    if run.state.options.unattended:
        return "unattended"
    raise StepAbort(
        "The goal was not approved, so nothing has run. Resume to see it again.", reason="not_approved"
    )


def _approval(run: Run) -> Question:
    goal, budget = goal_of(run), run.state.options.budget_usd
    tools, loads = read_project_tools(run.task.site.workspace), run.state.options.project_tools
    refusals = ((check.id, run.shell.objection(check.command or "")) for check in goal.checks)
    proposal = Proposal(
        brief=run.state.brief or "",
        statement=goal.statement,
        checks=goal.checks,
        goal_revision=goal.revision,
        warnings=(
            *(text for _, text in warnings(goal)),
            *_dropped(goal, run.state.approved),
            *(f"{id_} will not be run. {why}" for id_, why in refusals if why),
            *tools.problems,
        ),
        payer=run.settings.payer or "",
        budget_usd=budget,
        permissions=described(run.state.options, run.settings.setup_command),
        project_tools=tools.lines,
        loads_project_tools=loads,
    )
    text = message("approval", proposal=proposal, goal=goal, budget=dollars(budget) if budget else "no cap")
    opt_in = options(tools="Approve, and load the project's tools") if tools.lines and not loads else ()
    return replace(draft("approval", text, _CHOICES + opt_in), proposal=proposal)


def _dropped(goal: Goal, approved: Goal | None) -> list[str]:
    kept = {check.id for check in goal.checks}
    before = approved.checks if approved else ()
    return [f"{check.id} ({check.text}) has been dropped." for check in before if check.id not in kept]
