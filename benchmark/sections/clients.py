"""One client, and ten, of which one asks for a long journal from its start and then stops reading."""

import asyncio
import statistics
from time import perf_counter

from benchmark.plan import Plan
from benchmark.rig import long_task, processes
from benchmark.rig.api import PATIENCE_S, Asked
from benchmark.rig.flower import JOB, Editor
from benchmark.rig.stage import Stage, new_stage
from benchmark.table import Growth, Table
from flower_ls.domain.record import Json
from flower_ls.testing import say

ENTRIES, ROUNDS = 30_000, 40


async def measure(plan: Plan) -> Table:
    growth = Growth("Clients", 1, 10)
    async with new_stage() as stage:
        await long_task.prepare(stage, plan, ENTRIES)
        owner = await Editor.open(stage, plan)
        await owner.flower("resume")
        coordinator = await stage.api.asked("coordinator")
        for size in plan.in_turn(growth.sizes):
            coordinator.answer(JOB)
            figures, worker = await _run(stage, plan, owner, await stage.api.asked("worker"), size)
            growth.readings[size].add(figures)
            worker.answer(say("Done."))
            coordinator = await stage.api.asked("coordinator")
    growth.row("One tool round", "round", "ms", factor=1.25)
    growth.row("A tool call reaches the last reader", "delay", "ms", most=0.05)
    growth.row("What the daemon's RSS grows by", "grown", "MB", most=5)
    return growth.table


async def _run(
    stage: Stage, plan: Plan, owner: Editor, asked: Asked, size: int
) -> tuple[dict[str, float], Asked]:
    before = processes.usage([owner.daemon]).rss_mb
    others = [await Editor.open(stage, plan) for _ in range(size - 1)]
    for editor in others[1:]:
        await editor.attach()
    for stalled in others[:1]:
        await stalled.flower("subscribe", afterSeq=0)
        stalled.client.reading.clear()
    readers = [_Reader(editor) for editor in (owner, *others[1:])]
    await asyncio.sleep(0.3)  # until the stalled one's pipes are full

    called = []
    for number in range(ROUNDS):
        called.append(asked.run("true", number))
        asked = await stage.api.asked("worker")
    heard = [await reader.times(ROUNDS) for reader in readers]
    figures = {
        "round": (asked.at - called[0]) / ROUNDS,
        "delay": statistics.median(max(times) - at for at, *times in zip(called, *heard, strict=True)),
        "grown": processes.usage([owner.daemon]).rss_mb - before,
    }
    for editor in others:
        editor.client.process.terminate()
        await editor.client.close()
    return figures, asked


class _Reader:
    """Notes when an editor hears of each tool call."""

    def __init__(self, editor: Editor) -> None:
        self._times: asyncio.Queue[float] = asyncio.Queue()
        editor.heard = self._hear

    async def times(self, count: int) -> list[float]:
        async with asyncio.timeout(PATIENCE_S):
            return [await self._times.get() for _ in range(count)]

    def _hear(self, _method: str, params: Json) -> None:
        if params.get("kind") == "tool_call" and params["tool"] == "Bash":
            self._times.put_nowait(perf_counter())
