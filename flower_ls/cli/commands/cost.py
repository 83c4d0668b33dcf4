"""flower-ls cost: what the workspace's task has cost, and where."""

import sys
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
from flower_ls.cli.user import screen_for
from flower_ls.cli.views.ledger import ledger


@click.command(short_help="Show what the task has cost, and where.")
@flags.common
def cost(**given: Any) -> Exit:
    """Show the current task's cost against its budget: by role, step, round, job and model.

    With --json the output is the result of flower/getCost, or null where there is no task.
    """
    return anyio.run(_show, flags.order(given))


async def _show(order: Order) -> Exit:
    screen = screen_for(order)
    async with connect(order.place, screen.warn) as connection:
        client = Client(connection)
        state = await client.current()
        spent = await client.cost(state.task_id) if state else None
    if order.json:
        Screen(sys.stdout).json(msgspec.to_builtins(spent))
    elif state and spent:
        screen.show(ledger(state.title, spent))
    else:
        screen.say(f'There is no task in {order.place.workspace}. Start one: {order.program} go "…"')
    return Exit.OK
