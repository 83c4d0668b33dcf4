"""flower-ls once: gives one agent one prompt, and prints its answer."""

import re
import sys
import time
from dataclasses import replace
from functools import partial
from typing import Any

import anyio
import click

from flower_ls.cli import flags, task_flags
from flower_ls.cli.attach import launch
from flower_ls.cli.client import Client, Feed
from flower_ls.cli.connection import Notification
from flower_ls.cli.console import Console, open_console
from flower_ls.cli.exits import Exit, Failure, exit_for
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.one_shot import open_server, ticking
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.signals import Signal
from flower_ls.cli.views import answer
from flower_ls.domain.options import Options
from flower_ls.domain.record import Record
from flower_ls.domain.tools import READ_TOOLS, WEB_TOOLS
from flower_ls.protocol.messages import StateResult
from flower_ls.task_groups import race

_MODES = ("default", "acceptEdits", "plan", "bypassPermissions")
_READ_ONLY = (*READ_TOOLS, *WEB_TOOLS)


def _tools(typed: str) -> list[str]:
    return re.findall(r"[^\s,，]+", flags.text(typed))


@click.command(short_help="Give one agent one prompt, and print its answer.")
@click.argument("prompt", type=flags.prompt)
@click.option("-t", "--tools", type=_tools, metavar="A,B", help="Allowed tools.   [default: Read,Glob,Grep]")
@click.option(
    "-p", "--permission-mode", "mode", type=click.Choice(_MODES), metavar="MODE",
    help="plan drops the tools that write or run. default, acceptEdits and bypassPermissions all allow the "
    "given tools, within the guards.",
)  # fmt: skip
@click.option("--resume", metavar="ID", type=flags.task_id, help="Continue the session of an earlier `once`.")
@click.option("--fork", is_flag=True, help="With --resume: continue in a copy of that session.")
@flags.for_attaching
@task_flags.for_any_agent
@flags.common
def once(prompt: str, mode: str | None, resume: str | None, fork: bool, **given: Any) -> Exit:
    """Give PROMPT to one agent, with no brief, goal or judge. The current task is not affected.

    The answer goes to standard output; the tool calls, the cost, the time and the id to standard error.
    """
    if fork and not resume:
        raise Failure("--fork copies a session. Name it with --resume ID.")
    options = {**task_flags.options(given), "workflow": "once", "timeoutS": 0}
    invocation = replace(flags.invocation(given), prompt=prompt, task_id=resume, options=options)
    return anyio.run(_once, invocation, mode == "plan", fork)


async def _once(invocation: Invocation, read_only: bool, fork: bool) -> Exit:
    began, screen, said = time.monotonic(), Screen(sys.stderr), answer.Answer()
    async with open_server(invocation) as server, open_console(invocation, screen, server.signals) as user:

        def show(notification: Notification, notice: Record | None) -> None:
            said.note(notice)
            if user.stream or invocation.verbose or answer.is_news(notice):
                user.notify(notification, notice)
            elif notice:
                user.activity.note(notice)

        task_id, before = await _start(server.client, user, invocation, read_only, fork)
        feed = Feed(server.client, task_id, before.seq if before else 0, show)
        await feed.subscribe()
        async with ticking(screen, user.activity.status_line):
            ending = await race(feed.until_idle, server.signals.wait)
            if isinstance(ending, Signal):
                await server.client.stop(task_id)
        state = await feed.present()
    if not invocation.json and (state.status == "done" or not invocation.verbose):
        out = Screen(sys.stdout) if state.status == "done" else screen  # partial text, but it was paid for
        out.flow(said.text)
        out.end_line()
    screen.show(
        answer.receipt(state, before.cost_usd if before else 0, time.monotonic() - began, invocation.program)
    )
    return Exit.INTERRUPTED if isinstance(ending, Signal) else exit_for(state)


async def _start(
    client: Client, user: Console, invocation: Invocation, read_only: bool, fork: bool
) -> tuple[str, StateResult | None]:
    """Returns the task's id, and its earlier state if it is resumed."""
    assert invocation.prompt
    earlier = await client.current(invocation.task_id) if invocation.task_id else None
    if earlier and earlier.workflow != "once":
        raise Failure(
            f"{earlier.task_id} is not a `once` task. To continue it: {invocation.program} --task ID"
        )
    options = dict(invocation.options)
    tools = options.get("tools", (earlier.options if earlier else Options()).tools)
    options["tools"] = [tool for tool in tools if tool in _READ_ONLY or not read_only]
    if dropped := [tool for tool in tools if tool not in options["tools"]]:
        user.screen.warn(f"-p plan leaves out {', '.join(dropped)}.")
    if earlier and not fork:
        resume = partial(
            client.resume, earlier.task_id, invocation.prompt, attachments=invocation.attachments
        )
        return await launch(client, user, resume, options), earlier
    if earlier:
        options["forkOf"] = earlier.task_id
    start = partial(client.start, invocation.prompt, new=False, attachments=invocation.attachments)
    return await launch(client, user, start, options), None
