"""Reads the user's lines: from a terminal's prompt, a pipe, or a terminal that cannot be drawn on."""

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Protocol

import anyio

from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.signals import Signal, Signals
from flower_ls.cli.terminal.system import Input, can_draw


class PipedLines:
    """Lines from a pipe or a file. A cancelled read loses no input."""

    attended = False

    def __init__(self) -> None:
        self._input = Input()
        self._buffer = b""
        self._ended = False

    async def read(self, hint: str, *, takes_draft: bool = False) -> str | None:
        while b"\n" not in self._buffer and not self._ended:
            chunk = await self._input.read()
            self._buffer += chunk
            self._ended = not chunk
        if not self._buffer:
            return None
        first, _, self._buffer = self._buffer.partition(b"\n")
        return first.decode("utf-8-sig", "replace").strip()

    async def listen(self, hint: str, on_line: Callable[[str], None]) -> None:
        """Reads nothing, because every piped line is reserved for a question."""
        await anyio.sleep_forever()


class TypedLines:
    """Lines from a person, edited by the terminal itself."""

    attended = True

    def __init__(self, signals: Signals) -> None:
        self._signals = signals
        self._input = Input()
        self._prompts = Screen(sys.stderr)
        self._turn = anyio.Lock()
        self._listening = anyio.CancelScope()
        self._asking = False

    async def read(self, hint: str, *, takes_draft: bool = False) -> str:
        self._asking = True
        self._listening.cancel()
        try:
            async with self._turn:
                self._input.forget()  # earlier input must not answer this question
                self._prompts.say(f"› {hint}", "dim")
                return await self._line()
        finally:
            self._asking = False

    async def listen(self, hint: str, on_line: Callable[[str], None]) -> None:
        self._input.forget()
        self._prompts.say(f"› {hint}", "dim")
        while True:
            async with self._turn:
                with anyio.CancelScope() as self._listening:
                    if not self._asking and (typed := await self._line()):
                        on_line(typed)

    async def _line(self) -> str:
        typed = await self._input.read()
        if not typed:
            self._signals.add(Signal.LEAVE)
            await anyio.sleep_forever()
        return typed.decode(sys.stdin.encoding, "replace").strip()


StatusLine = Callable[[int], str]
"""Returns the live status line for a width."""


class Keyboard(Protocol):
    """A source of the user's lines. `hint` says what may be typed."""

    @property
    def attended(self) -> bool:
        """Whether a person types the lines, as they are asked for."""

    async def read(self, hint: str, *, takes_draft: bool = False) -> str | None:
        """The next line, or None at the end of a pipe. `takes_draft` accepts a line begun earlier."""

    async def listen(self, hint: str, on_line: Callable[[str], None]) -> None:
        """Passes on each line that is typed while no question is open, until cancelled."""


@asynccontextmanager
async def open_keyboard(screen: Screen, signals: Signals, status: StatusLine) -> AsyncIterator[Keyboard]:
    if not sys.stdin.isatty():
        yield PipedLines()
    elif screen.stream is sys.stdout and can_draw(sys.stdout.fileno()):
        from flower_ls.cli.terminal.footer import open_footer

        async with open_footer(screen, signals, status) as footer:
            yield footer
    else:
        yield TypedLines(signals)
