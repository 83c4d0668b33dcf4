"""A goal.md as the user sees it: each of its checks beside what is known of that check."""

from collections.abc import Collection, Mapping
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from flower_ls.domain import goal_text
from flower_ls.domain.goal import Check, revise
from flower_ls.domain.prices import dollars
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import lines_of, same_text
from flower_ls.domain.verdict import CheckResult

_SIGNS = {"achieved": "✓", "not_achieved": "✗", "unachievable": "!"}


class Trial(NamedTuple):
    """A command that the user has run. It is no verdict, and only that user's editor shows it."""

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


class Sheet:
    """The text may differ from the goal in force, so its checks are matched to that goal's."""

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
    def standing(self) -> str:
        if (verdict := self.state.verdict) is None:
            return "○ not judged yet"
        return f"{_SIGNS[verdict.state]} {_words(verdict.state, verdict.stale)} in round {verdict.round}"

    def hints(self) -> list[Hint]:
        title = f"{self.standing} · {cost_of(self.state)}" + ("" if self.in_force else " · edit not in force")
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
