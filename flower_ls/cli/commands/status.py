"""flower-ls status: how the workspace's task stands."""

import sys
from collections.abc import Iterator
from typing import Any

import anyio
import click
import msgspec

from flower_ls.cli import flags
from flower_ls.cli.client import Client
from flower_ls.cli.connection import connect
from flower_ls.cli.exits import Exit
from flower_ls.cli.order import Order
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.text import GAP, Line
from flower_ls.cli.user import screen_for
from flower_ls.cli.views import questions, summary
from flower_ls.cli.views.prose import paragraphs
from flower_ls.protocol.messages import StateResult


@click.command(short_help="Show how the task stands.")
@flags.common
def status(**given: Any) -> Exit:
    """Show the current task: its status, checks, cost, context and open questions. Nothing is changed.

    With --json the output is the result of flower/state, or null where there is no task.
    """
    return anyio.run(_show, flags.order(given))


async def _show(order: Order) -> Exit:
    screen = screen_for(order)
    async with connect(order.place, screen.warn) as connection:
        client = Client(connection)
        if order.verbose:
            screen.show(summary.settings(await client.describe()))
        state = await client.current()
    if order.json:
        Screen(sys.stdout).json(msgspec.to_builtins(state))
    elif state is None:
        screen.say(f'There is no task in {order.place.workspace}. Start one: {order.program} go "…"')
    else:
        screen.show(_lines(state, order.program))
    return Exit.OK


def _lines(state: StateResult, program: str | None) -> Iterator[Line]:
    yield from summary.banner(state)
    if state.message:
        yield from (*paragraphs(state.message), GAP)
    for question in state.questions:
        yield from (*questions.in_full(question), GAP)
    yield from summary.by_hand(state)
    yield from summary.next_steps(state, program)
