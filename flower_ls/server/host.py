"""Hosts one Service for its connections, and shuts them down in an order that loses no data."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any, NoReturn, Self

import anyio
from anyio.abc import ByteStream

from flower_ls.domain.secrets import Secrets
from flower_ls.server.lsp.server import Server
from flower_ls.server.stdio import Opening, Stdio
from flower_ls.service import Service
from flower_ls.task_groups import task_group

log = logging.getLogger(__name__)


class Host:
    """An async context manager. Exit it when `ending` is set."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.ending = anyio.Event()
        self.connections: set[Server] = set()
        self._exit = AsyncExitStack()

    async def __aenter__(self) -> Self:
        for handler in logging.getLogger().handlers:
            if isinstance(handler.formatter, _Formatter):
                handler.formatter.secrets = self.service.secrets
        await self._exit.enter_async_context(self.service)
        self._group = await self._exit.enter_async_context(task_group())
        self._exit.push_async_callback(self._shut_down)
        return self

    async def __aexit__(self, *failure: Any) -> bool | None:
        return await self._exit.__aexit__(*failure)

    def start_soon(self, action: Callable[..., Coroutine[Any, Any, None]], *arguments: object) -> None:
        self._group.start_soon(action, *arguments)

    async def serve(self, stream: ByteStream, environ: Mapping[str, str], notices: Sequence[str]) -> int:
        """Serves one client and returns the exit code. A failure does not affect other clients."""
        connection = Server(stream, self.service, environ, notices)
        self.connections.add(connection)
        try:
            return await connection.serve()
        except Exception:
            log.exception("a connection failed")
            return 1
        finally:
            self.connections.discard(connection)

    async def _shut_down(self) -> None:
        """Stops the tasks first, so that clients still receive their final status."""
        await self.service.suspend()
        with anyio.move_on_after(0.5):
            for connection in tuple(self.connections):
                await connection.outbox.flushed()
        self._group.cancel_scope.cancel()

    async def end_on_signal(self) -> None:
        if sys.platform != "win32":
            with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGHUP, signal.SIGINT) as signals:
                async for _ in signals:
                    self.ending.set()


class _StdioStream(ByteStream):
    """Reads and writes in threads, so that a client that stops reading cannot stall the event loop."""

    def __init__(self, stdio: Stdio, received: bytes) -> None:
        self._stdio, self._received = stdio, received
        self._threads = anyio.CapacityLimiter(2)

    async def receive(self, max_bytes: int = 65536) -> bytes:
        data, self._received = self._received, b""
        data = data or await self._in_thread(self._stdio.read)
        if not data:
            raise anyio.EndOfStream
        return data

    async def send(self, item: bytes) -> None:
        try:
            await self._in_thread(self._stdio.write, item)
        except OSError as error:
            raise anyio.BrokenResourceError from error

    async def _in_thread(self, action: Callable[..., Any], *arguments: object) -> Any:
        return await anyio.to_thread.run_sync(
            action, *arguments, abandon_on_cancel=True, limiter=self._threads
        )

    async def send_eof(self) -> None:
        """The stream closes when the process exits."""

    async def aclose(self) -> None:
        """The stream closes when the process exits."""


def host_directly(
    stdio: Stdio, opening: Opening, environ: Mapping[str, str], notices: Sequence[str]
) -> NoReturn:
    """Hosts the server on stdio. When the client disconnects, a running task pauses and can be resumed."""
    exit_code = 0

    async def serve(host: Host) -> None:
        nonlocal exit_code
        exit_code = await host.serve(_StdioStream(stdio, opening.received), environ, notices)
        host.ending.set()

    async def main() -> None:
        async with Host(Service(opening.workspace, environ)) as host:
            host.start_soon(host.end_on_signal)
            host.start_soon(serve, host)
            await host.ending.wait()

    prepare_process()
    with suppress(KeyboardInterrupt):
        anyio.run(main)
    os._exit(exit_code)  # a plain exit would wait for a thread that is blocked on the client's pipe


class _Formatter(logging.Formatter):
    secrets = Secrets()

    def format(self, record: logging.LogRecord) -> str:
        return self.secrets.mask(super().format(record))


def prepare_process() -> None:
    """Sets up logging for a dedicated server process: to stderr, with secrets masked."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # it logs every refused request as a failure
    # The SDK logs every terminated process as an error.
    logging.getLogger("claude_agent_sdk").setLevel(logging.CRITICAL)
