"""What the number of checks costs, apart from the time of their own commands."""

from time import perf_counter

from benchmark.plan import Plan
from benchmark.rig.api import Broken
from benchmark.rig.flower import Editor
from benchmark.rig.stage import new_stage
from benchmark.table import Growth, Table
from flower_ls.testing import say


async def measure(plan: Plan) -> Table:
    growth = Growth("Checks", 3, 30)
    async with new_stage() as stage:
        editor = await Editor.open(stage, plan)
        for size in plan.in_turn(growth.sizes):
            finished = (await editor.begin(checks=size)).answer(say("Finished."))
            judge = await stage.api.asked("judge")
            await editor.flower("stop")
            began = perf_counter()
            results = (await editor.flower("verify"))["checks"]
            verified = perf_counter() - began
            if [result["state"] for result in results] != ["achieved"] * size:
                raise Broken(f"Not every check passed: {results}")
            figures = {"verify": verified, "judge": judge.at - finished, "size": judge.kilobytes}
            growth.readings[size].add(figures)
    growth.row("`flower/verify`", "verify", "ms", factor=12.5)
    growth.row("The round's end to the judge's request", "judge", "ms", factor=12.5)
    growth.row("The judge's first request", "size", "kB")
    return growth.table
