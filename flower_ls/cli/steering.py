"""Carries what the user says to a running task, or to its oracle, while they go on typing."""

import re

import anyio
from anyio.abc import TaskGroup

from flower_ls.cli.client import Client, is_for_oracle
from flower_ls.cli.connection import Refused
from flower_ls.cli.consulting import consult_on
from flower_ls.cli.replies import normal
from flower_ls.cli.terminal.text import GAP, line
from flower_ls.cli.user import User

_AN_ANSWER = re.compile(r"\d{1,2}|[yn]")


class Steering:
    """Messages go in the order in which they were typed, and so do questions for the oracle."""

    def __init__(self, client: Client, user: User, task_id: str, group: TaskGroup) -> None:
        self._client = client
        self._user = user
        self._task_id = task_id
        self._group = group
        self._sending = anyio.Lock()
        self._consulting = anyio.Lock()
        self._unanswered: dict[anyio.CancelScope, anyio.Event] = {}

    def hear(self, typed: str) -> None:
        """Takes a line that answers no question."""
        if is_for_oracle(typed):
            scope = anyio.CancelScope()
            self._unanswered[scope] = anyio.Event()
            self._group.start_soon(self._consult, typed, scope)
        elif _AN_ANSWER.fullmatch(normal(typed)):  # as a message it would enter the brief, at a price
            self._user.dialogue.warn(f"“{typed}” was not sent: no question was open when you typed it.")
        else:
            self._group.start_soon(self._send, typed, False)

    async def interrupt(self) -> None:
        """Asks for a message that cuts into the running turns."""
        screen = self._user.dialogue
        screen.show([GAP, line("What should the task know? It works on while you type.", style="bold")])
        hint = "a message cuts in · Enter goes on · Ctrl-C stops the task"
        while typed := await self._user.keyboard.read(hint, takes_draft=True):
            if not is_for_oracle(typed):
                self._group.start_soon(self._send, typed, True)
                return
            self.hear(typed)
        screen.show([line("No message: the task goes on.", style="dim"), GAP])

    async def oracle_has_answered(self) -> None:
        while self._unanswered:
            await next(iter(self._unanswered.values())).wait()

    def cancel_the_oracle(self) -> bool:
        """Returns whether it was at work."""
        at_work = [scope for scope in self._unanswered if not scope.cancel_called]
        for scope in at_work:
            scope.cancel()
        return bool(at_work)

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
