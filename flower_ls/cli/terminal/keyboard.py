"""Chooses how lines are read from the user."""

import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Protocol

from flower_ls.cli.terminal.gestures import Gestures
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.stdin import PipedLines, TypedLines

StatusLine = Callable[[int], str]
"""Gives the live status line for a width."""


class Keyboard(Protocol):
    @property
    def attended(self) -> bool:
        """Whether a person types the lines, as they are asked for."""

    async def read(self, hint: str) -> str | None:
        """The next line, or None when a pipe has no more. `hint` says what may be typed."""


@asynccontextmanager
async def open_keyboard(screen: Screen, gestures: Gestures, status: StatusLine) -> AsyncIterator[Keyboard]:
    if not sys.stdin.isatty():
        yield PipedLines()
    elif screen.stream is sys.stdout and _can_draw():
        from flower_ls.cli.terminal.footer import open_footer

        async with open_footer(screen, gestures, status) as footer:
            yield footer
    else:
        yield TypedLines(gestures)


def _can_draw() -> bool:
    """Whether the terminal is ours alone. Behind tee, or as a background job, it is not."""
    if not sys.stdout.isatty() or os.environ.get("TERM", "dumb") == "dumb":
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # no job control, so no other job
        return True
