"""A server that a check needs: started on a free port, waited for, and ended."""

import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import anyio
from anyio.abc import Process, TaskGroup

from flower_ls.workspace.commands import Output, Shell, drain, time_limit

_POLL_S = 0.1
_PROBE_S = 10


@dataclass(frozen=True)
class Service:
    port: int
    shell: Shell
    """With the port in `$PORT`."""
    process: Process
    log: Output

    async def trouble(self, ready: str | None, limit_s: float) -> str | None:
        """Waits until the service is ready, and returns why it is not, if it is not."""
        async with time_limit(limit_s):
            while self.process.returncode is None:
                if await self._is_ready(ready):
                    return None
                await anyio.sleep(_POLL_S)
            return (
                f"The service exited with {self.process.returncode}; it must keep running in the foreground."
            )
        return f"The service was not ready after {limit_s:g} s."

    async def _is_ready(self, ready: str | None) -> bool:
        if ready is None or re.fullmatch(r"(/|http://)\S*", ready):
            return await self._answers(ready)
        return (await self.shell.run(ready, Output(), _PROBE_S)).code == 0

    async def _answers(self, url: str | None) -> bool:
        """Only our own port is asked, whatever host `url` names: it gives the path."""
        with suppress(OSError, anyio.EndOfStream, anyio.BrokenResourceError), anyio.move_on_after(_PROBE_S):
            for host in ("127.0.0.1", "::1"):
                with suppress(OSError):
                    async with await anyio.connect_tcp(host, self.port) as stream:
                        if url is None:
                            return True
                        path = (
                            url
                            if url.startswith("/")
                            else "/" + url.removeprefix("http://").partition("/")[2]
                        )
                        await stream.send(
                            f"GET {path} HTTP/1.0\r\nHost: localhost:{self.port}\r\n\r\n".encode()
                        )
                        return (await stream.receive()).partition(b" ")[2][:1] in (b"2", b"3")
        return False


@asynccontextmanager
async def served(command: str, shell: Shell, readers: TaskGroup) -> AsyncIterator[Service]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shell, log = shell.having(PORT=str(port)), Output(secrets=shell.secrets)

    async def read(process: Process) -> None:
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            await drain(process, log)

    async with shell.started(command) as process:
        readers.start_soon(read, process)
        yield Service(port, shell, process, log)
