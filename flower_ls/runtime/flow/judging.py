"""The work step's gate: the runtime runs the checks, a new judge rules, and code computes the verdict."""

import msgspec
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.questions import options
from flower_ls.domain.verdict import Verdict, add_up
from flower_ls.prompts import message
from flower_ls.runtime.checks.proof import gather_evidence
from flower_ls.runtime.checks.runner import goal_of, runner_for
from flower_ls.runtime.flow.approval import review_notes
from flower_ls.runtime.flow.review import review
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.sessions.stalls import ask_to_continue
from flower_ls.runtime.sessions.tool_inputs import Rulings
from flower_ls.runtime.task.errors import Outdated, StepAbort
from flower_ls.runtime.task.questions import ask, asked, draft
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.user_edits import add_message, withdrawals
from flower_ls.runtime.workflow import appeals
from flower_ls.runtime.workflow.steps import Context, Reject, StepResult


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
    unproved = verdict.state == "unachievable" and _lacks_proof(run, verdict)
    if ((waiting and all(waiting)) or unproved) and run.state.terms == terms:
        # Slow checks and proof are deferred behind an unachievable check, so they would never run.
        verdict = await _judge(run, result, judge, None, defer=False)
    await review_notes(run)
    # Compare trees only after an intervention, or an ever-changing file (a log) would force new judges.
    moved = run.state.interventions != touched and await run.task.snapshot() != verdict.tree
    stale = moved or run.state.terms != terms
    run.task.record(e.VerdictChanged(verdict=replace(verdict, stale=stale)))
    if stale:
        raise Outdated
    return verdict


def _lacks_proof(run: Run, verdict: Verdict) -> bool:
    evidence = run.state.evidence.evidence.runs if run.state.evidence else ()
    has_tests = goal_of(run).suite or any(check.tests for check in verdict.checks)
    return run.state.options.proof and bool(has_tests) and any(ran.failure for ran in evidence)


async def _judge(run: Run, result: StepResult, judge: AgentSpec, tree: str | None, *, defer: bool) -> Verdict:
    """An interrupted judge resumes if its evidence matches this round, this goal and `tree`."""
    task, goal, round_, ran = run.task, goal_of(run), result.attempts, run.state.evidence
    has_services = any(check.serve for check in goal.checks)
    found = (ran.round, ran.evidence.goal_revision, ran.evidence.tree) if ran else None
    is_ours = run.state.judged_step == result.step
    resumes = is_ours and found == (round_, goal.revision, tree) and not run.state.judged and not has_services
    async with runner_for(run) as runner:
        if ran is None or not resumes:
            ran = e.ChecksRan(round=round_, evidence=await gather_evidence(run, runner, defer=defer))
            task.record(*withdrawals(task, "unachievable", "stuck", "appeal"), ran)
        reviewed = await review(run, result, judge, goal, ran.evidence, runner)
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
        async with runner_for(run) as runner:
            evidence.append(await gather_evidence(run, runner, goal=goal, defer=defer))
        task.record(e.ChecksRan(round=round_, evidence=evidence[-1], again=True))
    # What a judge changes must not remove a finding, and what it breaks must not go unnoticed.
    findings = reviewed.applied_to(run, [finding for each in reversed(evidence) for finding in each.findings])
    verdict = add_up(round_, goal, evidence, reviewed.rulings, run.state.originals, findings)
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
