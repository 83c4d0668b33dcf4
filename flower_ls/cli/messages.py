"""Sends what the user types to a running task or its oracle, and shows the oracle's answer."""

import re
from collections.abc import Callable

import anyio
from anyio.abc import TaskGroup

from flower_ls.cli.client import Client, is_for_oracle, without_mark
from flower_ls.cli.connection import Refused
from flower_ls.cli.console import Console
from flower_ls.cli.dialogue import normal
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.text import GAP, Line, line
from flower_ls.cli.views.status_line import Streamed
from flower_ls.domain.prices import dollars
from flower_ls.protocol.messages import OracleResult


async def consult(client: Client, task_id: str, typed: str, write: Callable[[str], None]) -> OracleResult:
    """Asks the oracle. `write` receives the answer in pieces, without escape sequences."""
    text = Streamed()
    with client.streaming("oracle", lambda delta: write(text.add(delta.text))):
        result = await client.oracle(task_id, without_mark(typed))
    write(text.end(result.answer))
    return result


async def consult_on(screen: Screen, client: Client, task_id: str, typed: str) -> None:
    """Shows the answer in whole, marked lines, since the task's progress may be printed between them."""
    rest = ""

    def write(piece: str) -> None:
        nonlocal rest
        *rows, rest = (rest + piece).split("\n")
        screen.unfinished = _quoted(rest or "…")
        screen.show(map(_quoted, rows))

    screen.show([line(typed, lead=("› ", "magenta"))])
    screen.unfinished = _quoted("The oracle is working. Ctrl-C cancels.")
    try:
        result = await consult(client, task_id, typed, write)
    finally:
        screen.unfinished = None
        screen.show([_quoted(rest)] if rest else [])
    screen.show([price(result, indent=4), GAP])


def price(result: OracleResult, indent: int = 0) -> Line:
    text = f"Oracle cost: {dollars(result.cost_usd)}. The task does not see this exchange."
    return line(text, indent=indent, style="dim")


def _quoted(row: str) -> Line:
    return line(row, lead=("│ ", "magenta"), indent=2)


_AN_ANSWER = re.compile(r"\d{1,2}|[yn]")


class Steering:
    """Sends messages and oracle questions, each in the order in which they were typed."""

    def __init__(self, client: Client, user: Console, task_id: str, group: TaskGroup) -> None:
        self._client = client
        self._user = user
        self._task_id = task_id
        self._group = group
        self._sending = anyio.Lock()
        self._consulting = anyio.Lock()
        self._unanswered: dict[anyio.CancelScope, anyio.Event] = {}

    def on_line(self, typed: str) -> None:
        """Handles a line that is not an answer to a question."""
        if is_for_oracle(typed):
            scope = anyio.CancelScope()
            self._unanswered[scope] = anyio.Event()
            self._group.start_soon(self._consult, typed, scope)
        elif _AN_ANSWER.fullmatch(normal(typed)):  # as a message it would enter the brief and cost money
            self._user.dialogue.warn(f"“{typed}” was not sent: no question was open when you typed it.")
        else:
            self._group.start_soon(self._send, typed, False)

    async def interrupt(self) -> None:
        """Asks for a message that interrupts the running turns."""
        screen = self._user.dialogue
        screen.show([GAP, line("What should the task know? It keeps running while you type.", style="bold")])
        hint = "a message interrupts · Enter continues · Ctrl-C stops the task"
        while typed := await self._user.keyboard.read(hint, takes_draft=True):
            if not is_for_oracle(typed):
                self._group.start_soon(self._send, typed, True)
                return
            self.on_line(typed)
        screen.show([line("No message sent. The task continues.", style="dim"), GAP])

    async def oracle_has_answered(self) -> None:
        while self._unanswered:
            await next(iter(self._unanswered.values())).wait()

    def cancel_the_oracle(self) -> bool:
        """Returns whether the oracle was running."""
        running = [scope for scope in self._unanswered if not scope.cancel_called]
        for scope in running:
            scope.cancel()
        return bool(running)

    async def _send(self, text: str, interrupt: bool) -> None:
        async with self._sending:
            try:
                await self._client.send(self._task_id, text, interrupt=interrupt)
            except Refused as refusal:
                self._user.dialogue.warn(f"The message was not sent. {refusal}")

    async def _consult(self, typed: str, scope: anyio.CancelScope) -> None:
        try:
            with scope:
                async with self._consulting:
                    await consult_on(self._user.dialogue, self._client, self._task_id, typed)
            if scope.cancelled_caught:
                self._user.dialogue.show([line("The oracle was cancelled.", indent=4, style="dim")])
        except Refused as refusal:
            self._user.dialogue.warn(str(refusal))
        finally:
            self._unanswered.pop(scope).set()
