"""A client of `flower-ls serve` over real pipes. It shares no code with the server."""

import asyncio
import itertools
import json
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import jsonschema

SCHEMA = json.loads((Path(__file__).parent.parent / "docs/protocol.schema.json").read_text())
ENDED = ("done", "stopped", "failed", "interrupted")
PATIENCE_S = 60


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error.get("data", {}).get("code") or error["code"]
        self.error = error


@cache
def validator(method):
    schema = SCHEMA["notifications"].get(method) or SCHEMA["requests"][method]["result"]
    return jsonschema.Draft202012Validator({**schema, "$defs": SCHEMA["$defs"]})


class Client:
    """Everything that it receives is checked against the published schema."""

    def __init__(self, reader, writer, process=None):
        self.process = process
        self._from_server, self._to_server = reader, writer
        self.received = []
        self.reading = asyncio.Event()
        self.reading.set()
        self._arrived = asyncio.Event()
        self._ids = itertools.count(1)
        self._taken = set()
        self._reader = asyncio.create_task(self._read())
        self._stderr = asyncio.create_task(process.stderr.read() if process else asyncio.sleep(0, b""))

    @classmethod
    async def spawn(cls, environ, *flags, cwd=None, program=("-m", "flower_ls")):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        command = (sys.executable, *program, "serve", *flags)
        process = await asyncio.create_subprocess_exec(*command, env=environ, cwd=cwd, **pipes)
        return cls(process.stdout, process.stdin, process)

    async def initialize(self, workspace, **params):
        params = {"processId": None, "rootUri": workspace.as_uri(), "capabilities": {}, **params}
        self.capabilities = (await self.request("initialize", params))["capabilities"]
        self.notify("initialized", {})
        return self

    async def _read(self):
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while await self.reading.wait():
                    header = await self._from_server.readuntil(b"\r\n\r\n")
                    name, length = header.split(b":")
                    assert name == b"Content-Length", header
                    message = json.loads(await self._from_server.readexactly(int(length)))
                    if message.get("method") in SCHEMA["notifications"]:
                        validator(message["method"]).validate(message["params"])
                    self.received.append(message)
                    self._arrived.set()
        finally:
            self._arrived.set()

    def write(self, data):
        self._to_server.write(data)

    def send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def notify(self, method, params):
        self.send({"method": method, "params": params})

    def ask(self, method, params=None):
        """Sends a request without waiting, and returns its id."""
        request_id = next(self._ids)
        self.send({"id": request_id, "method": method, **({} if params is None else {"params": params})})
        return request_id

    async def reply(self, request_id):
        message = await self.take(lambda m: "method" not in m and m["id"] == request_id)
        if "error" in message:
            raise Refused(message["error"])
        return message["result"]

    async def request(self, method, params=None):
        return await self.reply(self.ask(method, params))

    async def flower(self, name, /, **params):
        result = await self.request(f"flower/{name}", params)
        validator(f"flower/{name}").validate(result)
        return result

    async def take(self, wanted, unless=lambda _: False, patience_s=PATIENCE_S):
        """The first message that `wanted` likes and that was not taken before."""
        async with asyncio.timeout(patience_s):
            index = -1
            while True:
                index += 1
                while index >= len(self.received):
                    if self._reader.done():
                        self._reader.result()
                        raise ConnectionError(f"The server has gone. {(await self._stderr).decode()}")
                    self._arrived.clear()
                    await self._arrived.wait()
                if index not in self._taken:
                    if wanted(self.received[index]):
                        self._taken.add(index)
                        return self.received[index]
                    assert not unless(self.received[index]), f"The task ended first: {self.received[index]}"

    async def next(self, name, /, **fields):
        """The params of the next flower/`name` with these fields. The task must not end before it."""

        def wanted(message):
            return message.get("method") == f"flower/{name}" and fields.items() <= message["params"].items()

        return (await self.take(wanted, unless=_is_ending))["params"]

    async def ending(self, patience_s=PATIENCE_S):
        return (await self.take(_is_ending, patience_s=patience_s))["params"]

    async def answer(self, kind, **answer):
        """Answers the next question, which must be of `kind`, and returns it."""
        question = await self.next("question", state="open")
        assert question["kind"] == kind, question
        await self.flower("answer", questionId=question["questionId"], **answer)
        return question

    async def run(self, prompt="Write the greeting", **options):
        """Starts a task whose goal needs no approval, and returns its ending as (status, reason)."""
        await self.flower("start", prompt=prompt, options={"approve": False, **options})
        return await self.outcome()

    async def outcome(self):
        ending = await self.ending()
        return ending["status"], ending.get("reason")

    def seen(self, name, /, **fields):
        method = name if "/" in name else f"flower/{name}"
        found = (m["params"] for m in self.received if m.get("method") == method)
        return [params for params in found if fields.items() <= params.items()]

    @property
    def verdicts(self):
        return self.seen("verdict", stale=False)

    @property
    def entries(self):
        return [
            {"method": m["method"], "params": m["params"]}
            for m in self.received
            if "seq" in m.get("params", {})
        ]

    async def journal(self):
        return (await self.flower("history", limit=5000))["entries"]

    async def note(self, name):
        return Path((await self.flower("state"))["paths"][name])

    async def close(self):
        """Ends the connection as a vanishing editor does, and returns what the server wrote to stderr."""
        self.reading.set()
        self._to_server.close()
        async with asyncio.timeout(PATIENCE_S):
            if self.process:
                await self.process.wait()
            await self._reader
            return (await self._stderr).decode()


def _is_ending(message):
    return message.get("method") == "flower/status" and message["params"]["status"] in ENDED
