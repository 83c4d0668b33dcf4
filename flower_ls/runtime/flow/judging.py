"""The work step's gate: the runtime runs the checks, a new judge rules, and code computes the verdict."""

import dataclasses

import msgspec
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.goal import Goal
from flower_ls.domain.questions import options
from flower_ls.domain.verdict import Evidence, Ruling, Verdict, add_up
from flower_ls.runtime.changes import undo
from flower_ls.runtime.checks.runner import gather_evidence, goal_of, runner_for
from flower_ls.runtime.checks.tampering import pointers
from flower_ls.runtime.flow.approval import review_notes
from flower_ls.runtime.prompts import message
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.sessions.stalls import ask_to_continue
from flower_ls.runtime.sessions.tool_inputs import Rulings, submit_verdict
from flower_ls.runtime.task.errors import Outdated, SessionFailed, StepAbort
from flower_ls.runtime.task.questions import ask, asked, draft
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.user_edits import add_message, withdrawals
from flower_ls.runtime.workflow import appeals
from flower_ls.runtime.workflow.steps import Context, Reject, StepResult
from flower_ls.runtime.workflow.tool_actions import run_agent
from flower_ls.workspace.processes.checks import CheckRunner

JUDGES = 2
"""How many judges get the same evidence before the task fails without a ruling."""


async def judge_work(result: StepResult, ctx: Context, *, rounds: int, judge: AgentSpec) -> bool | Reject:
    run = ctx.run
    if not ctx.options.goal or run.state.goal is None:
        return True
    verdict = await _verdict(run, result, judge)
    match verdict.state:
        case "achieved":
            return True
        case "not_achieved":
            unchanged = run.state.unchanged_rounds
            if unchanged and unchanged % 2 == 0 and run.state.steps[result.step].rejections + 1 < rounds:
                await ask_to_continue(
                    run, f"stuck:{run.state.evidence_seq}", message("stuck", verdict=verdict)
                )
            return Reject(
                message("not_achieved", verdict=verdict, pinned=ctx.options.goal_markdown is not None)
            )
        case "unachievable":
            return await settle_unachievable(run, verdict)


async def _verdict(run: Run, result: StepResult, judge: AgentSpec) -> Verdict:
    terms = run.state.terms
    await review_notes(run)
    await _decide_appeals(run, result.step)
    if run.state.terms != terms or run.state.approved_goal is None:
        raise Outdated
    tree = await run.task.snapshot()
    carry_acceptance(run)
    ran, verdict = run.state.evidence, run.state.verdict
    is_this_rounds = ran and (run.state.judged_step, ran.round) == (result.step, result.attempts)
    if is_this_rounds and run.state.judged and verdict and not verdict.stale:
        return verdict
    touched = run.state.interventions
    verdict = await _judge(run, result, judge, tree, defer=True)
    waiting = [check.deferred for check in verdict.checks if check.state == "not_achieved"]
    if waiting and all(waiting) and run.state.terms == terms:
        # The slow checks are deferred behind an unachievable check, so they would never run.
        verdict = await _judge(run, result, judge, None, defer=False)
    await review_notes(run)
    # Compare trees only after an intervention, or an ever-changing file (a log) would force new judges.
    moved = run.state.interventions != touched and await run.task.snapshot() != verdict.tree
    stale = moved or run.state.terms != terms
    run.task.record(e.VerdictChanged(verdict=replace(verdict, stale=stale)))
    if stale:
        raise Outdated
    return verdict


async def _judge(run: Run, result: StepResult, judge: AgentSpec, tree: str | None, *, defer: bool) -> Verdict:
    """An interrupted judge resumes if its evidence matches this round, this goal and `tree`."""
    task, goal, round_, ran = run.task, goal_of(run), result.attempts, run.state.evidence
    has_services = any(check.serve for check in goal.checks)
    found = (ran.round, ran.evidence.goal_revision, ran.evidence.tree) if ran else None
    is_ours = run.state.judged_step == result.step
    resumes = is_ours and found == (round_, goal.revision, tree) and not run.state.judged and not has_services
    async with runner_for(run) as runner:
        if ran is None or not resumes:
            ran = e.ChecksRan(round=round_, evidence=await gather_evidence(run, defer=defer, runner=runner))
            task.record(*withdrawals(task, "unachievable", "stuck", "appeal"), ran)
        key = f"judge:{run.state.evidence_seq}"
        rulings = await _rulings(run, key, result, judge, goal, ran.evidence, runner)
        after = await task.snapshot()
    evidence = [ran.evidence]
    if after != ran.evidence.tree:
        paths = ", ".join(
            change.path for change in (await task.tree.snapshots.changes(ran.evidence.tree, after))[:20]
        )
        task.record(
            e.Warned(code="changed_under_judge", text=f"Files changed while the judge worked: {paths}")
        )
    if resumes or after != ran.evidence.tree:  # snapshots miss some changes made during a pause
        evidence.append(await gather_evidence(run, goal.checks, defer=defer))
        task.record(e.ChecksRan(round=round_, evidence=evidence[-1], again=True))
    verdict = add_up(round_, goal, evidence, rulings, run.state.originals)
    if has_services:  # a service may delete its pid file or log when it exits
        verdict = replace(verdict, tree=await task.snapshot())
    await _decide_appeals(run, result.step)
    return verdict


async def _decide_appeals(run: Run, step: str) -> None:
    """Decides the last judge's appeals. They are read from its submission, so a resume finds them."""
    prefix = f"judge:{run.state.evidence_seq}:"
    for key, session in run.state.sessions.items():
        if key.startswith(prefix) and session.submission:
            for ruling in msgspec.convert(session.submission.input, Rulings, strict=False).checks:
                if ruling.appeal:
                    await appeals.decide(
                        run, f"{key}:{ruling.id}", "judge", step, ruling.id, ruling.reason, ruling.appeal
                    )


async def _rulings(
    run: Run,
    key: str,
    result: StepResult,
    judge: AgentSpec,
    goal: Goal,
    evidence: Evidence,
    runner: CheckRunner,
) -> tuple[Ruling, ...]:
    state, snapshots = run.state, run.task.tree.snapshots
    first = state.first_tree or evidence.tree
    changes, own = (
        await snapshots.changes(first, evidence.tree),
        await undo.changes(run.task, at=evidence.tree),
    )
    assignment = message(
        "judge",
        goal=goal,
        runs={each.id: each for each in evidence.runs},
        before={(each.id, each.run): each for each in state.baseline.runs} if state.baseline else {},
        originals=state.originals,
        ports={command: service.port for command, service in runner.services.items()},
        changes=changes,
        pointers=await pointers(snapshots, own.before, own.after, own.files, goal),
        by_the_task={change.path for change in own.files},
        unmerged=state.unmerged,
        claim=result.text,
        overruled=any(question.option == "misjudged" for question in state.questions.values()),
    )
    tools = [tool for tool in judge.allowed_tools if tool != "Bash" or state.options.judge_can_run]
    spec = dataclasses.replace(judge, allowed_tools=tools, submits=submit_verdict(goal))
    for number in range(1, JUDGES + 1):
        if f"{key}:{number + 1}" in run.state.sessions:
            continue
        lineage = Lineage(run=run, spec=spec, key=f"{key}:{number}", step=result.step, gets_updates=False)
        try:
            rulings: tuple[Ruling, ...] = (await run_agent(lineage, lambda: assignment)).submission.checks
            return tuple(_located(run, ruling) for ruling in rulings)
        except SessionFailed as failure:
            if number == JUDGES:
                raise
            run.task.record(
                e.Warned(code="no_ruling", text=f"A judge gave no ruling, so a new one starts. {failure}")
            )
    raise AssertionError("the last judge returns or raises")


def _located(run: Run, ruling: Ruling) -> Ruling:
    """Returns `ruling` with a location that a client can open: relative, in the workspace, 1-based."""
    workspace = run.task.tree.folder
    path = (workspace / ruling.path).resolve() if ruling.path and "\0" not in ruling.path else None
    if path is None or not path.is_relative_to(workspace):
        return replace(ruling, path=None, line=None)
    line = ruling.line if ruling.line and 0 < ruling.line < 2**31 else None
    return replace(ruling, path=path.relative_to(workspace).as_posix(), line=line)


_CHOICES = options(
    accept="Accept the work as it is", amend="Amend the goal", misjudged="It can be done: try again"
)


async def settle_unachievable(run: Run, verdict: Verdict) -> bool | Reject:
    task, key = run.task, _key(run)
    if not run.state.waived_checks.issuperset(check.text for check in verdict.unachievable):
        text = message("unachievable", verdict=verdict)
        question = await ask(run, key, lambda: draft("unachievable", text, _CHOICES))
        if (
            question.option == "amend"
            and question.answer is None
            and goal_of(run).revision == verdict.goal_revision
        ):
            wording = "How should the goal change? Say it here, or edit goal.md and then skip this question."
            question = await ask(run, f"amend:{key}", lambda: draft("clarify", wording))
        if question.answer is not None:
            add_message(task, question.answer, question.question_id)
        if question.option == "accept" or question.state == "withdrawn":
            raise Outdated  # after a long wait, the gate must check that the verdict is current
        if question.reply is None and goal_of(run).revision == verdict.goal_revision:
            reasons = " ".join(f"{check.id} ({check.text}): {check.reason}" for check in verdict.unachievable)
            raise StepAbort(f"The goal cannot be achieved here. {reasons}", reason="unachievable")
        return Reject(
            message("try_again", verdict=verdict, misjudged=question.option == "misjudged"), free=True
        )
    _accept(run, verdict)
    return True


def carry_acceptance(run: Run) -> None:
    """An acceptance covers only the checks that were shown, and still applies after a new verdict."""
    question, verdict = asked(run.task, _key(run)), run.state.verdict
    if question and question.option == "accept" and verdict and verdict.state == "unachievable":
        _accept(run, verdict)


def _accept(run: Run, verdict: Verdict) -> None:
    if run.state.by_hand != (ids := tuple(check.id for check in verdict.unachievable)):
        run.task.record(e.GoalAccepted(check_ids=ids))


def _key(run: Run) -> str:
    return f"unachievable:{run.state.evidence_seq}"
