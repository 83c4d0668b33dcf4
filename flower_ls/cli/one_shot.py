"""Shared code for commands that send a few requests to the server and exit."""

import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar

import anyio
import msgspec
from rich.text import Text

from flower_ls.cli.client import Client
from flower_ls.cli.connection import connect
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.terminal.screen import FRAME_S, Screen
from flower_ls.cli.terminal.signals import Signal, Signals, catch_signals
from flower_ls.cli.terminal.system import can_draw
from flower_ls.cli.terminal.text import harmless
from flower_ls.cli.views import summary
from flower_ls.cli.views.status_line import Checking
from flower_ls.protocol.messages import StateResult
from flower_ls.protocol.notifications import DeltaNotice
from flower_ls.task_groups import background, race

T = TypeVar("T")


class OneShot(NamedTuple):
    invocation: Invocation
    client: Client
    signals: Signals

    async def task(self) -> StateResult:
        """The task that --task names, or the current task."""
        if state := await self.client.current(self.invocation.task_id):
            return state
        raise Failure(no_task(self.invocation))

    async def unless_interrupted(self, job: Callable[[], Awaitable[T]], otherwise: str) -> T:
        result = await race(job, self.signals.wait)
        if isinstance(result, Signal):
            raise Failure(otherwise, Exit.INTERRUPTED)
        return result

    @asynccontextmanager
    async def watching_checks(self, doing: str) -> AsyncIterator[None]:
        """Shows check progress on stderr: a status line on a terminal, and all output with -v."""
        screen, checking = Screen(sys.stderr), Checking(doing)

        def show(delta: DeltaNotice) -> None:
            lines = checking.note(delta)
            screen.show(lines if self.invocation.verbose else [])

        with self.client.streaming("check", show):
            async with ticking(screen, checking.status_line):
                yield
        screen.show(checking.end() if self.invocation.verbose else [])


@asynccontextmanager
async def open_server(invocation: Invocation, settings_on: Screen | None = None) -> AsyncIterator[OneShot]:
    """Connects to the server. Warnings go to stderr, so that stdout holds only the result."""
    aside = Screen(sys.stderr)
    async with catch_signals() as signals, connect(invocation.place, aside.warn) as connection:
        client = Client(connection)
        if invocation.verbose:
            (settings_on or aside).show(summary.settings(await client.describe()))
        yield OneShot(invocation, client, signals)


def print_json(invocation: Invocation, result: object) -> None:
    if invocation.json:
        Screen(sys.stdout).json(msgspec.to_builtins(result))


def no_task(invocation: Invocation) -> str:
    return f'There is no task in {invocation.place.workspace}. Start one: {invocation.program} go "…"'


@asynccontextmanager
async def ticking(screen: Screen, status: Callable[[int], str]) -> AsyncIterator[None]:
    """Draws `status(width)` below the output of `screen`. In a pipe it does nothing."""
    descriptor = screen.stream.fileno()
    if not can_draw(descriptor):
        yield
        return

    async def draw() -> None:
        while True:
            await anyio.sleep(FRAME_S)
            if can_draw(descriptor):
                width = (os.get_terminal_size(descriptor).columns or 80) - 1
                text = Text(screen.encodable(harmless(status(width))).replace("\n", " ").expandtabs())
                text.truncate(width)
                screen.show_transient(text.plain)

    try:
        async with background() as group:
            group.start_soon(draw)
            yield
    finally:
        screen.show_transient("")
