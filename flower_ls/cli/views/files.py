"""Formats changed files: reverted, merged or in conflict, and as a patch."""

import codecs
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.text import Text

from flower_ls.cli.terminal.text import GAP, Line, exact, line, styled
from flower_ls.cli.views.next_steps import listed
from flower_ls.domain.text import count
from flower_ls.protocol.messages import ApplyResult, RevertResult


def name(path: str) -> Text:
    """The path on one line, with hidden characters written out."""
    return exact(path, shown="")


def to_revert(plan: RevertResult, *, redo: bool) -> Iterator[Line]:
    if plan.reverted:
        yield line(f"To {'redo' if redo else 'undo'}: {_many(plan.reverted)}", style="bold")
        yield from _names(plan.reverted)
    elif not (plan.conflicts or plan.uncertain):
        yield line(f"There is nothing to {'redo' if redo else 'undo'}.")
    yield from (*_skipped(plan.conflicts), *warnings(plan.warnings))
    yield GAP


def reverted(result: RevertResult, plan: RevertResult, program: str, *, redo: bool) -> Iterator[Line]:
    yield line(f"{'Redone' if redo else 'Undone'}: {_many(result.reverted)}", lead="✓ ", style="bold green")
    if result != plan:  # the files have changed since they were listed
        yield from (*_names(result.reverted), *_skipped(result.conflicts), *warnings(result.warnings))
    if result.reverted and not redo:
        yield from listed(program, {" undo --redo": "reverts this"})


def applied(result: ApplyResult, program: str, *, update: bool) -> Iterator[Line]:
    where = "the copy" if update else "the workspace"
    if result.applied:
        yield line(f"Merged into {where}: {_many(result.applied)}", lead="✓ ", style="bold green")
        yield from _names(result.applied)
    elif not result.conflicts:
        yield line(f"There was nothing to merge into {where}.")
    if result.conflicts:
        effect = "The task was sent a message about it." if update else "Nothing was changed."
        problem = f"You and the task changed the same lines in {_many(result.conflicts)}. {effect}"
        yield from (line(problem, lead="✗ ", style="bold red"), *_names(result.conflicts), GAP)
        suggestions = {} if update else {" apply --update": "merges your changes into the copy"}
        yield from listed(
            program, suggestions | {"": "has the task fix the conflicts", " apply": "tries again"}
        )
    yield from (*warnings(result.warnings), GAP)


def warnings(texts: Sequence[str]) -> Iterator[Line]:
    return (line(name(text), lead="! ", style="yellow") for text in texts)


def _skipped(conflicts: Sequence[str]) -> Iterator[Line]:
    if conflicts:
        problem = f"Skipped, because you changed the same lines: {_many(conflicts)} in conflict"
        yield from (line(problem, lead="✗ ", style="bold red"), *_names(conflicts))


def _names(paths: Iterable[str]) -> Iterator[Line]:
    return (line(name(path), indent=2) for path in paths)


def _many(paths: Sequence[str]) -> str:
    return count(len(paths), "file")


_HEADER = b"diff --git "
_BINARY = b"GIT binary patch"
_IN_A_HUNK = {b"+": "green", b"-": "red", b"@": "cyan", b"\\": "dim"}
_WIDEST_NAME = 56
_WIDEST_BAR = 24


@dataclass
class _Tally:
    added: int = 0
    removed: int = 0
    binary: bool = False


def coloured(patch: bytes) -> Iterator[Text]:
    """Colours a patch. Control and invisible characters are written out, so the reviewer sees them."""
    for _, row, in_a_hunk in _rows(patch):
        if row == _BINARY:
            yield styled("A binary file. Pipe the patch to get its content.", style="dim")
        else:
            style = _IN_A_HUNK.get(row[:1], "") if in_a_hunk else "bold"
            yield styled(exact(row.decode(errors="backslashreplace"), shown="\t"), style=style)


def stat(patch: bytes) -> Iterator[Line]:
    tallies: dict[bytes, _Tally] = {}
    for header, row, in_a_hunk in _rows(patch):
        tally = tallies.setdefault(header, _Tally())
        tally.added += in_a_hunk and row.startswith(b"+")
        tally.removed += in_a_hunk and row.startswith(b"-")
        tally.binary |= row == _BINARY
    names = [name(_path(header)) for header in tallies]
    width = min(max((each.cell_len for each in names), default=0), _WIDEST_NAME)
    scale = _WIDEST_BAR / max([_WIDEST_BAR, *(each.added + each.removed for each in tallies.values())])
    for path, tally in zip(names, tallies.values(), strict=True):
        size = "binary" if tally.binary else tally.added + tally.removed
        plus, minus = "+" * math.ceil(tally.added * scale), "-" * math.ceil(tally.removed * scale)
        yield line(path, " " * (width - path.cell_len), f" | {size:>6} ", (plus, "green"), (minus, "red"))
    added, removed = sum(t.added for t in tallies.values()), sum(t.removed for t in tallies.values())
    total = f"{count(len(tallies), 'file')} changed, {count(added, 'line')} added, {removed} removed"
    yield line(total, style="bold")


def _rows(patch: bytes) -> Iterator[tuple[bytes, bytes, bool]]:
    """Each row with its file's header, and whether it is in a hunk. Binary data is skipped."""
    header, in_a_hunk, binary = b"", False, False
    for row in patch.split(b"\n"):
        if row.startswith(_HEADER):
            header, in_a_hunk, binary = row, False, False
        in_a_hunk |= row.startswith(b"@@")
        if row and not binary:
            yield header, row, in_a_hunk
        binary |= row == _BINARY


def _path(header: bytes) -> str:
    """A header names its file twice, since rename detection is off. An unusual name is C-quoted."""
    both = header.removeprefix(_HEADER)
    path = both[: len(both) // 2]
    if path.startswith(b'"'):
        path = codecs.decode(path[1:-1], "unicode_escape").encode("latin-1")
    return path.removeprefix(b"a/").decode(errors="backslashreplace")
