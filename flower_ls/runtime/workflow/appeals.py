"""Decides appeals. An appeal can change a check's faulty command, visibly, but never the check's text."""

from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.goal import Check, Command
from flower_ls.domain.goal_text.writing import with_checks
from flower_ls.domain.questions import options
from flower_ls.domain.verdict import CommandRun
from flower_ls.prompts import message
from flower_ls.runtime.checks.runner import goal_of, run_in_tree
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.session import Result, Session
from flower_ls.runtime.sessions.tool_inputs import ProposedGoal
from flower_ls.runtime.task.errors import SessionFailed
from flower_ls.runtime.task.questions import ask, asked, draft
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.user_edits import goal_change, read_goal
from flower_ls.runtime.workflow import roles

UNATTENDED_APPEALS = 3
"""How many appeals in one task a goal setter may decide for the user."""

_CHOICES = options(approve="Use the proposed command", reject="Keep the command as it is")


async def decide(
    run: Run, key: str, role: str, step: str, check_id: str, reason: str, proposed: Command
) -> e.Appealed:
    """Decides an appeal once per `key`."""
    if key in run.state.appeals:
        return run.state.appeals[key]
    goal = goal_of(run)
    check = next((each for each in goal.checks if each.id == check_id and each.run), None)
    appeal = e.Appealed(
        key=key, role=role, check_id=check_id, reason=reason, proposed=proposed, decider="runtime"
    )
    turned_down = any(
        (a.check_id, a.proposed, a.granted) == (check_id, proposed, None)
        for a in run.state.appeals.values()
        if a.decider != "runtime"
    )
    if check and run.state.approved_goal and not turned_down and run.state.options.goal_markdown is None:
        appeal = await _decide(
            run, replace(appeal, before=Command(run=check.run or "", expect=check.expect)), check, step
        )
    if check is None or appeal.granted is None or appeal.granted == appeal.before or goal_of(run) != goal:
        run.task.record(appeal := replace(appeal, granted=None))
        return appeal
    granted = replace(check, run=appeal.granted.run, expect=appeal.granted.expect)
    revised = read_goal(run.task, with_checks(goal, {check_id: granted}))
    run.task.record(
        appeal,
        *goal_change(run.task, revised, "agent"),
        e.GoalApproved(revision=revised.revision, by="appeal"),
    )
    return appeal


async def _decide(run: Run, appeal: e.Appealed, check: Check, step: str) -> e.Appealed:
    ran = await _latest_run(run, appeal, check)
    text = message("appeal", appeal=appeal, check=check, ran=ran)
    question = await ask(run, f"appeal:{appeal.key}", lambda: draft("appeal", text, _CHOICES))
    if question.state in ("answered", "skipped"):
        return replace(
            appeal, decider="user", granted=appeal.proposed if question.option == "approve" else None
        )
    if (
        question.state == "withdrawn"
        or not run.state.options.unattended
        or check.id in run.state.users_checks
    ):
        return appeal
    if sum(each.decider == "goal_setter" for each in run.state.appeals.values()) >= UNATTENDED_APPEALS:
        return appeal
    lineage = Lineage(
        run=run, spec=roles.goal_setter(), key=f"appeal:{appeal.key}", step=step, gets_updates=False
    )
    try:
        result = await Session(lineage, lambda: message("review_appeal", appeal=text)).advance()
    except SessionFailed:  # without a ruling, the command is unchanged
        return replace(appeal, decider="goal_setter")
    assert isinstance(result, Result), "a goal setter has no tool to act on"
    submitted: ProposedGoal = result.submission
    # Only this check's command is used from the submission, and only if the check's text is unchanged.
    twin = next((each for each in submitted.checks if each.text.split() == check.text.split()), None)
    granted = (
        Command(run=twin.run, expect=twin.expect or None) if twin and twin.run and twin.run.strip() else None
    )
    return replace(appeal, decider="goal_setter", granted=granted)


async def _latest_run(run: Run, appeal: e.Appealed, check: Check) -> CommandRun:
    """An appeal is decided on the command's result for the current files."""
    ended = [
        each
        for each in run.task.entries(e.CheckEnded)
        if (each.run.id, each.run.run) == (check.id, check.run)
    ]
    is_fresh = appeal.role == "judge" or asked(run.task, f"appeal:{appeal.key}")
    if ended and is_fresh and not ended[-1].run.deferred:
        return ended[-1].run
    return (await run_in_tree(run, [check]))[check.id].run
