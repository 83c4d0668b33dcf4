"""Runs what an editor's notifications and replies set off. With no reply to carry it, a failure is shown."""

import logging
from collections.abc import Awaitable, Callable

import anyio
from anyio.abc import TaskGroup

from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.server.jsonrpc import RpcError
from flower_ls.server.lsp.peer import Level, Peer

log = logging.getLogger(__name__)

_PATIENCE_S = 5

Chore = Callable[[], Awaitable[object]]


class Chores:
    def __init__(self, peer: Peer, group: TaskGroup) -> None:
        self._peer, self._group = peer, group
        self._turn = anyio.Lock(fast_acquire=True)
        self._dispensable: set[anyio.CancelScope] = set()
        self._left = False

    def soon(self, chore: Chore) -> None:
        """The connection does not end before it has."""
        self._group.start_soon(self.attempt, chore)

    def in_order(self, chore: Chore) -> None:
        """Like `soon`, but after those that came before, and before any later request."""

        async def take_turn() -> None:
            async with self._turn:
                await chore()

        self.soon(take_turn)

    async def caught_up(self) -> None:
        """A snapshot of a huge tree may take long, and must not keep the user from stopping the task."""
        with anyio.move_on_after(_PATIENCE_S):
            async with self._turn:
                pass

    def meanwhile(self, chore: Chore) -> None:
        """Like `soon`, but cancelled when the client leaves."""

        async def run() -> None:
            with anyio.CancelScope() as scope:
                self._dispensable.add(scope)
                try:
                    if not self._left:
                        await chore()
                finally:
                    self._dispensable.remove(scope)

        self.soon(run)

    def leave(self) -> None:
        self._left = True
        for scope in self._dispensable:
            scope.cancel()

    async def attempt(self, chore: Chore) -> bool:
        """Whether it succeeded."""
        try:
            await chore()
        except (Refusal, InvalidInput, RpcError) as refusal:
            self._peer.tell(str(refusal), Level.WARNING)
        except Exception as failure:
            log.exception("an editor's event could not be handled")
            self._peer.tell(f"flower-ls failed: {type(failure).__name__}: {failure}", Level.ERROR)
        else:
            return True
        return False
