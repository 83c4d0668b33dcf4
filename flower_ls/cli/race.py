"""Runs jobs side by side, until the one that matters has ended."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

import anyio
from anyio.abc import TaskGroup

from flower_ls.task_groups import task_group

A = TypeVar("A")
B = TypeVar("B")


@asynccontextmanager
async def background() -> AsyncIterator[TaskGroup]:
    """A task group whose tasks end with the block. The first error is raised as itself."""
    async with task_group() as group:
        yield group
        group.cancel_scope.cancel()


async def race(one: Callable[[], Awaitable[A]], other: Callable[[], Awaitable[B]]) -> A | B:
    """The result of the job that ends first. The other is cancelled."""
    results: list[A | B] = []
    decided = anyio.Event()

    async def run(job: Callable[[], Awaitable[A | B]]) -> None:
        results.append(await job())
        decided.set()

    async with background() as group:
        group.start_soon(run, one)
        group.start_soon(run, other)
        await decided.wait()
    return results[0]
