"""Models goal.md as the editor shows it: each check with its results and its actions."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from flower_ls.domain import goal_text
from flower_ls.domain.goal import Check, revise
from flower_ls.domain.prices import dollars
from flower_ls.domain.record import Json
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import fenced, head_and_tail, lines_of, same_text, without_escapes
from flower_ls.domain.verdict import CheckResult
from flower_ls.server.lsp.client import printable
from flower_ls.service import TaskView

_SIGNS = {"achieved": "✓", "not_achieved": "✗", "unachievable": "!"}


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

    @property
    def words(self) -> str:
        return _words(self.result.state, self.stale) if self.result else "not judged yet"

    @property
    def label(self) -> str:
        if self.result:
            parts = [f"{_SIGNS[self.result.state]} {self.words}", *remarks(self.result)]
        else:
            parts = ["! unverifiable" if self.check.unverifiable else f"○ {self.words}"]
        if self.running:
            parts.append("running…")
        elif self.trial:
            parts.append(f"{_SIGNS[self.trial.result.state]} {self.trial.words}")
        return " · ".join(parts)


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
        checks = revise(state.goal, text, *read).checks if isinstance(read, tuple) else ()
        results = {result.id: result for result in state.verdict.checks} if state.verdict else {}
        ends = [*(check.line for check in checks), len(self.lines) + 1][1:]
        self.rows: list[Row] = []
        for check, end in zip(checks, ends, strict=True):
            result, trial = results.get(check.id), trials.get(check.id)
            edited = result is not None and not (_ran(check, result) and check.text == result.text)
            stale = edited or (state.verdict is not None and state.verdict.stale)
            trial = trial if trial and _ran(check, trial.result) else None
            self.rows.append(Row(check, self._extent(check, end), result, stale, trial, check.id in running))

    @property
    def heading(self) -> str:
        if (verdict := self.state.verdict) is None:
            return "○ not judged yet"
        return f"{_SIGNS[verdict.state]} {_words(verdict.state, verdict.stale)} in round {verdict.round}"

    def hints(self) -> list[Hint]:
        title = f"{self.heading} · {cost_of(self.state)}" + ("" if self.in_force else " · edit not applied")
        return [
            Hint(self.title, title, self.state.status.message),
            *(
                Hint(row.check.line, row.label, row.result.reason if row.result else None)
                for row in self.rows
            ),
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


def _words(state: str, stale: bool) -> str:
    return state.replace("_", " ") + (" (stale)" if stale else "")


def _ran(check: Check, result: CheckResult) -> bool:
    return (check.run, check.expect) == (result.run, result.expect)


@lru_cache(maxsize=8)
def _read(text: str) -> tuple[str, list[Check]] | goal_text.GoalSyntaxError:
    try:
        return goal_text.parse(text)
    except goal_text.GoalSyntaxError as problem:
        return problem.with_traceback(None)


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


def evidence(task: TaskView, row: Row, *, markdown: bool) -> str:
    parts = list(_parts(task, row))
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
        yield from _findings(row.trial.result)
    if row.result and verdict:
        heading = [f"{check.id}: {row.words} in round {verdict.round}", *remarks(row.result)]
        yield _Part(" · ".join([*heading, _when(task.judged_at())]))
        yield from _findings(row.result)
    elif not row.trial:
        yield _Part(f"{check.id}: {row.words}")
        if check.unverifiable:
            yield _Part("You need to verify this check, because:", check.unverifiable)
        elif check.run:
            yield _Part("Command:", check.run, "sh")
        else:
            yield _Part("This check has no command, so the judge decides by inspection.")


def _findings(result: CheckResult) -> Iterator[_Part]:
    if result.reason:
        yield _Part("Reason:", head_and_tail(result.reason, 2000))
    if result.path:
        yield _Part("The judge points to:", result.path + (f":{result.line}" if result.line else ""))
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
