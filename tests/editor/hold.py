"""Keeps a scripted role waiting, so that a test can look at the editor in mid-work."""

import asyncio
from collections.abc import Sequence


class Hold:
    """Holds each request of `role` that `when` picks, until `release`."""

    def __init__(self, model, role, when=lambda _request: True):
        self._released = asyncio.Event()

        def held(line):
            async def respond(request):
                if when(request):
                    await self._released.wait()
                return line

            return respond

        lines = model.script[role]
        model.script[role] = [*map(held, lines)] if isinstance(lines, Sequence) else held(lines)

    def release(self):
        self._released.set()
