"""flower-ls cost: what the workspace's task has cost, and where."""

from typing import Any

import anyio
import click

from flower_ls.cli import flags
from flower_ls.cli.errand import errand, no_task, print_json
from flower_ls.cli.exits import Exit
from flower_ls.cli.order import Order
from flower_ls.cli.user import screen_for
from flower_ls.cli.views.ledger import ledger


@click.command(short_help="Show what the task has cost, and where.")
@flags.for_one_task
@flags.common
def cost(**given: Any) -> Exit:
    """Show the current task's cost against its budget: by role, step, round, job and model.

    With --json the output is the result of flower/getCost, or null where there is no task.
    """
    return anyio.run(_show, flags.order(given))


async def _show(order: Order) -> Exit:
    async with errand(order) as server:
        state = await server.client.current(order.task_id)
        spent = await server.client.cost(state.task_id) if state else None
    if order.json:
        print_json(order, spent)
    elif state and spent:
        screen_for(order).show(ledger(state.title, spent))
    else:
        screen_for(order).say(no_task(order))
    return Exit.OK
