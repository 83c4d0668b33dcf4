"""Runs the work triggered by an editor's notifications and replies, and shows failures as messages."""

import logging
from collections.abc import Awaitable, Callable

import anyio
from anyio.abc import TaskGroup
from lsprotocol import types

from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.server.lsp.client import Client
from flower_ls.service import Cancelled

log = logging.getLogger(__name__)

_CATCH_UP_TIMEOUT_S = 5

Work = Callable[[], Awaitable[object]]


class Background:
    def __init__(self, client: Client, group: TaskGroup) -> None:
        self._client, self._group = client, group
        self._order_lock = anyio.Lock(fast_acquire=True)
        self._cancel_on_disconnect: set[anyio.CancelScope] = set()
        self._disconnected = False

    def soon(self, work: Work) -> None:
        """Starts `work`. The connection stays open until it finishes."""
        self._group.start_soon(self.attempt, work)

    def in_order(self, work: Work) -> None:
        """Like `soon`, but runs after earlier `in_order` work and before any later request."""

        async def run_locked() -> None:
            async with self._order_lock:
                await work()

        self.soon(run_locked)

    async def caught_up(self) -> None:
        """Waits for ordered work, with a timeout: a slow snapshot must not block a request to stop."""
        with anyio.move_on_after(_CATCH_UP_TIMEOUT_S):
            async with self._order_lock:
                pass

    def until_disconnect(self, work: Work) -> None:
        """Like `soon`, but cancelled when the client disconnects."""

        async def run() -> None:
            with anyio.CancelScope() as scope:
                self._cancel_on_disconnect.add(scope)
                try:
                    if not self._disconnected:
                        await work()
                finally:
                    self._cancel_on_disconnect.remove(scope)

        self.soon(run)

    def disconnect(self) -> None:
        self._disconnected = True
        for scope in self._cancel_on_disconnect:
            scope.cancel()

    async def attempt(self, work: Work) -> bool:
        """Runs `work`, shows any failure, and returns whether it succeeded."""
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
