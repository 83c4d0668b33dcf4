"""Writes the brief and the goal, gets the goal approved, and runs its commands once before the work."""

import difflib
import hashlib

from msgspec.structs import replace

from flower_ls.config.project_tools import read_project_tools
from flower_ls.domain import brief
from flower_ls.domain import entries as e
from flower_ls.domain.entries import BriefRevised
from flower_ls.domain.errors import Refusal
from flower_ls.domain.goal import Goal, needs_approval, warnings
from flower_ls.domain.goal_edits import with_checks
from flower_ls.domain.prices import dollars
from flower_ls.domain.questions import Proposal, Question, options
from flower_ls.domain.state import EDITABLE, Editable, TaskState, pin_mark
from flower_ls.domain.text import head_and_tail
from flower_ls.runtime.checks.runner import gather_evidence, goal_of
from flower_ls.runtime.prompts import message
from flower_ls.runtime.sessions.permissions import described
from flower_ls.runtime.sessions.tool_inputs import SUBMIT_GOAL
from flower_ls.runtime.task.errors import Outdated, StepAbort
from flower_ls.runtime.task.questions import ask, asked, draft
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.user_edits import (
    add_message,
    adopt_edits,
    edit,
    goal_change,
    read_goal,
    settle_notes,
    withdrawals,
)
from flower_ls.runtime.workflow.steps import Context, Reject, StepResult


def write_brief(result: StepResult, ctx: Context) -> bool:
    if ctx.run.state.brief is None:
        ctx.run.task.record(
            BriefRevised(markdown=first_brief(ctx.run.state, result.submission), author="agent")
        )
    return True


def first_brief(state: TaskState, parts: brief.Brief) -> str:
    """Renders the first brief, including the messages and unanswered questions that preceded it."""
    markdown = brief.render(parts, state.prompt)
    for question in state.questions.values():
        if question.role and question.reply is None:
            markdown = brief.with_unanswered(markdown, question.text)
    for queued in state.messages:
        markdown = brief.with_message(markdown, queued.text)
    return markdown


_CHOICES = options(approve="Approve", leave="Approve, and ask me nothing more")


async def settle_goal(result: StepResult, ctx: Context) -> bool | Reject:
    run, task = ctx.run, ctx.run.task
    await review_notes(run)
    session = run.state.sessions[run.state.steps[result.step].session_key]
    assert session.submission is not None
    assert session.turn is not None
    call_id = session.submission.call_id
    if run.state.goal_call_id != call_id:
        if run.state.goal_edited > session.turn.goal_seen:  # it would overwrite an edit it has not seen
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
    # The goal setter gets one chance to repair its own commands. A goal that the user edited is kept.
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
    """Without a user request, an agent may change only how a check is run."""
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
    tools, loads = read_project_tools(run.task.workspace), run.state.options.project_tools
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


async def run_before_the_work(run: Run) -> None:
    """Runs the baseline. A command added mid-work gets none, since the files have already changed."""
    before, work = run.state.baseline, run.state.step_state(run.state.work_step or "").phase
    known = {(ran.id, ran.run) for ran in before.runs} if before else set()
    checks = goal_of(run).checks
    new = [check for check in checks if check.is_run and (check.id, check.run or check.serve) not in known]
    if before and (not new or work in ("working", "rejected")):
        return
    evidence = await gather_evidence(run, new)
    passing = {ran.id for ran in evidence.runs if ran.failure is None}
    flags = [
        e.Warned(
            code="already_passes",
            text=f"{check.id} ({check.text}) already passes, so it cannot show that the work was done.",
            check_ids=(check.id,),
        )
        for check in new
        if check.id in passing and check.run
    ]
    runs = {ran.id: ran for ran in (*(before.runs if before else ()), *evidence.runs)}
    evidence = replace(evidence, runs=tuple(runs[check.id] for check in checks if check.id in runs))
    run.task.record(e.ChecksRan(round=0, evidence=evidence), *flags)


_EDIT_CHOICES = options(keep="Keep the edit: it is mine", discard="Discard it")


async def review_notes(run: Run) -> None:
    """Asks about each edit that an agent or a check could have made."""
    task = run.task
    adopt_edits(task)
    for name in EDITABLE if task.state.notes_exposed else ():
        if (text := task.notes.edit_on_disk(task.state, name)) is not None:
            await _review(run, name, text)
    settle_notes(task)


async def _review(run: Run, name: Editable, text: str) -> None:
    task, official = run.task, run.state.in_force(name) or ""
    lines = difflib.unified_diff(official.splitlines(), text.splitlines(), "current", "on disk", lineterm="")
    wording = message("edit", name=name, diff=head_and_tail("\n".join(lines), 8000))
    key = f"edit:{hashlib.sha256((official + text).encode()).hexdigest()}"
    question = await ask(run, key, lambda: draft("edit", wording, _EDIT_CHOICES))
    try:
        if question.option == "keep":
            edit(task, name, text)
        elif task.notes.edit_on_disk(task.state, name) == text:
            task.record(*task.notes.set_aside(task.state, name, text))
    except Refusal as refusal:
        task.warn(refusal.code, f"{refusal} The last valid revision still applies.")
