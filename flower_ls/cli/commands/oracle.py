"""flower-ls oracle: questions about a task, which the task never hears."""

import sys
from functools import partial
from typing import Any

import anyio
import click

from flower_ls.cli import flags
from flower_ls.cli.client import without_mark
from flower_ls.cli.consulting import consult, consult_on, price
from flower_ls.cli.errand import Errand, errand, print_json
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.order import Order
from flower_ls.cli.race import race
from flower_ls.cli.terminal.gestures import Gesture
from flower_ls.cli.terminal.keyboard import open_keyboard
from flower_ls.cli.terminal.screen import Screen

_CANCELLED = "The oracle was cancelled. The task is not affected."


@click.command(short_help="Ask about the task, without disturbing it.")
@click.argument("words", metavar="[QUESTION]", nargs=-1, type=flags.text)
@flags.for_one_task
@flags.common
def oracle(words: tuple[str, ...], **given: Any) -> Exit:
    """Ask a read-only agent about the task, while it runs, waits or has ended. The task hears none of it.

    The oracle remembers your last questions. On a terminal it goes on asking for more, until Enter or
    Ctrl-D. With --json the output is the result of flower/oracle.
    """
    order, question = flags.order(given), without_mark(" ".join(words))
    if sys.stdin.isatty() and sys.stdout.isatty() and not order.json:
        return anyio.run(_converse, order, question)
    return anyio.run(ask, order, question)


async def ask(order: Order, question: str) -> Exit:
    """One question. Standard output gets the answer alone."""
    if not without_mark(question):
        raise Failure(f'There is no question. Ask one: {order.program} oracle "…"')
    out = Screen(sys.stdout)
    async with errand(order) as server:
        task = await server.task()
        write = (lambda _: None) if order.json else out.flow
        asking = partial(consult, server.client, task.task_id, question, write)
        try:
            result = await server.unless_interrupted(asking, _CANCELLED)
        finally:
            out.end_line()
    print_json(order, result)
    Screen(sys.stderr).show([price(result)])
    return Exit.OK


async def _converse(order: Order, question: str) -> Exit:
    async with errand(order) as server:
        return await _take_questions(server, (await server.task()).task_id, question)


async def _take_questions(server: Errand, task_id: str, first: str) -> Exit:
    screen, gestures = Screen(sys.stdout), server.gestures
    async with open_keyboard(screen, gestures, lambda _: "") as keyboard:

        async def read() -> str:
            typed = await race(
                partial(keyboard.read, "ask the oracle · Enter or Ctrl-D leaves"), gestures.wait
            )
            return typed if isinstance(typed, str) else ""

        question = first or await read()
        while question:
            if without_mark(question):
                asking = partial(consult_on, screen, server.client, task_id, question)
                await server.unless_interrupted(asking, _CANCELLED)
            question = await read()
    return Exit.INTERRUPTED if {Gesture.INTERRUPT, Gesture.STOP} & set(gestures.pending) else Exit.OK
