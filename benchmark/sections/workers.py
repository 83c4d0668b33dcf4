"""How promptly the server answers while workers run commands as fast as they can."""

import asyncio
import itertools
import statistics
from time import perf_counter

from benchmark.plan import Plan
from benchmark.rig.api import Api, Asked
from benchmark.rig.flower import Editor
from benchmark.rig.stage import new_stage
from benchmark.table import Growth, Table
from flower_ls.testing import call, together

POLLS = 100


async def measure(plan: Plan) -> Table:
    growth = Growth("Workers at once", 1, 8)
    async with new_stage() as stage:
        editor = await Editor.open(stage, plan, FLOWER_WORKERS="8")
        for size in plan.in_turn(growth.sizes):
            jobs = (call("delegate", job=f"Write part {n}.", paths=[f"part{n}"]) for n in range(size))
            (await editor.begin()).answer(together(*jobs))
            waiting = [await stage.api.asked("worker") for _ in range(size)]
            async with asyncio.TaskGroup() as group:
                busy = group.create_task(_keep_busy(stage.api, waiting))
                for _ in range(POLLS):
                    await asyncio.sleep(0.01)
                    growth.readings[size].add({"state": await _time(editor, "state")})
                growth.readings[size].add({"stop": await _time(editor, "stop")})
                busy.cancel()
    for readings in growth.readings.values():
        p99 = statistics.quantiles(readings.all["state"], n=100, method="inclusive")[-1]
        readings.add({"p99": p99, "slowest": max(readings.all["stop"])})
    growth.row("`flower/state`, median", "state", "ms")
    growth.row("`flower/state`, p99", "p99", "ms", most=0.1)
    growth.row("`flower/stop`, median", "stop", "ms")
    growth.row("`flower/stop`, slowest", "slowest", "ms", most=2)
    return growth.table


async def _keep_busy(api: Api, waiting: list[Asked]) -> None:
    for number in itertools.count():
        (waiting.pop() if waiting else await api.asked("worker")).run("true", number)


async def _time(editor: Editor, name: str) -> float:
    began = perf_counter()
    await editor.flower(name)
    return perf_counter() - began
