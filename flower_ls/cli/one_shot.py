"""Shared code for commands that send a few requests to the server and exit."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar

import msgspec

from flower_ls.cli.client import Client
from flower_ls.cli.connection import connect
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.terminal.footer import ticking
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.signals import Signal, Signals, catch_signals
from flower_ls.cli.views import summary
from flower_ls.cli.views.status_line import Checking
from flower_ls.protocol.messages import StateResult
from flower_ls.protocol.notifications import DeltaNotice
from flower_ls.task_groups import race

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
