"""flower-ls oracle: answers questions about a task without affecting it."""

import sys
from functools import partial
from typing import Any

import anyio
import click

from flower_ls.cli import flags
from flower_ls.cli.client import without_mark
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.messages import consult, consult_on, price
from flower_ls.cli.one_shot import OneShot, open_server, print_json
from flower_ls.cli.terminal.keyboard import open_keyboard
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.signals import Signal
from flower_ls.task_groups import race

_CANCELLED = "The oracle was cancelled. The task is not affected."


@click.command(short_help="Ask about the task, without disturbing it.")
@click.argument("words", metavar="[QUESTION]", nargs=-1, type=flags.text)
@flags.for_one_task
@flags.common
def oracle(words: tuple[str, ...], **given: Any) -> Exit:
    """Ask a read-only agent about a running, waiting or finished task. The task does not see the exchange.

    The oracle remembers your last questions. On a terminal it prompts for more until you press Enter or
    Ctrl-D. With --json the output is the result of flower/oracle.
    """
    invocation, question = flags.invocation(given), without_mark(" ".join(words))
    if sys.stdin.isatty() and sys.stdout.isatty() and not invocation.json:
        return anyio.run(_converse, invocation, question)
    return anyio.run(ask, invocation, question)


async def ask(invocation: Invocation, question: str) -> Exit:
    """Asks one question. Only the answer goes to standard output."""
    if not without_mark(question):
        raise Failure(f'There is no question. Ask one: {invocation.program} oracle "…"')
    out = Screen(sys.stdout)
    async with open_server(invocation) as server:
        task = await server.task()
        write = (lambda _: None) if invocation.json else out.flow
        asking = partial(consult, server.client, task.task_id, question, write)
        try:
            result = await server.unless_interrupted(asking, _CANCELLED)
        finally:
            out.end_line()
    print_json(invocation, result)
    Screen(sys.stderr).show([price(result)])
    return Exit.OK


async def _converse(invocation: Invocation, question: str) -> Exit:
    async with open_server(invocation) as server:
        return await _take_questions(server, (await server.task()).task_id, question)


async def _take_questions(server: OneShot, task_id: str, first: str) -> Exit:
    screen, signals = Screen(sys.stdout), server.signals
    async with open_keyboard(screen, signals, lambda _: "") as keyboard:

        async def read() -> str:
            typed = await race(partial(keyboard.read, "ask the oracle · Enter or Ctrl-D exits"), signals.wait)
            return typed if isinstance(typed, str) else ""

        question = first or await read()
        while question:
            if without_mark(question):
                asking = partial(consult_on, screen, server.client, task_id, question)
                await server.unless_interrupted(asking, _CANCELLED)
            question = await read()
    return Exit.INTERRUPTED if {Signal.INTERRUPT, Signal.STOP} & set(signals.pending) else Exit.OK
