"""The table of benchmark/panel.py, which drives a browser and so gets a process of its own."""

import json
import sys
from collections.abc import Iterator

import anyio

from benchmark.plan import Plan
from benchmark.table import Table
from flower_ls.domain.record import Json


async def measure(_plan: Plan) -> Table:
    """It sets its own number of runs."""
    done = await anyio.run_process([sys.executable, "-m", "benchmark.panel"], stderr=None)
    return Table(["The panel", "Figure"], list(_rows(json.loads(done.stdout))))


def _rows(figures: Json, above: str = "") -> Iterator[list[str]]:
    for name, value in figures.items():
        title = above + name.replace("_", " ")
        if isinstance(value, dict):
            yield from _rows(value, f"{title}: ")
        else:
            yield [title, f"{round(value, 3):,}" if isinstance(value, float) else str(value)]
