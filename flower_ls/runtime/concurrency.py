"""Runs things side by side, and raises a failure as itself rather than as a group."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from flower_ls.task_groups import task_group

T = TypeVar("T")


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
