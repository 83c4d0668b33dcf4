"""A workspace's daemon: hosts its Service for any number of clients, and stays up while a task runs.

A relay starts it in the daemons' folder, with the listening socket as its stdin.
"""

import json
import logging
import os
import socket
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import anyio
from anyio.abc import SocketListener, SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from flower_ls.config.names import DAEMON_IDLE
from flower_ls.server.host import Host, prepare_process
from flower_ls.server.rendezvous import MAX_GREETING, daemon_name, line
from flower_ls.server.stdio import claim_stdio
from flower_ls.service import Service
from flower_ls.version import __version__

log = logging.getLogger(__name__)

IDLE_S = 300.0
_POLL_S = 0.5
_FIRST_CLIENT_S = 30


class Daemon:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._address = Path(f"{daemon_name(workspace)}.sock").absolute()
        self._places = _inodes(workspace, self._address)
        self._environ: dict[str, str] = {}
        """The latest client's environment, which locates the state directory and git."""
        self._idle_s: float = _FIRST_CLIENT_S
        self._idle_since = anyio.current_time()
        self._clients = 0

    async def run(self, listening: socket.socket) -> None:
        async with AsyncExitStack() as stack:
            # A relay that connects during shutdown waits, and then starts a new daemon.
            listener = await stack.enter_async_context(await SocketListener.from_socket(listening))
            stack.callback(self._remove_address)
            self._host = await stack.enter_async_context(Host(Service(self._workspace, self._environ)))
            with suppress(OSError):  # relative paths in a user's workflow resolve from here
                os.chdir(self._workspace)
            self._host.start_soon(self._host.end_on_signal)
            self._host.start_soon(self._accept, listener)
            self._host.start_soon(self._exit_when_idle)
            await self._host.ending.wait()

    async def _accept(self, listener: SocketListener) -> None:
        while True:
            self._host.start_soon(self._serve, await listener.accept())

    async def _serve(self, stream: SocketStream) -> None:
        self._clients += 1
        try:
            async with stream:
                await self._greet_and_serve(stream)
                self._release_if_idle(leaving=1)  # before the client sees the connection close
        except (
            anyio.IncompleteRead,
            anyio.DelimiterNotFound,
            anyio.BrokenResourceError,
            ValueError,
            KeyError,
        ):
            log.info("a client disconnected or sent an invalid handshake", exc_info=True)
        finally:
            self._clients -= 1
            self._idle_since = anyio.current_time()

    async def _greet_and_serve(self, stream: SocketStream) -> None:
        greeting = json.loads(await BufferedByteReceiveStream(stream).receive_until(b"\n", MAX_GREETING))
        version, environ = greeting["version"], greeting["environ"]
        wanted = version != __version__ and (self._clients == 1 or _is_newer(version))
        if self._host.ending.is_set() or self._has_moved() or (wanted and not self._host.service.busy):
            self._host.ending.set()
            await stream.send(line(stays=False))
            await anyio.sleep_forever()
        self._environ.clear()
        self._environ.update(environ)
        self._idle_s = _idle_time(environ)
        notices = []
        if version != __version__:
            notices.append(
                f"This is flower-ls {version}, but version {__version__} is still running a task here. The "
                "daemon restarts with your version when you next connect after that task ends or is stopped."
            )
        await stream.send(line(stays=True))
        await self._host.serve(stream, environ, notices)

    async def _exit_when_idle(self) -> None:
        while not self._has_moved():
            if not self._release_if_idle():
                self._idle_since = anyio.current_time()
            elif anyio.current_time() - self._idle_since >= self._idle_s:
                break
            await anyio.sleep(_POLL_S)
        self._host.ending.set()

    def _release_if_idle(self, leaving: int = 0) -> bool:
        """An idle daemon releases its lock, so that it does not block `--no-daemon` or a renamed folder."""
        idle = self._clients == leaving and not self._host.service.busy
        if idle:
            self._host.service.release()
        return idle

    def _has_moved(self) -> bool:
        """Whether the workspace or the socket has been moved or replaced since the daemon started."""
        return _inodes(self._workspace, self._address) != self._places

    def _remove_address(self) -> None:
        if _inodes(self._address) == self._places[1:]:
            self._address.unlink()


def _inodes(*paths: Path) -> list[int | None]:
    found: list[int | None] = []
    for path in paths:
        try:
            found.append(path.stat().st_ino)
        except OSError:
            found.append(None)
    return found


def _is_newer(version: str) -> bool:
    def numbers(text: str) -> list[int]:
        return [int(part) for part in text.split(".") if part.isdecimal()]

    return numbers(version) > numbers(__version__)


def _idle_time(environ: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):  # the settings report a bad value
        return float(environ[DAEMON_IDLE])
    return IDLE_S


async def _main(workspace: Path) -> None:
    stdio = claim_stdio()
    os.close(stdio.output)
    await Daemon(workspace).run(socket.socket(fileno=stdio.input))


if __name__ == "__main__":
    prepare_process()
    anyio.run(_main, Path(sys.argv[1]))
