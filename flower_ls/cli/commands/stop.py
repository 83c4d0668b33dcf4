"""flower-ls stop: stops the workspace's task, whichever client started it."""

from contextlib import suppress
from typing import Any

import anyio
import click

from flower_ls.cli import flags
from flower_ls.cli.client import is_live
from flower_ls.cli.connection import Unsupported
from flower_ls.cli.console import screen_for
from flower_ls.cli.exits import Exit
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.one_shot import open_server, print_json
from flower_ls.cli.views import summary
from flower_ls.cli.views.next_steps import next_steps


@click.command(short_help="Stop the task; it can be resumed.")
@flags.for_one_task
@flags.common
def stop(**given: Any) -> Exit:
    """Stop the current task, the queue, and any quick edit or `once`; with --task, only that task.

    Running flower-ls resumes the task. With --json the output is what `status --json` gives afterwards.
    """
    return anyio.run(_stop, flags.invocation(given))


async def _stop(invocation: Invocation) -> Exit:
    screen = screen_for(invocation)
    async with open_server(invocation) as server:
        client = server.client
        others = [] if invocation.task_id else [t for t in await client.tasks() if t.archived and is_live(t)]
        for task in others:
            await client.stop(task.task_id)
            screen.say(f"Stopped the {'quick edit' if task.workflow == 'quick' else 'run'}: {task.title}")
        queue = None
        with suppress(Unsupported):
            queue = None if invocation.task_id else await client.queue()
        stops_queue = queue and (queue.status in ("preparing", "running") or any(map(is_live, queue.tasks)))
        if stops_queue:
            await client.stop_queue()
            screen.say(f"Stopped the queue. To continue it: {invocation.program} queue run")
        has_stopped = others or stops_queue
        state = await client.current(invocation.task_id)
        if state and is_live(state):
            await client.stop(state.task_id)
            state = await client.state(state.task_id)
            screen.show([*summary.banner(state), *next_steps(state, invocation.program)])
        elif state and not has_stopped:
            screen.say(f"Nothing to stop: the task is not running ({summary.status(state)}).")
        elif not has_stopped:
            screen.say(f"Nothing to stop: there is no task in {invocation.place.workspace}.")
        screen.show(summary.others(await client.tasks(), state, invocation.program))
    print_json(invocation, state)
    return Exit.OK
