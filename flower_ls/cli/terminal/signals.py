"""Collects user input other than text: signals, control keys and a closed terminal."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from enum import Enum, auto

import anyio


class Signal(Enum):
    INTERRUPT = auto()
    STOP = auto()
    LEAVE = auto()
    CLOSE_PIPE = auto()


class Signals:
    """The signals that have not been acted on, oldest first."""

    def __init__(self) -> None:
        self.pending: list[Signal] = []
        self._added = anyio.Event()

    def add(self, received: Signal) -> None:
        self.pending.append(received)
        self._added.set()

    async def wait(self, *, but: Signal | None = None) -> Signal:
        """Waits for the oldest signal. It stays pending, so a cancelled wait loses no signal."""
        while (oldest := next((each for each in self.pending if each is not but), None)) is None:
            self._added = anyio.Event()
            await self._added.wait()
        return oldest


@asynccontextmanager
async def catch_signals() -> AsyncIterator[Signals]:
    signals, loop = Signals(), asyncio.get_running_loop()
    meanings = {signal.SIGINT: Signal.INTERRUPT, signal.SIGTERM: Signal.STOP}
    hang_up = getattr(signal, "SIGHUP", None)
    if hang_up and signal.getsignal(hang_up) is not signal.SIG_IGN:  # nohup has disabled it
        meanings[hang_up] = Signal.LEAVE

    def handle(number: int, _frame: object) -> None:
        loop.call_soon_threadsafe(signals.add, meanings[signal.Signals(number)])

    before = {number: signal.getsignal(number) for number in meanings}
    with ExitStack() as restoring:
        for number, received in meanings.items():
            restoring.callback(signal.signal, number, before[number])
            try:
                loop.add_signal_handler(number, signals.add, received)
                restoring.callback(loop.remove_signal_handler, number)
            except NotImplementedError:  # Windows
                signal.signal(number, handle)
        yield signals
