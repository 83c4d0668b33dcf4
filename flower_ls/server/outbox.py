"""The queue of messages to one client. Adding never blocks, and the queue's size is bounded."""

from collections.abc import Callable

import anyio
from anyio.abc import ByteStream

from flower_ls.domain.record import Json, encode
from flower_ls.domain.secrets import Secrets
from flower_ls.protocol.framing import frame

ROOM = 256 << 10
"""Above this, entries wait in the journal, and streamed text is dropped."""
LIMIT = 32 << 20
"""Above this, the client's requests are not read until it has read the replies."""


class Outbox:
    def __init__(self, stream: ByteStream, secrets: Secrets | None = None) -> None:
        self._stream, self._secrets = stream, secrets or Secrets()
        self._frames: list[bytes] = []
        self.size = 0
        self._changed = anyio.Event()

    @property
    def has_room(self) -> bool:
        return self.size < ROOM

    def put_masked(self, message: Json) -> None:
        """Masks secrets, except in Records, whose text comes from the already masked journal."""
        self._put(self._secrets.mask_all(message))

    def _put(self, message: object) -> None:
        self._frames.append(frame(encode(message)))
        self.size += len(self._frames[-1])
        self._changed.set()

    def notify(self, method: str, params: object) -> None:
        self._put({"jsonrpc": "2.0", "method": method, "params": params})

    async def write(self, drained: Callable[[], None]) -> None:
        """Writes until the client disconnects, and calls `drained` whenever there is room again."""
        while True:
            await self._until(lambda: bool(self._frames))
            data, self._frames = b"".join(self._frames), []
            try:
                await self._stream.send(data)
            except (anyio.BrokenResourceError, anyio.ClosedResourceError):
                return
            self.size -= len(data)
            self._changed.set()
            drained()

    async def flushed(self) -> None:
        await self._until(lambda: self.size == 0)

    async def within_limit(self) -> None:
        await self._until(lambda: self.size < LIMIT)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self._changed.is_set():
                self._changed = anyio.Event()
            await self._changed.wait()
