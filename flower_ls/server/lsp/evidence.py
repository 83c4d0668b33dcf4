"""The hover of a check: what was run, what came of it, and when."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from flower_ls.domain import entries as e
from flower_ls.domain.text import fenced, head_and_tail, lines_of, without_escapes
from flower_ls.domain.verdict import CheckResult
from flower_ls.runtime.task import Task
from flower_ls.server.lsp.plain import printable
from flower_ls.server.lsp.sheet import Row, remarks

_LAST_LINES, _LAST_CHARACTERS = 20, 2000
_PAGE = 200


class _Part(NamedTuple):
    """`caption` is ours. `quoted` is anybody's, and must stay text."""

    caption: str
    quoted: str | None = None
    language: str = "text"


def evidence(task: Task, row: Row, *, markdown: bool) -> str:
    parts = list(_parts(task, row))
    if markdown:
        return "\n\n".join(
            f"{caption}\n{fenced(printable(quoted), language)}" if quoted else f"**{caption}**"
            for caption, quoted, language in parts
        )
    return "\n\n".join(f"{caption}\n{printable(quoted or '')}".rstrip() for caption, quoted, _ in parts)


def _parts(task: Task, row: Row) -> Iterator[_Part]:
    check, verdict = row.check, task.state.verdict
    if row.trial:
        yield _Part(f"{check.id}: {row.trial.words} when you ran it · {_when(row.trial.at)}")
        yield from _findings(row.trial.result)
    if row.result and verdict:
        heading = [f"{check.id}: {row.words} in round {verdict.round}", *remarks(row.result)]
        yield _Part(" · ".join([*heading, _when(_judged_at(task))]))
        yield from _findings(row.result)
    elif not row.trial:
        yield _Part(f"{check.id}: {row.words}")
        if check.unverifiable:
            yield _Part("It is left to you, because:", check.unverifiable)
        elif check.run:
            yield _Part("Command:", check.run, "sh")
        else:
            yield _Part("It has no command, so the judge rules by looking.")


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
        yield _Part("Files that it saved:", "\n".join(result.evidence))


def _judged_at(task: Task) -> datetime:
    for last in range(task.seq, 0, -_PAGE):
        for stamped in reversed(task.site.journal.after(task.id, max(0, last - _PAGE), _PAGE)):
            if isinstance(stamped.entry, e.VerdictChanged) and not stamped.entry.verdict.stale:
                return datetime.fromisoformat(stamped.at)
    return datetime.fromisoformat(task.state.since)


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"
