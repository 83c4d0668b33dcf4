"""A patch for a person: in colour, or as a count of lines for each file."""

import codecs
import math
from collections.abc import Iterator
from dataclasses import dataclass

from rich.text import Text

from flower_ls.cli.terminal.text import Line, exact, line, styled
from flower_ls.cli.views.files import name
from flower_ls.domain.text import count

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
    """Nothing in a file is hidden from its reviewer: what a terminal would obey or swallow is spelled."""
    for _, row, in_a_hunk in _rows(patch):
        if row == _BINARY:
            yield styled("A binary file, which a piped patch holds in full.", style="dim")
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
    """Each row after the header of its file, and whether it is in a hunk. Binary data is passed over."""
    header, in_a_hunk, binary = b"", False, False
    for row in patch.split(b"\n"):
        if row.startswith(_HEADER):
            header, in_a_hunk, binary = row, False, False
        in_a_hunk |= row.startswith(b"@@")
        if row and not binary:
            yield header, row, in_a_hunk
        binary |= row == _BINARY


def _path(header: bytes) -> str:
    """A header names its file twice, since no renames are looked for; an odd name is quoted as in C."""
    both = header.removeprefix(_HEADER)
    path = both[: len(both) // 2]
    if path.startswith(b'"'):
        path = codecs.decode(path[1:-1], "unicode_escape").encode("latin-1")
    return path.removeprefix(b"a/").decode(errors="backslashreplace")
