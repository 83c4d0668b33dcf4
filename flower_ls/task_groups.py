"""A task group that raises a failure as itself rather than as a group."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import anyio
from anyio.abc import TaskGroup

T = TypeVar("T")


@asynccontextmanager
async def task_group() -> AsyncIterator[TaskGroup]:
    try:
        async with anyio.create_task_group() as group:
            yield group
    except BaseExceptionGroup as failures:
        first: BaseException = failures
        while isinstance(first, BaseExceptionGroup):
            first = first.exceptions[0]
        raise first from first.__cause__


@asynccontextmanager
async def meanwhile(background: Callable[[], Coroutine[Any, Any, None]]) -> AsyncIterator[None]:
    """Runs `background` for as long as the body takes."""
    async with task_group() as group:
        group.start_soon(background)
        yield
        group.cancel_scope.cancel()


async def gather(actions: Sequence[Callable[[], Awaitable[T]]]) -> list[T]:
    """The results in the order of `actions`. The first failure cancels the rest."""
    results: dict[int, T] = {}

    async def run(index: int) -> None:
        results[index] = await actions[index]()

    async with task_group() as group:
        for index in range(len(actions)):
            group.start_soon(run, index)
    return [results[index] for index in range(len(actions))]
