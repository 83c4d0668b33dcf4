"""Chooses how lines are read from the user."""

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Protocol

from flower_ls.cli.terminal.gestures import Gestures
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.stdin import PipedLines, TypedLines
from flower_ls.cli.terminal.system import can_draw

StatusLine = Callable[[int], str]
"""Gives the live status line for a width."""


class Keyboard(Protocol):
    """`hint` says what may be typed."""

    @property
    def attended(self) -> bool:
        """Whether a person types the lines, as they are asked for."""

    async def read(self, hint: str, *, takes_draft: bool = False) -> str | None:
        """The next line, or None when a pipe has no more. Only with `takes_draft` may it be begun already."""

    async def listen(self, hint: str, hear: Callable[[str], None]) -> None:
        """Passes on each line that a person types unasked, until it is cancelled."""


@asynccontextmanager
async def open_keyboard(screen: Screen, gestures: Gestures, status: StatusLine) -> AsyncIterator[Keyboard]:
    if not sys.stdin.isatty():
        yield PipedLines()
    elif screen.stream is sys.stdout and can_draw(sys.stdout.fileno()):
        from flower_ls.cli.terminal.footer import open_footer

        async with open_footer(screen, gestures, status) as footer:
            yield footer
    else:
        yield TypedLines(gestures)
