"""The work step's gate: the runtime runs the checks, a fresh judge rules, and code adds up the verdict."""

from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.goal import Goal
from flower_ls.domain.questions import options
from flower_ls.domain.verdict import Evidence, Ruling, Verdict, add_up
from flower_ls.runtime import roles
from flower_ls.runtime.endings import Outdated, SessionFailed, StepAbort
from flower_ls.runtime.evidence import gather_evidence, goal_of, review_notes
from flower_ls.runtime.lineage import Lineage
from flower_ls.runtime.questions import ask, asked, draft
from flower_ls.runtime.revisions import add_message, withdrawals
from flower_ls.runtime.run import Run
from flower_ls.runtime.session import Session
from flower_ls.runtime.wording import message
from flower_ls.runtime.workflow import Context, Reject, StepResult

JUDGES = 2
"""How many judges get the same evidence before the task fails for want of a ruling."""

_CHOICES = options(
    accept="Accept the work as it is", amend="Amend the goal", misjudged="It can be done: try again"
)


async def judge_work(result: StepResult, ctx: Context) -> bool | Reject:
    run = ctx.run
    if not ctx.options.goal or run.state.goal is None:
        return True
    verdict = await _verdict(run, result)
    match verdict.state:
        case "achieved":
            return True
        case "not_achieved":
            await _ask_if_stuck(run, result, verdict)
            return Reject(message("not_achieved", verdict=verdict))
        case "unachievable":
            return await _unachievable(run, verdict)


def _terms(run: Run) -> object:
    """All that the user has said. A verdict does not hold if this changes while it is being reached."""
    return run.state.goal, len(run.state.messages), run.state.brief_edits


async def _verdict(run: Run, result: StepResult) -> Verdict:
    task, round_, terms = run.task, result.attempts, _terms(run)
    await review_notes(run)
    if _terms(run) != terms or run.state.approved != run.state.goal:
        raise Outdated
    goal = goal_of(run)
    tree = await task.snapshot()
    ran, verdict = run.state.evidence, run.state.verdict
    if ran and ran.round == round_ and run.state.judged and verdict:
        if not verdict.stale or asked(task, f"unachievable:{run.state.evidence_seq}"):
            return verdict
        ran = None
    if ran is None or (ran.round, ran.evidence.goal_revision, ran.evidence.tree) != (
        round_,
        goal.revision,
        tree,
    ):
        ran = e.ChecksRan(round=round_, evidence=await gather_evidence(run, goal))
        task.record(*withdrawals(task, "unachievable", "stuck"), ran)

    evidence, rulings = [ran.evidence], await _rulings(run, result, goal, ran.evidence)
    if await task.snapshot() != ran.evidence.tree:
        evidence.append(await gather_evidence(run, goal))
        task.record(e.ChecksRan(round=round_, evidence=evidence[-1], again=True))
    await review_notes(run)
    verdict = add_up(round_, goal, evidence, rulings)
    if _terms(run) != terms:
        task.record(e.VerdictChanged(verdict=replace(verdict, stale=True)))
        raise Outdated
    task.record(e.VerdictChanged(verdict=verdict))
    return verdict


async def _rulings(run: Run, result: StepResult, goal: Goal, evidence: Evidence) -> tuple[Ruling, ...]:
    state = run.state
    before = state.baseline or evidence
    assignment = message(
        "judge",
        goal=goal,
        runs={each.id: each for each in evidence.runs},
        passed_before={(each.id, each.run) for each in state.baseline.runs if not each.failure}
        if state.baseline
        else set(),
        changes=await run.task.site.snapshots.changes(before.tree, evidence.tree),
        claim=result.text,
        overruled=any(question.option == "misjudged" for question in state.questions.values()),
    )
    spec = roles.judge(goal, can_run=state.options.judge_can_run)
    for number in range(1, JUDGES + 1):
        key = f"judge:{state.evidence_seq}:{number}"
        if f"judge:{state.evidence_seq}:{number + 1}" in run.state.sessions:
            continue
        judge = Session(
            Lineage(run=run, spec=spec, key=key, step=result.step, hears_news=False), lambda: assignment
        )
        try:
            rulings: tuple[Ruling, ...] = (await judge.converse()).submission.checks
            return tuple(_located(run, ruling) for ruling in rulings)
        except SessionFailed as failure:
            if number == JUDGES:
                raise
            run.task.record(
                e.Warned(code="no_ruling", text=f"A judge gave no ruling, so another is asked. {failure}")
            )
    raise AssertionError("the last judge returns or raises")


def _located(run: Run, ruling: Ruling) -> Ruling:
    """`ruling` with a place that a client can open: relative, inside the workspace, counted from 1."""
    workspace = run.task.site.workspace
    path = (workspace / ruling.path).resolve() if ruling.path and "\0" not in ruling.path else None
    if path is None or not path.is_relative_to(workspace):
        return replace(ruling, path=None, line=None)
    line = ruling.line if ruling.line and 0 < ruling.line < 2**31 else None
    return replace(ruling, path=path.relative_to(workspace).as_posix(), line=line)


async def _ask_if_stuck(run: Run, result: StepResult, verdict: Verdict) -> None:
    state = run.state
    has_rounds_left = state.steps[result.step].rejections + 1 < state.options.rounds
    if has_rounds_left and state.unchanged_rounds and state.unchanged_rounds % 2 == 0:
        text = message("stuck", verdict=verdict)
        choices = options(**{"continue": "Go on", "stop": "Stop"})
        question = await ask(run, f"stuck:{state.evidence_seq}", lambda: draft("stuck", text, choices))
        if question.answer is not None:
            add_message(run.task, question.answer, question.question_id)
        if question.stops_the_task:
            raise StepAbort(f"{text}\n\nResume, with a message that helps it on.", reason="no_progress")


async def _unachievable(run: Run, verdict: Verdict) -> bool | Reject:
    task, seq = run.task, run.state.evidence_seq
    open_ids = tuple(result.id for result in verdict.checks if result.state == "unachievable")
    foregone = {
        check.id for check in goal_of(run).checks if (check.text, check.unverifiable) in run.state.foregone
    }
    if asked(task, f"unachievable:{seq}") or not foregone.issuperset(open_ids):
        text = message("unachievable", verdict=verdict)
        question = await ask(run, f"unachievable:{seq}", lambda: draft("unachievable", text, _CHOICES))
        if (
            question.option == "amend"
            and question.answer is None
            and goal_of(run).revision == verdict.goal_revision
        ):
            wording = "How should the goal change? Say it here, or edit goal.md and then skip this."
            question = await ask(run, f"amend:{seq}", lambda: draft("clarify", wording))
        if question.state == "withdrawn":
            raise Outdated
        if question.answer is not None:
            add_message(task, question.answer, question.question_id)
        if question.option != "accept":
            if question.reply is None and goal_of(run).revision == verdict.goal_revision:
                reasons = " ".join(
                    f"{r.id} ({r.text}): {r.reason}" for r in verdict.checks if r.id in open_ids
                )
                raise StepAbort(f"The goal cannot be achieved here. {reasons}", reason="unachievable")
            return Reject(
                message("try_again", verdict=verdict, misjudged=question.option == "misjudged"), free=True
            )
    if run.state.by_hand != open_ids:
        task.record(e.GoalAccepted(check_ids=open_ids))
    return True
