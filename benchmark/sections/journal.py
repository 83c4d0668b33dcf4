"""What a long task costs: attaching to it, resuming it, and the daemon's memory."""

from contextlib import AsyncExitStack

from benchmark.plan import Plan
from benchmark.rig import long_task, processes
from benchmark.rig.flower import Editor
from benchmark.rig.stage import Stage, new_stage
from benchmark.table import Growth, Table


async def measure(plan: Plan) -> Table:
    growth = Growth("Journal entries", 10_000, 100_000)
    async with AsyncExitStack() as stack:
        stages = {size: await stack.enter_async_context(new_stage()) for size in growth.sizes}
        for size, stage in stages.items():
            await long_task.prepare(stage, plan, size)
        for size in plan.in_turn(growth.sizes):
            growth.readings[size].add(await _run(stages[size], plan))
    growth.row("Spawn to attached, no daemon", "cold", "ms", factor=1.5)
    growth.row("Spawn to attached, task idle", "resting", "ms", factor=1.5)
    growth.row("Spawn to attached, task running", "running", "ms", factor=1.5)
    growth.row("Spawn to the resumed model request", "resume", "ms", factor=1.5)
    growth.row("The daemon's memory, RSS", "memory", "MB", factor=1.1)
    return growth.table


async def _run(stage: Stage, plan: Plan) -> dict[str, float]:
    figures = {"cold": await _attach(stage, plan)}
    editor = await Editor.open(stage, plan)
    await editor.flower("resume")
    figures["resume"] = (await stage.api.asked("coordinator")).at - editor.client.spawned_at
    figures["running"] = await _attach(stage, plan)
    figures["memory"] = processes.usage([editor.daemon]).rss_mb
    await editor.flower("stop")
    await editor.client.close()
    figures["resting"] = await _attach(stage, plan)
    await stage.clear()
    return figures


async def _attach(stage: Stage, plan: Plan) -> float:
    editor = await Editor.open(stage, plan)
    await editor.attach()
    seconds = editor.client.age
    await editor.client.close()
    return seconds
