"""Wraps the operating system's terminal calls, with fallbacks for Windows."""

import os
import sys
import threading
from contextlib import suppress

import anyio
from anyio.from_thread import run_sync
from anyio.lowlevel import EventLoopToken, current_token

try:
    import termios
except ImportError:
    POSIX = False
    TERMINAL_GONE: tuple[type[Exception], ...] = (EOFError, OSError)
else:
    POSIX = True
    TERMINAL_GONE = (EOFError, OSError, termios.error)

_POLL_S = 0.5


def in_foreground(descriptor: int) -> bool:
    """Whether no other job has the terminal."""
    try:
        return not POSIX or os.tcgetpgrp(descriptor) == os.getpgrp()
    except OSError:  # no job control, so no other job
        return True


def can_draw(descriptor: int) -> bool:
    """Whether `descriptor` is a terminal with cursor movement, and this job is in the foreground."""
    dumb = os.environ.get("TERM", "dumb" if POSIX else "") == "dumb"
    return os.isatty(descriptor) and not dumb and in_foreground(descriptor)


class Input:
    """The bytes of standard input. A cancelled read loses no input."""

    def __init__(self) -> None:
        self._descriptor = sys.stdin.fileno()
        self._reading: anyio.Event | None = None
        self._chunk = b""

    def forget(self) -> None:
        """Drops what was typed at the terminal and has not been read."""
        if POSIX and in_foreground(self._descriptor):
            with suppress(*TERMINAL_GONE):  # the next read detects a closed terminal
                termios.tcflush(self._descriptor, termios.TCIFLUSH)
        elif self._reading and self._reading.is_set():
            self._reading = None

    async def read(self) -> bytes:
        """Returns the available bytes, or b"" at the end of input."""
        if not POSIX:
            return await self._read_in_a_thread()
        with suppress(PermissionError):  # a file cannot be waited for, and need not be
            await anyio.wait_readable(self._descriptor)
            while not in_foreground(self._descriptor):  # reading would suspend a background job
                await anyio.sleep(_POLL_S)
                await anyio.wait_readable(self._descriptor)
        return self._take()

    async def _read_in_a_thread(self) -> bytes:
        if self._reading is None:
            self._reading = anyio.Event()
            # An anyio worker thread would block the exit until something is typed.
            threading.Thread(target=self._fetch, args=(self._reading, current_token()), daemon=True).start()
        await self._reading.wait()
        self._reading = None
        return self._chunk

    def _fetch(self, fetched: anyio.Event, loop: EventLoopToken) -> None:
        self._chunk = self._take()
        with suppress(RuntimeError):  # the event loop has already closed
            run_sync(fetched.set, token=loop)

    def _take(self) -> bytes:
        try:
            return os.read(self._descriptor, 1 << 16)
        except OSError:  # a closed terminal, or the unreadable stdin that nohup leaves
            return b""
