"""What the commands share that make a request or two of the server and leave."""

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


class Errand(NamedTuple):
    invocation: Invocation
    client: Client
    signals: Signals

    async def task(self) -> StateResult:
        """The one that --task names, or else the current one."""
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
        """Shows on stderr how checks get on: a status line on a terminal, and with -v all their output."""
        screen, checking = Screen(sys.stderr), Checking(doing)

        def show(delta: DeltaNotice) -> None:
            lines = checking.note(delta)
            screen.show(lines if self.invocation.verbose else [])

        with self.client.streaming("check", show):
            async with ticking(screen, checking.status_line):
                yield
        screen.show(checking.end() if self.invocation.verbose else [])


@asynccontextmanager
async def errand(invocation: Invocation, settings_on: Screen | None = None) -> AsyncIterator[Errand]:
    """Whatever is said on the side goes to stderr, so that stdout holds the result alone."""
    aside = Screen(sys.stderr)
    async with catch_signals() as signals, connect(invocation.place, aside.warn) as connection:
        client = Client(connection)
        if invocation.verbose:
            (settings_on or aside).show(summary.settings(await client.describe()))
        yield Errand(invocation, client, signals)


def print_json(invocation: Invocation, result: object) -> None:
    if invocation.json:
        Screen(sys.stdout).json(msgspec.to_builtins(result))


def no_task(invocation: Invocation) -> str:
    return f'There is no task in {invocation.place.workspace}. Start one: {invocation.program} go "…"'
