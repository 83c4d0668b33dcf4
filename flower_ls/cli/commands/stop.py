"""flower-ls stop: stops the workspace's task, whoever started it."""

import sys
from typing import Any

import anyio
import click
import msgspec

from flower_ls.cli import flags
from flower_ls.cli.client import Client, is_live
from flower_ls.cli.connection import connect
from flower_ls.cli.exits import Exit
from flower_ls.cli.order import Order
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.user import screen_for
from flower_ls.cli.views import summary


@click.command(short_help="Stop the task; it can be resumed.")
@flags.common
def stop(**given: Any) -> Exit:
    """Stop the current task, any quick edit, and their processes. Running flower-ls resumes the task.

    With --json the output is what `status --json` gives afterwards.
    """
    return anyio.run(_stop, flags.order(given))


async def _stop(order: Order) -> Exit:
    screen = screen_for(order)
    async with connect(order.place, screen.warn) as connection:
        client = Client(connection)
        quick_edits = [task for task in await client.tasks() if task.archived and is_live(task)]
        for task in quick_edits:
            await client.stop(task.task_id)
            screen.say(f"Stopped the quick edit: {task.title}")
        state = await client.current()
        if state and is_live(state):
            await client.stop(state.task_id)
            state = await client.state(state.task_id)
            screen.show([*summary.banner(state), *summary.next_steps(state, order.program)])
        elif state and not quick_edits:
            screen.say(f"Nothing to stop: the task is not running ({summary.status(state)}).")
        elif not quick_edits:
            screen.say(f"Nothing to stop: there is no task in {order.place.workspace}.")
    if order.json:
        Screen(sys.stdout).json(msgspec.to_builtins(state))
    return Exit.OK
