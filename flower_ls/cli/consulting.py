"""Asks the oracle, and shows its answer as it is written."""

from collections.abc import Callable

from flower_ls.cli.client import Client, without_mark
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.text import GAP, Line, line
from flower_ls.cli.views.output import Streamed
from flower_ls.domain.prices import dollars
from flower_ls.protocol.messages import OracleResult


async def consult(client: Client, task_id: str, typed: str, write: Callable[[str], None]) -> OracleResult:
    """`write` is given the answer in pieces, with no escape sequence in them."""
    text = Streamed()
    with client.streaming("oracle", lambda delta: write(text.add(delta.text))):
        result = await client.oracle(task_id, without_mark(typed))
    write(text.end(result.answer))
    return result


async def consult_on(screen: Screen, client: Client, task_id: str, typed: str) -> None:
    """Shows the answer in whole lines, each with a mark, since a task's account may come between them."""
    rest = ""

    def write(piece: str) -> None:
        nonlocal rest
        *rows, rest = (rest + piece).split("\n")
        screen.unfinished = _quoted(rest or "…")
        screen.show(map(_quoted, rows))

    screen.show([line(typed, lead=("› ", "magenta"))])
    screen.unfinished = _quoted("The oracle is looking into it. Ctrl-C cancels.")
    try:
        result = await consult(client, task_id, typed, write)
    finally:
        screen.unfinished = None
        screen.show([_quoted(rest)] if rest else [])
    screen.show([price(result, indent=4), GAP])


def price(result: OracleResult, indent: int = 0) -> Line:
    text = f"The oracle, for {dollars(result.cost_usd)}. The task hears none of this."
    return line(text, indent=indent, style="dim")


def _quoted(row: str) -> Line:
    return line(row, lead=("│ ", "magenta"), indent=2)
