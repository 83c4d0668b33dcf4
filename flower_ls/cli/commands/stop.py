"""flower-ls stop: stops the workspace's task, whoever started it."""

from typing import Any

import anyio
import click

from flower_ls.cli import flags
from flower_ls.cli.client import is_live
from flower_ls.cli.errand import errand, print_json
from flower_ls.cli.exits import Exit
from flower_ls.cli.order import Order
from flower_ls.cli.user import screen_for
from flower_ls.cli.views import summary, tasks
from flower_ls.cli.views.next_steps import next_steps


@click.command(short_help="Stop the task; it can be resumed.")
@flags.for_one_task
@flags.common
def stop(**given: Any) -> Exit:
    """Stop the current task, any quick edit or `once`, and their processes; with --task, that task alone.

    Running flower-ls resumes the task. With --json the output is what `status --json` gives afterwards.
    """
    return anyio.run(_stop, flags.order(given))


async def _stop(order: Order) -> Exit:
    screen = screen_for(order)
    async with errand(order) as server:
        client = server.client
        asides = [] if order.task_id else [t for t in await client.tasks() if t.archived and is_live(t)]
        for task in asides:
            await client.stop(task.task_id)
            screen.say(f"Stopped the {'quick edit' if task.workflow == 'quick' else 'run'}: {task.title}")
        state = await client.current(order.task_id)
        if state and is_live(state):
            await client.stop(state.task_id)
            state = await client.state(state.task_id)
            screen.show([*summary.banner(state), *next_steps(state, order.program)])
        elif state and not asides:
            screen.say(f"Nothing to stop: the task is not running ({summary.status(state)}).")
        elif not asides:
            screen.say(f"Nothing to stop: there is no task in {order.place.workspace}.")
        screen.show(tasks.others(await client.tasks(), state, order.program))
    print_json(order, state)
    return Exit.OK
