"""flower-ls cost: shows a breakdown of the task's cost."""

from typing import Any

import anyio
import click

from flower_ls.cli import flags
from flower_ls.cli.console import screen_for
from flower_ls.cli.exits import Exit
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.one_shot import no_task, open_server, print_json
from flower_ls.cli.views.summary import ledger


@click.command(short_help="Show a breakdown of the task's cost.")
@flags.for_one_task
@flags.common
def cost(**given: Any) -> Exit:
    """Show the current task's cost against its budget: by role, step, round, job and model.

    With --json the output is the result of flower/getCost, or null if there is no task.
    """
    return anyio.run(_show, flags.invocation(given))


async def _show(invocation: Invocation) -> Exit:
    async with open_server(invocation) as server:
        state = await server.client.current(invocation.task_id)
        spent = await server.client.cost(state.task_id) if state else None
    if invocation.json:
        print_json(invocation, spent)
    elif state and spent:
        screen_for(invocation).show(ledger(state.title, spent))
    else:
        screen_for(invocation).say(no_task(invocation))
    return Exit.OK
