"""A Messages API on loopback that answers from a script."""

import asyncio
import inspect
import json
import re
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, Self

from aiohttp import web

from flower_ls.domain.record import Json
from flower_ls.testing.script import Line, Reply, Request, Script, error
from flower_ls.testing.strict import PromptCache, blocks_of, violation, with_thinking

KEY = "sk-ant-made-up-for-the-scripted-model"
_USAGE = {
    "input_tokens": 100,
    "output_tokens": 10,
    "cache_creation_input_tokens": 0,
    "cache_read_input_tokens": 0,
}


class ScriptedModel:
    """Serves `script` inside `async with`. On exit, raises the first error in the script, if any.

    A `strict` model follows the Messages API's documentation. It returns signed thinking blocks, sends
    pings, and reports usage from a prompt cache that expires by `now`. It answers an invalid request with a
    400, and then raises on exit, because the SDK's binary would hide that by retrying without thinking.
    """

    def __init__(
        self,
        script: Script | None = None,
        *,
        port: int = 0,
        strict: bool = False,
        now: Callable[[], datetime] = datetime.now,
    ) -> None:
        self.strict = strict
        self._cache = PromptCache(now)
        self.script = dict(script or {})
        self.port = port
        self.requests: list[Request] = []
        self._served: Counter[str] = Counter()
        self._rejected: set[str] = set()
        self._mistakes: list[Exception] = []

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def environ(self) -> dict[str, str]:
        """The variables that point flower and the SDK at this model, and at nothing else."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def requests_of(self, role: str) -> list[Request]:
        return [request for request in self.requests if request.role == role]

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/v1/messages", self._respond)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        if self._mistakes:
            raise self._mistakes[0]

    def _next_line(self, request: Request) -> Line:
        role = request.role if request.role in self.script else ""
        lines = self.script.get(role, ())
        if not isinstance(lines, Sequence):
            return lines
        self._served[role] += 1
        if self._served[role] > len(lines):
            raise LookupError(f"The script has no line left for {request.role!r}. It heard: {request.latest}")
        return lines[self._served[role] - 1]

    async def _reply_to(self, request: Request) -> Reply:
        try:
            line = self._next_line(request)
            while not isinstance(line, Reply):
                picked = line(request)
                line = await picked if inspect.isawaitable(picked) else picked
        except Exception as mistake:  # noqa: BLE001  (re-raised on exit)
            self._mistakes.append(mistake)
            return error(400, f"The script failed: {mistake!r}", "invalid_request_error")
        return line

    async def _respond(self, http: web.Request) -> web.StreamResponse:
        request = Request({name.lower(): value for name, value in http.headers.items()}, await http.json())
        self.requests.append(request)
        blocks = blocks_of(request.body) if self.strict else []
        if blocks and (problem := violation(request.body, blocks)):
            # After a 4xx the binary tries the request in other forms, some of which the API would refuse.
            if request.role not in self._rejected:
                self._mistakes.append(ValueError(f"An invalid request from {request.role!r}: {problem}"))
            reply = error(400, problem, "invalid_request_error")
        else:
            reply = await self._reply_to(request)
            (self._rejected.add if 400 <= reply.status < 500 else self._rejected.discard)(request.role)
        await asyncio.sleep(reply.delay)
        if isinstance(reply.body, str):
            return web.Response(
                text=reply.body, content_type="text/html", status=reply.status, headers=reply.headers
            )
        if reply.status != 200:
            return web.json_response(reply.body, status=reply.status, headers=reply.headers)
        if blocks:
            content = with_thinking(request.body, blocks, reply.blocks)
            usage = self._cache.usage(request.body["model"], blocks, content)
            reply = reply.but(blocks=content, usage=reply.usage or usage)
        message = _message(reply, request.body["model"])
        if not request.body.get("stream"):  # the binary falls back on this after a broken stream
            request.usage = message["usage"]
            return web.json_response(message, headers=reply.headers)
        response = web.StreamResponse(headers={"content-type": "text/event-stream", **reply.headers})
        with suppress(ConnectionError):  # the session was stopped or killed
            await response.prepare(http)
            await _stream(response, reply, message, pings=self.strict)
            if reply.cut is None:
                request.usage = message["usage"]
            elif reply.cut == "reset" and http.transport:
                http.transport.abort()
        return response


def _message(reply: Reply, model: str) -> Json:
    blocks = [
        {"id": f"toolu_{uuid.uuid4().hex[:20]}", **block} if block["type"] == "tool_use" else block
        for block in reply.blocks
    ]
    calls = any(block["type"] == "tool_use" for block in blocks)
    return {
        "id": f"msg_{uuid.uuid4().hex[:20]}",
        "type": "message",
        "role": "assistant",
        "model": reply.model or model,
        "content": blocks,
        "stop_reason": reply.stop_reason or ("tool_use" if calls else "end_turn"),
        "stop_sequence": None,
        **({"stop_details": reply.stop_details} if reply.stop_details else {}),
        "usage": {**_USAGE, **reply.usage},
    }


async def _stream(response: web.StreamResponse, reply: Reply, message: Json, *, pings: bool) -> None:
    async def send(kind: str, **data: Any) -> None:
        await response.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n".encode())

    # As on the real service, the first event holds a placeholder for the output's size.
    placeholder = {**message["usage"], "output_tokens": min(1, message["usage"]["output_tokens"])}
    empty: Json = {"content": [], "stop_reason": None, "usage": placeholder}
    await send(
        "message_start",
        message={name: each for name, each in (message | empty).items() if name != "stop_details"},
    )
    for index, block in enumerate(message["content"]):
        kind = block["type"]
        if pings:
            await send("ping")
        if kind == "tool_use":
            await send("content_block_start", index=index, content_block={**block, "input": {}})
            arguments = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            await send("content_block_delta", index=index, delta=arguments)
        else:
            await send(
                "content_block_start", index=index, content_block=dict.fromkeys(block, "") | {"type": kind}
            )
            for words in re.split(r"(?<= )", block[kind]) if reply.pace else [block[kind]]:
                await send("content_block_delta", index=index, delta={"type": f"{kind}_delta", kind: words})
                await asyncio.sleep(reply.pace)
        if kind == "thinking":
            signature = {"type": "signature_delta", "signature": block.get("signature", "")}
            await send("content_block_delta", index=index, delta=signature)
            await send("content_block_stop", index=index)
            continue
        if reply.cut == "error":
            await send("error", error={"type": "overloaded_error", "message": "Overloaded"})
        if reply.cut == "silence":
            await asyncio.Event().wait()
        if reply.cut:
            return
        await send("content_block_stop", index=index)
    ending = {name: each for name, each in message.items() if name.startswith("stop_")}
    await send("message_delta", delta=ending, usage=message["usage"])
    await send("message_stop")
