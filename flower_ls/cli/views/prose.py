"""Text of several lines, such as a question or a stop that lists the checks' results."""

import re
from collections.abc import Iterator

from flower_ls.cli.terminal.text import GAP, Line, line

BULLET = re.compile(r" *[-*] ")


def paragraphs(text: str, indent: int = 0) -> Iterator[Line]:
    """Every line of `text`. Those that go on from an item of a list hang under it."""
    hang = 0
    for row in text.splitlines():
        if not row.strip():
            hang = 0
            yield GAP
        elif bullet := BULLET.match(row):
            hang = bullet.end()
            yield line(row[hang:], lead=bullet[0], indent=indent)
        else:
            yield line(row.removeprefix(" " * hang), indent=indent + hang)
