"""Models goal.md as the editor shows it: each check with its results and its actions."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from flower_ls.domain import goal_text
from flower_ls.domain.findings import Finding
from flower_ls.domain.goal import SUITE, Check, revise
from flower_ls.domain.goal_text.blocks import read_blocks
from flower_ls.domain.prices import dollars
from flower_ls.domain.record import Json
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import count, fenced, head_and_tail, lines_of, same_text, without_escapes
from flower_ls.domain.verdict import CheckResult
from flower_ls.server.lsp.client import printable
from flower_ls.service import TaskView

_SIGNS = {"achieved": "✓", "not_achieved": "✗", "unachievable": "!", "not_run": "○"}
_STALE = "The goal or the files have changed since the verdict. Send a message to have the work judged again."


class Trial(NamedTuple):
    """The result of a command that the user ran. It is not a verdict; only that user's editor shows it."""

    result: CheckResult
    at: datetime
    stale: bool = False

    @property
    def passed(self) -> bool:
        return self.result.state == "achieved"

    @property
    def words(self) -> str:
        return _words("command passed" if self.passed else "command failed", self.stale)


class Row(NamedTuple):
    check: Check
    lines: range
    result: CheckResult | None
    """From the last verdict."""
    stale: bool
    trial: Trial | None
    running: bool
    findings: Sequence[Finding]

    @property
    def words(self) -> str:
        if self.check.id == SUITE.id:  # it has no ruling
            if self.result is None or self.result.deferred:
                return "not run yet"
            return _words("failed" if self.result.reason else "passed", self.stale)
        return _words(self.result.state, self.stale) if self.result else "not judged yet"

    @property
    def label(self) -> str:
        if self.result:
            sign = _SIGNS[self.result.state]
            parts = [f"{sign} {self.words}", *remarks(self.result), *_tally(self.findings)]
            parts += _tests(self.result)
        else:
            parts = ["! unverifiable" if self.check.unverifiable else f"○ {self.words}"]
        if self.running:
            parts.append("running…")
        elif self.trial:
            parts.append(f"{_SIGNS[self.trial.result.state]} {self.trial.words}")
            parts += _tests(self.trial.result)
        return " · ".join(parts)

    @property
    def tooltip(self) -> str:
        said = [self.result.reason, *self.result.notes] if self.result else []
        return "\n".join(filter(None, [*said, *map(describe, self.findings)]))


class Hint(NamedTuple):
    line: int
    label: str
    tooltip: str | None


class GoalView:
    """The text may differ from the current goal, so its checks are matched against that goal's."""

    def __init__(
        self, state: TaskState, text: str, trials: Mapping[str, Trial], running: Collection[str]
    ) -> None:
        assert state.goal is not None
        self.state, self.lines = state, lines_of(text)
        self.title = goal_text.title_line(self.lines)
        self.in_force = same_text(text, state.goal.markdown)
        read = _read(text)
        self.problem = read if isinstance(read, goal_text.GoalSyntaxError) else None
        goal = revise(state.goal, text, *read) if isinstance(read, tuple) else None
        checks = [check for check in (*goal.checks, goal.suite) if check] if goal else []
        self.findings = state.verdict.findings if state.verdict else ()
        results = {result.id: result for result in state.verdict.checks} if state.verdict else {}
        if state.verdict and (suite := state.verdict.suite_result):
            results[SUITE.id] = suite
        starts = [*(check.line for check in checks), *(_headings(text) if goal else ()), len(self.lines) + 1]
        self.rows_and_suite: list[Row] = []
        for check in checks:
            lines = self._extent(check, min(start for start in starts if start > check.line))
            result, trial = results.get(check.id), trials.get(check.id)
            edited = result is not None and not (_ran(check, result) and check.text == result.text)
            stale = edited or (state.verdict is not None and state.verdict.stale)
            trial = trial if trial and _ran(check, trial.result) else None
            own = [finding for finding in self.findings if finding.check_id == check.id]
            self.rows_and_suite.append(Row(check, lines, result, stale, trial, check.id in running, own))
        self.rows = [row for row in self.rows_and_suite if row.check.id != SUITE.id]

    @property
    def heading(self) -> str:
        if (verdict := self.state.verdict) is None:
            return "○ not judged yet"
        ruling = f"{_words(verdict.state, verdict.stale)} in round {verdict.round}"
        if done := done_with_findings(self.state):
            return f"! {done} · {ruling}"
        return " · ".join([f"{_SIGNS[verdict.state]} {ruling}", *_tally(verdict.findings)])

    def hints(self) -> list[Hint]:
        title = f"{self.heading} · {cost_of(self.state)}" + ("" if self.in_force else " · edit not applied")
        status, verdict = self.state.status, self.state.verdict
        outdated = status.status == "done" and verdict and verdict.stale
        return [
            Hint(self.title, title, _STALE if outdated else status.message),
            *(Hint(row.check.line, row.label, row.tooltip) for row in self.rows_and_suite),
        ]

    def _extent(self, check: Check, end: int) -> range:
        while end - 1 > check.line and not self.lines[end - 2].strip():
            end -= 1
        return range(check.line, end)


def cost_of(state: TaskState) -> str:
    return dollars(state.cost_usd, state.estimated)


def cost_and_budget(state: TaskState) -> str:
    budget = state.options.budget_usd
    return cost_of(state) + (f" of {dollars(budget)}" if budget else "")


def remarks(result: CheckResult) -> list[str]:
    return [remark.replace("_", " ") for remark in result.remarks]


def done_with_findings(state: TaskState) -> str | None:
    """The outcome of a task that is done, if its verdict holds and has findings."""
    verdict, status = state.verdict, state.status
    if status.status != "done" or status.reason == "unjudged" or not verdict or verdict.stale:
        return None
    return f"Done, {count(len(verdict.to_review), 'thing')} to review" if verdict.to_review else None


def describe(finding: Finding, *, stale: bool = False) -> str:
    excuse = "" if finding.excused is None else f"\nExcused by the judge: {finding.excused}"
    kind = _words("Blocking" if finding.blocks else "To review", stale)
    return f"{kind}: {head_and_tail(finding.text, 2000)}{head_and_tail(excuse, 2000)}"


def place_of(cited: Finding | CheckResult) -> str:
    return (cited.path or "") + (f":{cited.line}" if cited.path and cited.line else "")


def _tally(findings: Sequence[Finding]) -> Iterator[str]:
    if blocking := sum(finding.blocks for finding in findings):
        yield f"✗ {count(blocking, 'blocking finding')}"
    if others := len(findings) - blocking:
        yield f"! {count(others, 'thing')} to review"


def _tests(result: CheckResult) -> Iterator[str]:
    if result.tests:
        yield result.tests.summary
    if result.notes:
        yield count(len(result.notes), "note")


def _words(state: str, stale: bool) -> str:
    return state.replace("_", " ") + (" (stale)" if stale else "")


def _ran(check: Check, result: CheckResult) -> bool:
    return (check.run, check.expect) == (result.run, result.expect)


@lru_cache(maxsize=8)
def _read(text: str) -> tuple[str, list[Check], Check | None] | goal_text.GoalSyntaxError:
    try:
        return goal_text.parse(text)
    except goal_text.GoalSyntaxError as problem:
        return problem.with_traceback(None)


@lru_cache(maxsize=8)
def _headings(text: str) -> list[int]:
    blocks = read_blocks(lines_of(text.removeprefix("\ufeff")))
    return [block.line for block in blocks if block.kind == "heading"]


class Action(NamedTuple):
    title: str
    command: str
    argument: Json
    lines: range | None = None
    """The lines of the action's check. None if the action applies to the whole task."""


def actions(view: GoalView, task_id: str, *, own_ui: bool) -> Iterator[Action]:
    state, task = view.state, {"taskId": task_id}
    for question in state.open_questions:
        if question.kind == "approval":
            answer = {**task, "questionId": question.question_id, "option": "approve"}
            yield Action("Approve", "flower.answer", answer)
    if state.open_questions and not own_ui:
        yield Action("Answer…", "flower.ask", task)
    runnable = [row for row in view.rows if row.check.command] if state.approved_goal else []
    if runnable:
        yield Action("Run all", "flower.verify", task)
    if state.active:
        yield Action("Stop", "flower.stop", task)
    elif state.status.status != "done" or state.has_news:
        yield Action("Resume", "flower.resume", task)
    yield Action(cost_and_budget(state), "flower.showCost", task)
    if not state.active and not own_ui:
        yield Action("Report", "flower.report", task)
        if state.status.status == "done" and not state.committed:
            yield Action("Commit", "flower.writeCommit", task)
    for row in runnable:
        yield run_check(task_id, row.check.id)._replace(lines=row.lines)


def run_check(task_id: str, check_id: str) -> Action:
    return Action("Run check", "flower.verify", {"taskId": task_id, "checkIds": [check_id]})


_LAST_LINES, _LAST_CHARACTERS = 20, 2000


class _Part(NamedTuple):
    """`caption` is trusted. `quoted` is untrusted, and must be shown as plain text."""

    caption: str
    quoted: str | None = None
    language: str = "text"


def evidence(task: TaskView, view: GoalView, line: int, *, markdown: bool) -> str:
    """The hover: a check's evidence and findings, or on the title all findings. It is empty elsewhere."""
    if row := next((row for row in view.rows_and_suite if line in row.lines), None):
        parts = [*_parts(task, row), *_of_findings(row.findings)]
    else:
        parts = (
            [_Part(view.heading), *_of_findings(view.findings)]
            if view.findings and line == view.title
            else []
        )
    if markdown:
        return "\n\n".join(
            f"{caption}\n{fenced(printable(quoted), language)}" if quoted else f"**{caption}**"
            for caption, quoted, language in parts
        )
    return "\n\n".join(f"{caption}\n{printable(quoted or '')}".rstrip() for caption, quoted, _ in parts)


def _parts(task: TaskView, row: Row) -> Iterator[_Part]:
    check, verdict = row.check, task.state.verdict
    if row.trial:
        yield _Part(f"{check.id}: {row.trial.words} when you ran it · {_when(row.trial.at)}")
        yield from _of_result(row.trial.result)
    if row.result and verdict:
        heading = [f"{check.id}: {row.words} in round {verdict.round}", *remarks(row.result)]
        yield _Part(" · ".join([*heading, _when(task.judged_at())]))
        yield from _of_result(row.result)
    elif not row.trial:
        yield _Part(f"{check.id}: {row.words}")
        if check.unverifiable:
            yield _Part("You need to verify this check, because:", check.unverifiable)
        elif check.run:
            yield _Part("Command:", check.run, "sh")
        else:
            yield _Part("This check has no command, so the judge decides by inspection.")


def _of_findings(findings: Iterable[Finding]) -> Iterator[_Part]:
    for finding in findings:
        details = [describe(finding), place_of(finding), finding.run and f"$ {finding.run}"]
        output = without_escapes(finding.output or "").rstrip()[-_LAST_CHARACTERS:]
        yield _Part(
            f"Finding {finding.id}, by the {finding.by}:", "\n".join(filter(None, [*details, output]))
        )


def _of_result(result: CheckResult) -> Iterator[_Part]:
    if result.tests:
        failing = [f"✗ {case.title}" for case in result.tests.failing[:_LAST_LINES]]
        yield _Part("Tests:", "\n".join([result.tests.summary, *failing]))
    if result.notes:
        yield _Part("Notes:", "\n".join(result.notes))
    if result.reason:
        yield _Part("Reason:", head_and_tail(result.reason, 2000))
    if result.path:
        yield _Part("The judge points to:", place_of(result))
    if result.run and result.duration_s is not None and not result.deferred:
        ending = "ended by flower" if result.exit_code is None else f"exit code {result.exit_code}"
        yield _Part(f"Command ({ending}, {result.duration_s:.1f} s):", result.run, "sh")
        if result.expect:
            yield _Part("Expected in the output:", result.expect)
        output = without_escapes(result.output or "").rstrip()
        lines = lines_of(output)
        end = "\n".join(lines[-_LAST_LINES:])[-_LAST_CHARACTERS:]
        whole = len(lines) <= _LAST_LINES and len(output) <= _LAST_CHARACTERS
        yield _Part("Output:" if whole else "The end of the output:", end or "(none)")
    if result.original:
        yield _Part("The command before its appeal:", result.original.run, "sh")
    if result.evidence:
        yield _Part("Saved files:", "\n".join(result.evidence))


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"
