"""Weighs and ends the process trees that the benchmark has started."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

import psutil

_GRACE_S = 10


class Usage(NamedTuple):
    rss_mb: float
    pss_mb: float
    cpu_s: float
    """With that of the children that have ended."""


def tree(roots: Iterable[psutil.Process]) -> set[psutil.Process]:
    found = set()
    for root in filter(_lives, roots):
        with suppress(psutil.NoSuchProcess):
            found |= {root, *root.children(recursive=True)}
    return found


def usage(processes: Iterable[psutil.Process]) -> Usage:
    rss = pss = cpu = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            memory, times = process.memory_full_info(), process.cpu_times()
            rss, pss = rss + memory.rss, pss + memory.pss
            cpu += times.user + times.system + times.children_user + times.children_system
    return Usage(rss / 1e6, pss / 1e6, cpu)


async def end(roots: list[psutil.Process]) -> None:
    """Asks the roots to leave, then kills what is left of their trees."""
    everything = tree(roots)
    for root in filter(_lives, roots):
        with suppress(psutil.NoSuchProcess):
            root.terminate()
    await _gone(roots)
    for process in filter(_lives, everything):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    await _gone(list(everything))


async def _gone(processes: list[psutil.Process]) -> None:
    deadline = monotonic() + _GRACE_S
    while any(map(_lives, processes)) and monotonic() < deadline:  # noqa: ASYNC110  (not all are children)
        await asyncio.sleep(0.02)


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
