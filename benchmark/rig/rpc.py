"""A JSON-RPC client of a child process: in LSP's frames for flower-ls, in lines for the others."""

import asyncio
import itertools
import json
from asyncio.subprocess import Process
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any

from benchmark.rig.api import PATIENCE_S, Broken
from flower_ls.domain.record import Json
from flower_ls.protocol.framing import frame


class Client:
    def __init__(self, process: Process, spawned_at: float, *, framed: bool) -> None:
        assert process.stdin
        assert process.stdout
        self.process, self.spawned_at = process, spawned_at
        self.on_notification: Callable[[str, Json], None] = lambda _method, _params: None
        self.reading = asyncio.Event()
        """Clear it, and the client stops reading."""
        self.reading.set()
        self._input, self._output, self._framed = process.stdin, process.stdout, framed
        self._ids = itertools.count(1)
        self._replies: dict[int, asyncio.Future[Json]] = {}
        self._reader = asyncio.create_task(self._read())

    @property
    def age(self) -> float:
        return perf_counter() - self.spawned_at

    def ask(self, method: str, /, **params: Any) -> asyncio.Future[Json]:
        """Sends a request. Give what it returns to `result`."""
        number = next(self._ids)
        self._replies[number] = reply = asyncio.get_running_loop().create_future()
        self.send(id=number, method=method, params=params)
        return reply

    async def result(self, reply: asyncio.Future[Json]) -> Any:
        awaited: list[asyncio.Future[Any]] = [reply, self._reader]
        await asyncio.wait(awaited, timeout=PATIENCE_S, return_when=asyncio.FIRST_COMPLETED)
        if not reply.done():
            raise Broken("The program has ended." if self._reader.done() else "The program does not reply.")
        if "error" in (message := reply.result()):
            raise Broken(f"A request was refused: {message['error']}")
        return message["result"]

    async def request(self, method: str, /, **params: Any) -> Any:
        return await self.result(self.ask(method, **params))

    def send(self, **message: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._input.write(frame(body) if self._framed else body + b"\n")

    async def close(self) -> None:
        """Hangs up, and waits until the program has gone."""
        self.reading.set()
        self._input.close()
        async with asyncio.timeout(PATIENCE_S):
            await self.process.wait()
            await self._reader

    async def _read(self) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while await self.reading.wait():
                line = await self._output.readuntil(b"\r\n\r\n" if self._framed else b"\n")
                body = await self._output.readexactly(int(line.split(b":")[1])) if self._framed else line
                self._take(json.loads(body))

    def _take(self, message: Json) -> None:
        if "method" not in message:
            self._replies.pop(message["id"]).set_result(message)
        elif "id" not in message:
            self.on_notification(message["method"], message.get("params", {}))
        elif message["method"] == "session/request_permission":
            options = {option["kind"]: option["optionId"] for option in message["params"]["options"]}
            chosen = options.get("allow_always") or options["allow_once"]
            self.send(id=message["id"], result={"outcome": {"outcome": "selected", "optionId": chosen}})
        else:
            self.send(id=message["id"], error={"code": -32601, "message": "This client cannot do that."})
