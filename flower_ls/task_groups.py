"""Task groups that raise the first failure directly, not in an exception group."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import anyio
from anyio.abc import TaskGroup

log = logging.getLogger(__name__)
T = TypeVar("T")


@asynccontextmanager
async def task_group() -> AsyncIterator[TaskGroup]:
    try:
        async with anyio.create_task_group() as group:
            yield group
    except BaseExceptionGroup as failures:
        first, *others = _leaves(failures)
        for other in others:
            log.error("A concurrent task failed as well: %r", other)
        raise first from first.__cause__


def _leaves(failure: BaseException) -> list[BaseException]:
    if isinstance(failure, BaseExceptionGroup):
        return [leaf for each in failure.exceptions for leaf in _leaves(each)]
    return [failure]


@asynccontextmanager
async def in_background(action: Callable[[], Coroutine[Any, Any, None]]) -> AsyncIterator[None]:
    """Runs `action` until the block exits."""
    async with background() as group:
        group.start_soon(action)
        yield


async def gather(actions: Sequence[Callable[[], Awaitable[T]]]) -> list[T]:
    """Returns the results in the order of `actions`. The first failure cancels the rest."""
    results: dict[int, T] = {}

    async def run(index: int) -> None:
        results[index] = await actions[index]()

    async with task_group() as group:
        for index in range(len(actions)):
            group.start_soon(run, index)
    return [results[index] for index in range(len(actions))]


A = TypeVar("A")
B = TypeVar("B")


@asynccontextmanager
async def background() -> AsyncIterator[TaskGroup]:
    """A task group that is cancelled when the block exits. The first error is raised directly."""
    async with task_group() as group:
        yield group
        group.cancel_scope.cancel()


async def race(one: Callable[[], Awaitable[A]], other: Callable[[], Awaitable[B]]) -> A | B:
    """Returns the result of the job that finishes first, and cancels the other."""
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
