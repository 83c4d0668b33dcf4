"""The table of benchmark/snapshots.py."""

import asyncio

from benchmark import snapshots
from benchmark.plan import Plan
from benchmark.table import Growth, Table

_TITLES = {
    "git_status": "`git status`",
    "first": "The first snapshot",
    "repeat": "Another, with nothing changed",
    "after_edit": "Another, after an edit",
    "new_process": "Another, in a new process",
}


async def measure(_plan: Plan) -> Table:
    """It sets its own number of runs."""
    growth = Growth("Workspace files", 10_000, 100_000)
    for size in growth.sizes:
        growth.readings[size].add(await asyncio.to_thread(snapshots.measure, size))
    for name, title in _TITLES.items():
        growth.row(title, name, "ms")
    return growth.table
