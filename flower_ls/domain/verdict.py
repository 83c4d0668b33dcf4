"""Computes a verdict from the commands' evidence and the judge's rulings, without a model."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from types import MappingProxyType
from typing import Annotated, Literal, NamedTuple, get_args

from msgspec.structs import force_setattr, replace

from flower_ls.domain.findings import Finding
from flower_ls.domain.goal import SUITE, Check, Command, Goal
from flower_ls.domain.record import Record, doc
from flower_ls.domain.test_results import Report, TestCounts

VerdictState = Literal["achieved", "not_achieved", "unachievable"]


class CommandRun(Record, frozen=True, kw_only=True):
    """What happened when the runtime ran one check's command."""

    id: Annotated[str, doc("The check's id.")]
    run: str
    output: Annotated[str, doc("stdout and stderr together; the middle of a long one is cut.")]
    duration_s: float
    exit_code: Annotated[int | None, doc("Absent when the runtime had to end the command.")] = None
    failure: Annotated[str | None, doc("Why it did not pass. Absent when it passed.")] = None
    attempts: int = 1
    flaky: Annotated[bool, doc("It passed only on a retry.")] = False
    timed_out: bool = False
    deferred: Annotated[bool, doc("It is slow, and was not run because a quick check failed.")] = False
    evidence: Annotated[tuple[str, ...], doc("The files that it saved, as absolute paths.")] = ()
    tests: Annotated[TestCounts | None, doc("Present if its test runner is known.")] = None
    notes: Annotated[tuple[str, ...], doc("Each proof rule that could not be applied to it, and why.")] = ()
    wrote: Annotated[tuple[str, ...], doc("The first 100 files that it changed in the workspace.")] = ()


class Ran(NamedTuple):
    run: CommandRun
    report: Report | None = None
    """None if no known test runner reported."""


class Evidence(Record, frozen=True, kw_only=True):
    """One run of all of a goal's commands, and the tree that they left."""

    goal_revision: int
    tree: str
    runs: tuple[CommandRun, ...]
    suite: CommandRun | None = None
    findings: tuple[Finding, ...] = ()


class Ruling(Record, frozen=True, kw_only=True):
    """The judge's decision on one check."""

    id: str
    state: VerdictState
    reason: Annotated[str, doc("What you saw. For a failure: what is missing, not how to fix it.")]
    path: Annotated[str | None, doc("The file that shows it, relative to the workspace.")] = None
    line: int | None = None
    appeal: Annotated[Command | None, doc("Only if the command itself is faulty: a better one.")] = None


Remark = Literal["flaky", "timed_out", "deferred", "appealed"]


class CheckResult(Record, frozen=True, kw_only=True):
    """The result of one check."""

    id: str
    state: Annotated[VerdictState | Literal["not_run"], doc("`not_run` comes only from flower/verify.")]
    text: str
    reason: str | None = None
    run: str | None = None
    expect: str | None = None
    exit_code: int | None = None
    output: str | None = None
    duration_s: float | None = None
    path: Annotated[str | None, doc("The file that the judge points to.")] = None
    line: Annotated[int | None, doc("The line in that file.")] = None
    flaky: Annotated[bool, doc("Its command passed only on a retry.")] = False
    timed_out: bool = False
    deferred: Annotated[bool, doc("It is slow, and was not run because a quick check failed.")] = False
    evidence: Annotated[tuple[str, ...], doc("The files that its command saved, as absolute paths.")] = ()
    original: Annotated[Command | None, doc("Its command before an appeal changed it.")] = None
    tests: Annotated[TestCounts | None, doc("Present if its test runner is known.")] = None
    notes: Annotated[tuple[str, ...], doc("Each proof rule that could not be applied to it, and why.")] = ()
    remarks: Annotated[tuple[Remark, ...], doc("What a client shows beside its state.")] = ()

    def __post_init__(self) -> None:
        """Derived here, so that results stored without remarks have them too."""
        facts = (self.flaky, self.timed_out, self.deferred, self.original is not None)
        force_setattr(self, "remarks", tuple(compress(get_args(Remark), facts)))


class Verdict(Record, frozen=True, kw_only=True):
    """The outcome of one round."""

    round: int
    state: VerdictState
    goal_revision: int
    tree: Annotated[str, doc("The id of the snapshot that was ruled on.")]
    stale: Annotated[bool, doc("The goal or the tree has changed since.")]
    checks: tuple[CheckResult, ...]
    findings: Annotated[tuple[Finding, ...], doc("Blocking ones first. Absent if there are none.")] = ()
    suite: Annotated[CommandRun | None, doc("The suite's run after the work. It has no ruling.")] = None
    suite_state: Annotated[
        Literal["achieved", "not_achieved", "not_run"] | None,
        doc(
            "The state to show for `suite`: `not_achieved` if it failed and has a blocking finding, "
            "`achieved` if neither is so, and otherwise `not_run`, since it may have failed before the work."
        ),
    ] = None

    def __post_init__(self) -> None:
        """Derived here, so that verdicts stored without it have it too."""
        state = None
        if self.suite:
            failed = bool(self.suite.failure)
            blocks = any(finding.blocks and finding.check_id == SUITE.id for finding in self.findings)
            state = "not_achieved" if failed and blocks else "not_run" if failed or blocks else "achieved"
        force_setattr(self, "suite_state", state)

    @property
    def suite_result(self) -> CheckResult | None:
        if not (self.suite and self.suite_state):
            return None
        return _result(replace(SUITE, run=self.suite.run), self.suite, self.suite_state, self.suite.failure)

    @property
    def to_review(self) -> list[Finding]:
        """The findings that do not block, including the excused ones."""
        return [finding for finding in self.findings if not finding.blocks]

    @property
    def unachievable(self) -> list[CheckResult]:
        return [check for check in self.checks if check.state == "unachievable"]

    @property
    def failing(self) -> set[str]:
        checks = (check.id for check in self.checks if check.state != "achieved")
        return {*checks, *(finding.id for finding in self.findings if finding.blocks)}


def add_up(
    round_: int,
    goal: Goal,
    evidence: Sequence[Evidence],
    rulings: Iterable[Ruling],
    originals: Mapping[str, Command] = MappingProxyType({}),
    findings: Sequence[Finding] = (),
) -> Verdict:
    """The verdict of a round. A command must have passed in every run of `evidence`.

    The commands run a second time if the tree changed during judging, so a judge can neither
    make a failed command pass nor break a passing one unnoticed.
    """
    ruled = {ruling.id: ruling for ruling in rulings}
    results = []
    for check in goal.checks:
        runs = [run for each in evidence for run in each.runs if run.id == check.id]
        worst = next((run for run in runs if run.failure), runs[-1] if runs else None)
        ruling = ruled.get(check.id)
        result = _result(check, worst, *_decide(check, worst, ruling))
        place = {"path": ruling.path, "line": ruling.line} if ruling else {}
        results.append(replace(result, original=originals.get(check.id), **place))
    states = {result.state for result in results} | {"not_achieved" for each in findings if each.blocks}
    worst_first: tuple[VerdictState, ...] = ("not_achieved", "unachievable", "achieved")
    return Verdict(
        round=round_,
        state=next((state for state in worst_first if state in states), "not_achieved"),
        goal_revision=goal.revision,
        tree=evidence[-1].tree,
        stale=False,
        checks=tuple(results),
        findings=tuple(sorted(findings, key=lambda finding: not finding.blocks)),
        suite=evidence[-1].suite,
    )


def by_command(check: Check, run: CommandRun | None) -> CheckResult:
    """Returns a check's result from its command alone, without a judge."""
    if run is None:
        return _result(check, None, "not_run", check.unverifiable or "It has no command.")
    return _result(check, run, "not_achieved" if run.failure else "achieved", run.failure)


def _result(
    check: Check, run: CommandRun | None, state: VerdictState | Literal["not_run"], reason: str | None
) -> CheckResult:
    result = CheckResult(
        id=check.id, state=state, text=check.text, reason=reason, run=check.run, expect=check.expect
    )
    shared = (
        "exit_code",
        "output",
        "duration_s",
        "flaky",
        "timed_out",
        "deferred",
        "evidence",
        "tests",
        "notes",
    )
    return replace(result, **{name: getattr(run, name) for name in shared}) if run else result


def _decide(check: Check, run: CommandRun | None, ruling: Ruling | None) -> tuple[VerdictState, str]:
    if check.unverifiable:
        return "unachievable", check.unverifiable
    failure = run.failure if run else "The command was not run." if check.command else None
    if ruling is None or (run and run.deferred):
        return "not_achieved", failure or "The judge did not rule on this check."
    if failure is None:
        return ruling.state, ruling.reason
    if ruling.state == "achieved":
        return "not_achieved", f"{failure}\nThe judge would have passed it, but cannot overrule a command."
    return ruling.state, f"{failure}\n{ruling.reason}"
