"""What follows a verdict of unachievable: the user accepts, amends or overrules it, or the task stops."""

from flower_ls.domain import entries as e
from flower_ls.domain.questions import options
from flower_ls.domain.verdict import Verdict
from flower_ls.runtime.endings import Outdated, StepAbort
from flower_ls.runtime.evidence import goal_of
from flower_ls.runtime.questions import ask, asked, draft
from flower_ls.runtime.revisions import add_message
from flower_ls.runtime.run import Run
from flower_ls.runtime.wording import message
from flower_ls.runtime.workflow import Reject

_CHOICES = options(
    accept="Accept the work as it is", amend="Amend the goal", misjudged="It can be done: try again"
)


async def settle_unachievable(run: Run, verdict: Verdict) -> bool | Reject:
    task, key = run.task, _key(run)
    if not run.state.foregone.issuperset(check.text for check in verdict.unachievable):
        text = message("unachievable", verdict=verdict)
        question = await ask(run, key, lambda: draft("unachievable", text, _CHOICES))
        if (
            question.option == "amend"
            and question.answer is None
            and goal_of(run).revision == verdict.goal_revision
        ):
            wording = "How should the goal change? Say it here, or edit goal.md and then skip this."
            question = await ask(run, f"amend:{key}", lambda: draft("clarify", wording))
        if question.answer is not None:
            add_message(task, question.answer, question.question_id)
        if question.option == "accept" or question.state == "withdrawn":
            raise Outdated  # the wait may have been long: the gate sees whether the verdict still holds
        if question.reply is None and goal_of(run).revision == verdict.goal_revision:
            reasons = " ".join(f"{check.id} ({check.text}): {check.reason}" for check in verdict.unachievable)
            raise StepAbort(f"The goal cannot be achieved here. {reasons}", reason="unachievable")
        return Reject(
            message("try_again", verdict=verdict, misjudged=question.option == "misjudged"), free=True
        )
    _accept(run, verdict)
    return True


def carry_acceptance(run: Run) -> None:
    """An acceptance is of the checks that were shown. It outlives their verdict, and covers nothing else."""
    question, verdict = asked(run.task, _key(run)), run.state.verdict
    if question and question.option == "accept" and verdict and verdict.state == "unachievable":
        _accept(run, verdict)


def _accept(run: Run, verdict: Verdict) -> None:
    if run.state.by_hand != (ids := tuple(check.id for check in verdict.unachievable)):
        run.task.record(e.GoalAccepted(check_ids=ids))


def _key(run: Run) -> str:
    return f"unachievable:{run.state.evidence_seq}"
