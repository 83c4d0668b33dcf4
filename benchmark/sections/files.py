"""What the number of files costs each job: those of the workbench are listed, and the others snapshotted."""

from collections.abc import Callable
from contextlib import AsyncExitStack

from benchmark.plan import Plan
from benchmark.rig.flower import JOB, Editor
from benchmark.rig.stage import Stage, new_stage
from benchmark.table import Growth, Table
from flower_ls.testing import call, say


async def measure_workbench(plan: Plan) -> Table:
    growth = Growth("Workbench files", 100, 1_000)
    await _run_jobs(plan, growth, _fill_the_workbench)
    growth.row("`delegate` to the worker's request", "start", "ms", factor=1.5)
    growth.row("The report to the coordinator's request", "end", "ms", factor=1.5)
    growth.row("The worker's first request", "size", "kB", factor=1.1)
    return growth.table


async def measure_workspace(plan: Plan) -> Table:
    growth = Growth("Workspace files", 10_000, 100_000)
    await _run_jobs(plan, growth, _fill_the_workspace)
    growth.row("Spawn to the first task's first request (once)", "first", "ms", factor=10)
    growth.row("`delegate` to the worker's request", "start", "ms", factor=10)
    growth.row("The report to the coordinator's request", "end", "ms", factor=10)
    return growth.table


async def _run_jobs(plan: Plan, growth: Growth, fill: Callable[[Stage, int], None]) -> None:
    async with AsyncExitStack() as stack:
        stages, coordinators = {}, {}
        for size in growth.sizes:
            stages[size] = stage = await stack.enter_async_context(new_stage())
            fill(stage, size)
            editor = await Editor.open(stage, plan)
            coordinators[size] = await editor.begin()
            growth.readings[size].add({"first": coordinators[size].at - editor.client.spawned_at})
        for number, size in enumerate(plan.in_turn(growth.sizes)):
            api, delegated = stages[size].api, coordinators[size].answer(JOB)
            worker = await api.asked("worker")
            worker.answer(call("Bash", command=f"echo hello >greeting-{number}.txt"))
            reported = (await api.asked("worker")).answer(say("Done."))
            coordinators[size] = await api.asked("coordinator")
            figures = {"start": worker.at - delegated, "end": coordinators[size].at - reported}
            growth.readings[size].add({**figures, "size": worker.kilobytes})


def _fill_the_workbench(stage: Stage, files: int) -> None:
    for name in ("scripts", "artifacts"):
        (folder := stage.workspace / ".flower" / name).mkdir(parents=True)
        for number in range(files // 2):
            (folder / f"part-{number:04}.sh").write_text(f"# desc: Builds part {number:04}\nmake part\n")


def _fill_the_workspace(stage: Stage, files: int) -> None:
    for package in range(files // 100):
        (folder := stage.workspace / "src" / f"package{package}").mkdir(parents=True)
        for module in range(100):
            (folder / f"module{module}.py").write_text(f"VALUE = {package}, {module}\n" * 20)
