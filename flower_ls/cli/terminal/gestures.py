"""What the user wants that is not a line of text: signals, control keys, a closed terminal."""

import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from enum import Enum, auto

import anyio

from flower_ls.cli.race import background


class Gesture(Enum):
    INTERRUPT = auto()
    STOP = auto()
    LEAVE = auto()
    CLOSE_PIPE = auto()


class Gestures:
    """The gestures that have not been acted on, oldest first."""

    def __init__(self) -> None:
        self.pending: list[Gesture] = []
        self._added = anyio.Event()

    def add(self, gesture: Gesture) -> None:
        self.pending.append(gesture)
        self._added.set()

    async def wait(self, *, but: Gesture | None = None) -> Gesture:
        """The oldest one, once there is one. It stays pending, so a cancelled wait loses none."""
        while (oldest := next((each for each in self.pending if each is not but), None)) is None:
            self._added = anyio.Event()
            await self._added.wait()
        return oldest


@asynccontextmanager
async def catch_signals() -> AsyncIterator[Gestures]:
    gestures = Gestures()
    meanings = {signal.SIGINT: Gesture.INTERRUPT, signal.SIGTERM: Gesture.STOP}
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # nohup asks us to stay
        meanings[signal.SIGHUP] = Gesture.LEAVE

    with anyio.open_signal_receiver(*meanings) as signals:

        async def translate() -> None:
            async for number in signals:
                gestures.add(meanings[number])

        async with background() as group:
            group.start_soon(translate)
            yield gestures
