"""Writes the brief and the goal, gets the goal approved, and runs its commands once before the work."""

import difflib
import hashlib

from msgspec.structs import replace

from flower_ls.config.project_tools import read_project_tools
from flower_ls.domain import brief, goal_text
from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.goal import SUITE, Check, Goal, needs_approval, warnings
from flower_ls.domain.goal_text.values import KEYS
from flower_ls.domain.goal_text.writing import render_check, with_checks
from flower_ls.domain.prices import dollars
from flower_ls.domain.questions import Proposal, Question, Repair, options
from flower_ls.domain.state import EDITABLE, Editable, TaskState, pin_mark
from flower_ls.domain.text import head_and_tail
from flower_ls.domain.verdict import CommandRun, Evidence
from flower_ls.prompts import message
from flower_ls.runtime.checks.runner import goal_of, run_in_tree
from flower_ls.runtime.sessions.permissions import described
from flower_ls.runtime.sessions.project_notes import relevant_files
from flower_ls.runtime.sessions.tool_inputs import SUBMIT_GOAL, ProposedGoal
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
from flower_ls.workspace.project import detected_suite

_NOTES_CHARS = 6000


def write_brief(result: StepResult, ctx: Context) -> bool:
    task, parts = ctx.run.task, result.submission
    if task.state.brief is None:
        task.record(
            e.BriefRevised(
                markdown=first_brief(task.state, parts),
                author="agent",
                project_notes=head_and_tail((parts.project_notes or "").strip(), _NOTES_CHARS),
                files=relevant_files(task, task.state.lead_key(result.step), parts.files),
            )
        )
    return True


def first_brief(state: TaskState, parts: brief.Brief) -> str:
    """Renders the first brief, including the messages and unanswered questions that preceded it."""
    markdown = brief.render(parts, state.prompt)
    for question in state.questions.values():
        if question.role and question.state in ("skipped", "timeout"):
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
        goal, present = _submitted(run, result.submission), run.state.goal
        single_job = result.submission.single_job
        if present and run.state.goal_heard == run.state.said:
            goal, single_job = read_goal(task, _repaired(present, goal)), run.state.is_single_job
        if not run.state.options.approve or run.state.options.unattended:
            goal = await _with_users_checks(run, goal, f"users:approval:{call_id}")
        if present and present.markdown == goal.markdown:
            task.record(e.GoalKept(call_id=call_id, single_job=single_job))
        else:
            drops = [e.Warned(code="check_dropped", text=text) for text in _dropped(goal, run.state.approved)]
            task.record(*goal_change(task, goal, "agent", call_id, single_job=single_job), *drops)
    await have_approved(run, f"approval:{call_id}")
    runs, suite = (run.state.baseline.runs, run.state.baseline.suite) if run.state.baseline else ((), None)
    # The goal setter gets one chance to repair its own commands. A goal that the user edited is kept.
    if result.attempts == 1 and not run.state.goal_edited and any(each.failure for each in runs):
        is_usable = suite is None or not suite.failure or suite.tests
        shown = runs if is_usable or suite is None else (*runs, suite)
        if not _has_tried(run, session.started.key, [each for each in shown if each.failure]):
            return Reject(message("repair", runs=shown), free=True)
    return True


def _has_tried(run: Run, key: str, failed: list[CommandRun]) -> bool:
    """Whether `try_command` has shown the session exactly these results, so that a turn would add nothing."""
    heard = "".join(turn.message for turn in run.task.entries(e.TurnStarted) if turn.key == key)
    return all(message("tried_command", ran=ran, output=ran.output) in heard for ran in failed)


def _submitted(run: Run, submission: ProposedGoal) -> Goal:
    """The suite is the one that the user chose, else the submitted, the current or the detected one."""
    state = run.state
    usual = state.goal.suite if state.goal else None
    if state.goal is None and state.options.proof:
        usual = detected_suite(run.task.tree.folder, run.settings.command_environ())
    return read_goal(
        run.task, (replace(submission, suite=None) if state.is_users_suite else submission).markdown(usual)
    )


_USERS_CHOICES = options(approve="Use the new version", reject="Keep my version")


async def _with_users_checks(run: Run, goal: Goal, key: str) -> Goal:
    """No agent changes or drops a check that the user wrote, unless the user agrees."""
    present, proposed = run.state.goal, {check.id: check for check in goal.checks}
    changed = {
        id_: check
        for id_, check in run.state.users_checks.items()
        if id_ not in proposed or proposed[id_].content != check.content
    }
    if not changed:
        return goal
    pairs = [(check, proposed.get(id_)) for id_, check in changed.items()]
    text = message("users_checks", pairs=[[each and render_check(each) for each in pair] for pair in pairs])
    question = await ask(run, key, lambda: draft("appeal", text, _USERS_CHOICES))
    if run.state.goal != present:
        raise Outdated
    if question.option == "approve":
        return goal
    kept = ", ".join(changed)
    run.task.warn(
        "check_kept", f"The goal setter wanted to change or drop your {kept}. Your version was kept."
    )
    return read_goal(run.task, goal_text.render(goal.statement, [*(proposed | changed).values()], goal.suite))


async def have_approved(run: Run, key: str) -> None:
    if run.state.approved_goal is None:
        by = await _approver(run, key)
        if by != "user":  # they may have left while the approval was open
            goal = await _with_users_checks(run, goal_of(run), f"users:{key}")
            run.task.record(*goal_change(run.task, goal, "agent") if goal != run.state.goal else ())
            agreed = asked(run.task, f"users:{key}")
            by = "user" if agreed and agreed.option == "approve" else by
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
    if present.suite and submitted.suite and present.suite.run != submitted.suite.run:
        checks = [repairs.get(check.id, check) for check in present.checks]
        return goal_text.render(present.statement, checks, submitted.suite)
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
    tools = read_project_tools(run.task.workspace, run.task.editor_servers)
    loads = run.state.options.project_tools
    commands = filter(None, (*goal.checks, goal.suite))
    refusals = ((check.id, run.shell.objection(check.command or "")) for check in commands)
    contents = [check.content for check in goal.checks]
    rewritten = [check for check in run.state.users_checks.values() if check.content not in contents]
    proposal = Proposal(
        brief=run.state.brief or "",
        statement=goal.statement,
        checks=goal.checks,
        goal_revision=goal.revision,
        warnings=(
            *(text for _, text in warnings(goal)),
            *_dropped(goal, run.state.approved),
            *(f"This changes your own check {check.id} ({check.text})." for check in rewritten),
            *(f"{id_} will not be run. {why}" for id_, why in refusals if why),
            *tools.problems,
        ),
        payer=run.settings.payer or "",
        budget_usd=budget,
        permissions=described(run.state, run.settings.setup_command),
        sandbox=run.shell.sandbox is not None,
        confinement=message("confinement", sandbox=run.shell.sandbox),
        project_tools=tools.lines,
        loads_project_tools=loads,
        suite=goal.suite.run if goal.suite else None,
        repairs=_repairs(run.state, goal),
    )
    text = message(
        "approve_repairs" if proposal.repairs else "approval",
        proposal=proposal,
        goal=goal,
        budget=dollars(budget) if budget else "no cap",
        runs_now=not run.state.round,
    )
    opt_in = options(tools="Approve, and load the project's tools") if tools.lines and not loads else ()
    return replace(draft("approval", text, _CHOICES + opt_in), proposal=proposal)


def _repairs(state: TaskState, goal: Goal) -> tuple[Repair, ...]:
    """The changed commands, if each failed before the work and the rest is as it was approved."""
    approved, baseline = state.approved, state.baseline
    if approved is None or baseline is None or state.round or approved.statement != goal.statement:
        return ()
    old, new = ([check for check in (*each.checks, each.suite) if check] for each in (approved, goal))
    failures = {ran.id: ran for ran in (*baseline.runs, baseline.suite) if ran and ran.failure}
    if [check.text for check in old] != [check.text for check in new]:
        return ()
    changed = [
        (before, after) for before, after in zip(old, new, strict=True) if before.content != after.content
    ]
    if any(before.id not in failures for before, _ in changed):
        return ()
    return tuple(
        Repair(
            check_id=before.id,
            text=before.text,
            before=_keys(before),
            after=_keys(after),
            error=f"{failures[before.id].failure}\n{failures[before.id].output[-1000:].strip()}".strip(),
        )
        for before, after in changed
    )


def _keys(check: Check) -> str:
    others = (f"{name}: {value}" for name in KEYS if name != "run" and (value := getattr(check, name)))
    return "\n".join(filter(None, [check.run, *others]))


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
    runs = {ran.id: ran for ran in (*before.runs, before.suite) if ran} if before else {}
    goal = goal_of(run)
    is_own = (
        goal.suite and run.state.options.proof and all(check.run != goal.suite.run for check in goal.checks)
    )
    checks = [check for check in (*goal.checks, goal.suite if is_own else None) if check and check.is_run]
    new = [
        check for check in checks if check.id not in runs or runs[check.id].run != (check.run or check.serve)
    ]
    if before and (not new or work in ("working", "rejected")):
        return
    results = await run_in_tree(run, new)
    runs |= {id_: ran for id_, (ran, _) in results.items()}
    flags = [
        e.Warned(
            code="already_passes",
            text=f"{check.id} ({check.text}) already passes, so it cannot show that the work was done.",
            check_ids=(check.id,),
        )
        for check in new
        if check.run and check.id != SUITE.id and not runs[check.id].failure
    ]
    if (suite := results.get(SUITE.id)) and suite.run.failure and not (suite.report and suite.report.ran):
        text = f"The suite fails and lists no test, so it may hide regressions. {suite.run.failure}"
        flags.append(e.Warned(code="suite", text=text))
    if not run.state.options.proof:
        flags.append(e.Warned(code="no_proof", text="Proof is off: no suite runs, and no pass is examined."))
    evidence = Evidence(
        goal_revision=goal.revision,
        tree=await run.task.snapshot(),
        runs=tuple(runs[check.id] for check in goal.checks if check.is_run),
        suite=runs[SUITE.id] if is_own else None,
    )
    tests = [e.TestsListed(run=ran.run, report=report) for ran, report in results.values() if report]
    run.task.record(*tests, e.ChecksRan(round=0, evidence=evidence), *flags)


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
        if question.state == "withdrawn":  # the user has saved one of the notes
            await review_notes(run)
        elif question.option == "keep":
            edit(task, name, text)
        elif task.notes.edit_on_disk(task.state, name) == text:
            task.record(*task.notes.set_aside(task.state, name, text))
    except Refusal as refusal:
        task.warn(refusal.code, f"{refusal} The last valid revision still applies.")
