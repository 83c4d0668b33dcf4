"""A task's diagnostics: on the lines of its goal, and on the lines that its judge names."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from flower_ls.domain.lints import lints
from flower_ls.domain.text import head_and_tail
from flower_ls.domain.verdict import CheckResult
from flower_ls.server.lsp.peer import Level
from flower_ls.server.lsp.sheet import Row, Sheet


class Place(NamedTuple):
    """A whole line of a file."""

    uri: str
    line: int
    text: str

    @classmethod
    def on(cls, uri: str, lines: list[str], line: int) -> "Place":
        line = max(1, min(line, len(lines)))
        return cls(uri, line, lines[line - 1])


class Mark(NamedTuple):
    place: Place
    level: Level
    code: str
    message: str
    related: tuple[Place, str] | None = None


Locate = Callable[[CheckResult], Place | None]


def marks(sheet: Sheet, uri: str, locate: Locate, *, with_lints: bool) -> Iterator[Mark]:
    def place(line: int) -> Place:
        return Place.on(uri, sheet.lines, line)

    if problem := sheet.problem:
        message = f"{problem.problem} The last good revision stays in force."
        yield Mark(place(problem.line), Level.ERROR, "invalid_goal", message)
    for row in sheet.rows:
        yield from _of_row(row, place(row.check.line), locate)
    judged = {row.check.line for row in sheet.rows if row.result and not row.stale}
    for lint in lints([row.check for row in sheet.rows]) if with_lints else ():
        if lint.serious or lint.line not in judged:  # a verdict says more than a remark on how it is reached
            yield Mark(place(lint.line), Level.WARNING if lint.serious else Level.INFO, lint.code, lint.text)


def _of_row(row: Row, place: Place, locate: Locate) -> Iterator[Mark]:
    check, result = row.check, row.result
    trial = row.trial if row.trial and not row.trial.stale else None
    if trial and not trial.passed and (result is None or row.stale or result.state == "achieved"):
        yield Mark(place, Level.ERROR, check.id, _sentence(trial.words, trial.result))
    if result is None or result.state == "achieved" or (row.stale and trial):
        return
    message = _sentence(row.words, result)
    if row.stale:  # the line that the judge named may be anywhere by now
        yield Mark(place, Level.INFO, check.id, message)
        return
    level, source = Level.ERROR if result.state == "not_achieved" else Level.WARNING, locate(result)
    yield Mark(place, level, check.id, message, source and (source, "The judge points here."))
    if source:
        yield Mark(source, level, check.id, f"{message}\nThe check: {check.text}", (place, check.text))


def _sentence(words: str, result: CheckResult) -> str:
    return f"{words.capitalize()}: {head_and_tail(result.reason or result.text, 2000)}"
