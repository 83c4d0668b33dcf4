"""Drives flower-ls as an editor does: by its protocol, over the pipes of `flower-ls serve`."""

import asyncio
import sys
from collections.abc import Callable
from typing import Any

import psutil

from benchmark.plan import Plan
from benchmark.rig.api import PATIENCE_S, Asked
from benchmark.rig.rpc import Client
from benchmark.rig.stage import Stage
from flower_ls.domain.record import Json
from flower_ls.testing import call

PROMPT = "Write the greeting to greeting.txt."
JOB = call("delegate", job=PROMPT)
_ENDED = ("done", "stopped", "failed")


def goal_with(checks: int) -> str:
    items = (f"- Point {n} holds\n  - run: `echo {n}; cat README.md`\n" for n in range(1, checks + 1))
    return f"# Goal\nGreet the reader.\n\n## Checks\n{''.join(items)}"


class Editor:
    def __init__(self, stage: Stage, client: Client) -> None:
        self.client = client
        self.initialized_s = client.age
        self.heard: Callable[[str, Json], None] = lambda _method, _params: None
        self._stage = stage
        self._questions: asyncio.Queue[Json] = asyncio.Queue()
        client.on_notification = self._hear

    @classmethod
    async def open(cls, stage: Stage, plan: Plan, **environ: str) -> "Editor":
        command = (sys.executable, "-m", "flower_ls", "serve")
        client = await stage.spawn(*command, environ={**plan.environ(stage.home), **environ}, framed=True)
        await client.request("initialize", processId=None, rootUri=stage.workspace.as_uri(), capabilities={})
        editor = cls(stage, client)
        client.send(method="initialized", params={})
        editor._described = client.ask("flower/describe")
        editor._described.add_done_callback(editor._adopt_the_daemon)
        return editor

    _described: asyncio.Future[Json]
    daemon: psutil.Process
    """Known once a later request has had its reply."""

    async def flower(self, name: str, /, **params: Any) -> Any:
        reply = self.client.ask(f"flower/{name}", **params)
        await self.client.result(self._described)
        return await self.client.result(reply)

    async def begin(self, checks: int = 1) -> Asked:
        """Starts a new task on a pinned goal, and returns its coordinator's first request."""
        options = {"goalMarkdown": goal_with(checks), "approve": False, "budgetUsd": None}
        await self.flower("new", prompt=PROMPT, options=options)
        return await self._stage.api.asked("coordinator")

    async def attach(self) -> int:
        """What a panel asks for when it opens. Returns the journal's length."""
        seq: int = (await self.flower("state"))["seq"]
        await self.flower("history", limit=200)
        await self.flower("subscribe", afterSeq=seq)
        return seq

    async def question(self) -> Json:
        async with asyncio.timeout(PATIENCE_S):
            return await self._questions.get()

    def _adopt_the_daemon(self, described: asyncio.Future[Json]) -> None:
        """It is no child of the relay's."""
        self.daemon = psutil.Process(described.result()["result"]["pid"])
        if self.daemon not in self._stage.roots:
            self._stage.roots.append(self.daemon)

    def _hear(self, method: str, params: Json) -> None:
        self.heard(method, params)
        if method == "flower/question" and params["state"] == "open":
            self._questions.put_nowait(params)
        elif method == "flower/status" and params["status"] in _ENDED and params.get("reason") != "user":
            self._stage.api.give_up(f"The task has ended: {params}")
