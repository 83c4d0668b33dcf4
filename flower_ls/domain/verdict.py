"""From the commands' evidence and the judge's rulings to a verdict. Code adds it up, never a model."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

from flower_ls.domain.goal import Check, Goal
from flower_ls.domain.record import Record, doc

VerdictState = Literal["achieved", "not_achieved", "unachievable"]


class CommandRun(Record, frozen=True, kw_only=True):
    """What happened when the runtime ran one check's command."""

    id: Annotated[str, doc("The check's id.")]
    run: str
    output: Annotated[str, doc("stdout and stderr together; the middle of a long one is cut.")]
    duration_s: float
    exit_code: Annotated[int | None, doc("Absent when the runtime had to end the command.")] = None
    failure: Annotated[str | None, doc("Why it did not pass. Absent when it passed.")] = None


class Evidence(Record, frozen=True, kw_only=True):
    """One run of all of a goal's commands, and the tree that they left."""

    goal_revision: int
    tree: str
    runs: tuple[CommandRun, ...]


class Ruling(Record, frozen=True, kw_only=True):
    """The judge's word on one check."""

    id: str
    state: VerdictState
    reason: Annotated[str, doc("What you saw. For a failure: what is missing, not how to mend it.")]
    path: Annotated[str | None, doc("The file that shows it, relative to the workspace.")] = None
    line: int | None = None


class CheckResult(Record, frozen=True, kw_only=True):
    """How one check stands."""

    id: str
    state: VerdictState
    text: str
    reason: str | None = None
    run: str | None = None
    exit_code: int | None = None
    output: str | None = None
    duration_s: float | None = None
    path: Annotated[str | None, doc("The file that the judge points to.")] = None
    line: Annotated[int | None, doc("The line in that file.")] = None


class Verdict(Record, frozen=True, kw_only=True):
    """The outcome of one round."""

    round: int
    state: VerdictState
    goal_revision: int
    tree: Annotated[str, doc("The id of the snapshot that was ruled on.")]
    stale: Annotated[bool, doc("The goal or the tree has changed since.")]
    checks: tuple[CheckResult, ...]

    @property
    def failing(self) -> set[str]:
        return {check.id for check in self.checks if check.state != "achieved"}


def add_up(round_: int, goal: Goal, evidence: Sequence[Evidence], rulings: Iterable[Ruling]) -> Verdict:
    """The verdict of a round. A command must have passed in every run of `evidence`.

    The commands run a second time when the tree changed under the judge, so a judge can neither
    mend what failed nor break what passed without its showing.
    """
    ruled = {ruling.id: ruling for ruling in rulings}
    results = []
    for check in goal.checks:
        runs = [run for each in evidence for run in each.runs if run.id == check.id]
        worst = next((run for run in runs if run.failure), runs[-1] if runs else None)
        results.append(_result(check, worst, ruled.get(check.id)))
    states = {result.state for result in results}
    worst_first: tuple[VerdictState, ...] = ("not_achieved", "unachievable", "achieved")
    return Verdict(
        round=round_,
        state=next((state for state in worst_first if state in states), "not_achieved"),
        goal_revision=goal.revision,
        tree=evidence[-1].tree,
        stale=False,
        checks=tuple(results),
    )


def _result(check: Check, run: CommandRun | None, ruling: Ruling | None) -> CheckResult:
    state, reason = _decide(check, run, ruling)
    return CheckResult(
        id=check.id,
        state=state,
        text=check.text,
        reason=reason,
        run=check.run,
        exit_code=run.exit_code if run else None,
        output=run.output if run else None,
        duration_s=run.duration_s if run else None,
        path=ruling.path if ruling else None,
        line=ruling.line if ruling else None,
    )


def _decide(check: Check, run: CommandRun | None, ruling: Ruling | None) -> tuple[VerdictState, str]:
    if check.unverifiable:
        return "unachievable", check.unverifiable
    failure = run.failure if run else "The command was not run." if check.command else None
    if ruling is None:
        return "not_achieved", failure or "The judge did not rule on this check."
    if failure is None:
        return ruling.state, ruling.reason
    if ruling.state == "achieved":
        return "not_achieved", f"{failure}\nThe judge would have passed it, but cannot overrule a command."
    return ruling.state, f"{failure}\n{ruling.reason}"
