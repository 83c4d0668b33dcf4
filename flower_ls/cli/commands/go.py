"""flower-ls go: starts, resumes or attaches to the workspace's task, and follows it."""

from dataclasses import replace
from typing import Any

import anyio
import click

from flower_ls.cli import flags
from flower_ls.cli.client import Client, is_for_oracle
from flower_ls.cli.connection import connect
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.following import Following
from flower_ls.cli.order import Order
from flower_ls.cli.terminal.gestures import catch_signals
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.user import meet_user, screen_for
from flower_ls.cli.waking import Waking


@click.command(short_help="Start, resume or attach to a task (the default).")
@click.argument("prompt", required=False, type=flags.text)
@click.option("--new", is_flag=True, help="Archive the current task and start another.")
@click.option("--detach", is_flag=True, help="Set the task going, and leave it to run.")
@flags.for_task
@flags.common
def go(prompt: str | None, new: bool, detach: bool, **given: Any) -> Exit:
    """Run the task that PROMPT describes: clarify, agree on a goal, then work until a judge passes it.

    Where the workspace has a task, PROMPT amends it. Without PROMPT, that task is resumed.
    """
    if prompt is not None:
        prompt = prompt.strip()
        if not prompt:
            raise Failure('The prompt is empty. Say what should be done: flower-ls go "…"')
        if is_for_oracle(prompt):
            raise Failure("Text that starts with ? is for the oracle. Run flower-ls, and type it there.")
    if detach and given["no_daemon"]:
        raise Failure("--detach needs the daemon: with --no-daemon a task stops when flower-ls exits.")
    order = replace(flags.order(given), prompt=prompt, new=new, detach=detach, options=flags.options(given))
    return anyio.run(carry_out, order, screen_for(order))


async def carry_out(order: Order, screen: Screen) -> Exit:
    # The keyboard is innermost: what is typed after the last line of output belongs to the shell.
    async with (
        catch_signals() as gestures,
        connect(order.place, screen.warn) as connection,
        meet_user(order, screen, gestures) as user,
    ):
        client = Client(connection)
        feed = await Waking(client, user, order).run()
        return await Following(client, user, order, feed).run()
