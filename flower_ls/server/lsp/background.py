"""Runs what an editor's notifications and replies set off. With no reply to carry it, a failure is shown."""

import logging
from collections.abc import Awaitable, Callable

import anyio
from anyio.abc import TaskGroup
from lsprotocol import types

from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.server.lsp.client import Client
from flower_ls.service import Cancelled

log = logging.getLogger(__name__)

_PATIENCE_S = 5

Work = Callable[[], Awaitable[object]]


class Background:
    def __init__(self, client: Client, group: TaskGroup) -> None:
        self._client, self._group = client, group
        self._turn = anyio.Lock(fast_acquire=True)
        self._dispensable: set[anyio.CancelScope] = set()
        self._left = False

    def soon(self, work: Work) -> None:
        """The connection does not end before it has."""
        self._group.start_soon(self.attempt, work)

    def in_order(self, work: Work) -> None:
        """Like `soon`, but after those that came before, and before any later request."""

        async def take_turn() -> None:
            async with self._turn:
                await work()

        self.soon(take_turn)

    async def caught_up(self) -> None:
        """A snapshot of a huge tree may take long, and must not keep the user from stopping the task."""
        with anyio.move_on_after(_PATIENCE_S):
            async with self._turn:
                pass

    def until_disconnect(self, work: Work) -> None:
        """Like `soon`, but cancelled when the client leaves."""

        async def run() -> None:
            with anyio.CancelScope() as scope:
                self._dispensable.add(scope)
                try:
                    if not self._left:
                        await work()
                finally:
                    self._dispensable.remove(scope)

        self.soon(run)

    def disconnect(self) -> None:
        self._left = True
        for scope in self._dispensable:
            scope.cancel()

    async def attempt(self, work: Work) -> bool:
        """Whether it succeeded."""
        try:
            await work()
        except (Refusal, InvalidInput, Cancelled) as refusal:
            self._client.warn(str(refusal))
        except Exception as failure:
            log.exception("an editor's event could not be handled")
            self._client.tell(
                f"flower-ls failed: {type(failure).__name__}: {failure}", types.MessageType.Error
            )
        else:
            return True
        return False
