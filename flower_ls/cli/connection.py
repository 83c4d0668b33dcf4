"""Starts a server process and talks JSON-RPC to it until it exits."""

import itertools
import math
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import anyio
import msgspec
from anyio.abc import Process
from anyio.streams.memory import MemoryObjectSendStream

from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.terminal.system import POSIX
from flower_ls.domain.record import Json
from flower_ls.protocol.framing import BadFrame, FrameReader, frame
from flower_ls.protocol.methods import REFUSED
from flower_ls.server.jsonrpc import INVALID_PARAMS, METHOD_NOT_FOUND
from flower_ls.task_groups import background
from flower_ls.version import __version__

_REPLY_WITHIN_S = 120
_EXIT_WITHIN_S = 15
_NEW_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
_GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError)


class Place(NamedTuple):
    """Which server to talk to."""

    workspace: Path
    environ: Mapping[str, str]
    daemon: bool
    mcp_servers: Json | None = None
    """The editor's, which tasks offer as project tools."""


class Notification(NamedTuple):
    method: str
    params: Json


class Refused(Failure):
    """The server answered with an error. `code` is a refusal's `data.code`."""

    def __init__(self, error: Json) -> None:
        data = error.get("data")
        self.code: str | None = data.get("code") if isinstance(data, dict) else None
        ours = error["code"] in (REFUSED, INVALID_PARAMS) and self.code not in ("git", "overlap")
        exit_code = Exit.SERVICE if self.code == "service" else Exit.USAGE if ours else Exit.NOT_REACHED
        hint = " To include it, add `--include PATH`." if self.code == "overlap" else ""
        super().__init__(error["message"] + hint, exit_code)


class Unsupported(Refused):
    """The server lacks the request: after an upgrade, the older daemon stays until its task has ended."""


class Connection:
    """Matches replies to requests, and queues the flower/* notifications."""

    def __init__(self, process: Process, log: IO[bytes], warn: Callable[[str], None]) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._stdin, self._stdout = process, process.stdin, process.stdout
        self._log = log
        self._warn = warn
        self._ids = itertools.count(1)
        self._waiting: dict[int, MemoryObjectSendStream[Json]] = {}
        self._ended = False
        self.server_version = __version__
        self.if_lost = "The task's progress is saved. Run flower-ls again to continue it."
        """The advice if the server ends unexpectedly."""
        self.taps: list[Callable[[Notification], None]] = []
        """Callbacks that see each notification on arrival, and so before any reply that follows it."""
        # Unbounded, because any number of notifications may precede a reply.
        self._arrived, self._unread = anyio.create_memory_object_stream[Notification](math.inf)

    async def request(self, method: str, params: object = None, *, slow: bool = False) -> Any:
        """Returns the result. A `slow` request has no timeout, and cancelling it sends $/cancelRequest."""
        if self._ended:
            raise self._lost()
        id_ = next(self._ids)
        self._waiting[id_], replies = anyio.create_memory_object_stream[Json](1)
        try:
            with anyio.fail_after(None if slow else _REPLY_WITHIN_S):
                await self._write(id=id_, method=method, params=params)
                reply = await replies.receive()
        except anyio.EndOfStream:
            raise self._lost() from None
        except TimeoutError:
            problem = f"The server has not answered {method} in {_REPLY_WITHIN_S} seconds."
            raise Failure(
                f"{problem} `flower-ls status` shows the task's status.", Exit.NOT_REACHED
            ) from None
        except anyio.get_cancelled_exc_class():
            if slow:
                with anyio.move_on_after(1, shield=True):
                    await self.notify("$/cancelRequest", {"id": id_})
            raise
        finally:
            self._waiting.pop(id_).close()
            replies.close()
        if "error" in reply:
            raise (Unsupported if reply["error"]["code"] == METHOD_NOT_FOUND else Refused)(reply["error"])
        return reply.get("result")

    async def post(self, method: str) -> None:
        """Sends a request whose reply does not matter, even if it is an error."""
        await self._write(id=next(self._ids), method=method)

    async def notify(self, method: str, params: object = None) -> None:
        await self._write(method=method, params=params)

    async def notification(self) -> Notification:
        try:
            return await self._unread.receive()
        except anyio.EndOfStream:
            raise self._lost() from None

    async def listen(self) -> None:
        """Reads the server's messages until its output closes."""
        frames = FrameReader(math.inf)  # a patch can have any size
        try:
            async for chunk in self._stdout:
                for body in frames.feed(chunk):
                    await self._dispatch(body)
        finally:
            self._ended = True
            self._arrived.close()
            for waiting in self._waiting.values():
                waiting.close()

    async def close(self) -> None:
        """Shuts the server down. A server without a daemon needs time to stop its task."""
        with anyio.move_on_after(_EXIT_WITHIN_S) as deadline:
            with suppress(Failure):  # a server that has exited needs no shutdown
                await self.request("shutdown")
                await self.notify("exit")
            with suppress(*_GONE):
                await self._stdin.aclose()
            await self._process.wait()
        if deadline.cancelled_caught:
            self._warn(f"The server (process {self._process.pid}) did not exit when asked. Killing it.")
            with suppress(ProcessLookupError):
                self._process.kill()

    async def _dispatch(self, body: bytes | BadFrame) -> None:
        if isinstance(body, BadFrame):
            self._warn(f"The server sent an invalid message. {body.problem}")
            return
        message: Json = msgspec.json.decode(body)
        match message:
            case {"id": id_, "method": method}:
                unknown = {"code": METHOD_NOT_FOUND, "message": f"The command line has no {method}."}
                await self._write(id=id_, error=unknown)
            case {"id": None, "error": {"message": problem}}:
                raise Failure(f"The server could not read a request: {problem}")
            case {"id": id_} if id_ in self._waiting:
                self._waiting[id_].send_nowait(message)
            case {"method": "window/showMessage", "params": {"message": text}}:
                self._warn(text)
            case {"method": method, "params": params} if method.startswith("flower/"):
                for tap in self.taps:
                    tap(Notification(method, params))
                self._arrived.send_nowait(Notification(method, params))

    async def _write(self, **fields: object) -> None:
        message = {"jsonrpc": "2.0", **{name: value for name, value in fields.items() if value is not None}}
        with suppress(*_GONE):  # `listen` also sees the closed pipe, and wakes pending requests
            await self._stdin.send(frame(msgspec.json.encode(message)))

    def _lost(self) -> Failure:
        self._log.seek(0)
        log_tail = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return Failure(
            "\n".join(["The server ended unexpectedly.", *log_tail, self.if_lost]), Exit.NOT_REACHED
        )


@asynccontextmanager
async def connect(place: Place, warn: Callable[[str], None]) -> AsyncIterator[Connection]:
    """Starts a server and initializes it. `warn` receives warnings for the user."""
    # -P keeps a folder named flower_ls in the user's project from shadowing this package.
    command = [sys.executable, "-P", "-m", "flower_ls", "serve", *([] if place.daemon else ["--no-daemon"])]
    with tempfile.TemporaryFile() as log:
        # The server gets its own session, so the terminal's Ctrl-C and hang-up reach only the client.
        apart: Json = {"start_new_session": True} if POSIX else {"creationflags": _NEW_GROUP}
        process = await anyio.open_process(command, stderr=log, env=place.environ, **apart)
        connection = Connection(process, log, warn)
        async with process, background() as group:
            listening = anyio.CancelScope(shield=True)

            async def listen() -> None:
                with listening:  # survives cancellation, since shutdown needs a reply
                    await connection.listen()

            group.start_soon(listen)
            try:
                reply = await connection.request("initialize", _initialize_params(place))
                connection.server_version = reply["serverInfo"]["version"]
                await connection.notify("initialized", {})
                yield connection
            finally:
                with anyio.CancelScope(shield=True):
                    await connection.close()
                listening.cancel()


def _initialize_params(place: Place) -> Json:
    return {
        "processId": None,
        "clientInfo": {"name": "flower-ls command line", "version": __version__},
        "rootUri": place.workspace.as_uri(),
        "capabilities": {},
        "initializationOptions": {"mcpServers": place.mcp_servers or {}},
    }
