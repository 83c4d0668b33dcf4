"""A live status line for a command that takes no input."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio
from rich.text import Text

from flower_ls.cli.race import background
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.system import can_draw
from flower_ls.cli.terminal.text import harmless

_FRAME_S = 0.125


@asynccontextmanager
async def ticking(screen: Screen, status: Callable[[int], str]) -> AsyncIterator[None]:
    """Keeps `status`, which is given the width, under what `screen` shows. In a pipe it does nothing."""
    descriptor = screen.stream.fileno()
    if not can_draw(descriptor):
        yield
        return

    async def draw() -> None:
        while True:
            await anyio.sleep(_FRAME_S)
            if can_draw(descriptor):
                width = (os.get_terminal_size(descriptor).columns or 80) - 1
                text = Text(screen.encodable(harmless(status(width))).replace("\n", " ").expandtabs())
                text.truncate(width)
                screen.pencil(text.plain)

    try:
        async with background() as group:
            group.start_soon(draw)
            yield
    finally:
        screen.pencil("")
