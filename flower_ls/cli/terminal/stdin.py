"""Reads standard input line by line, from a pipe or from a terminal that cannot be drawn on."""

import os
import sys
import termios
from contextlib import suppress

import anyio

from flower_ls.cli.terminal.gestures import Gesture, Gestures
from flower_ls.cli.terminal.screen import Screen


class PipedLines:
    """Lines that were written in advance. A cancelled read loses none."""

    attended = False

    def __init__(self) -> None:
        self._buffer = b""
        self._ended = False

    async def read(self, hint: str) -> str | None:
        while b"\n" not in self._buffer and not self._ended:
            chunk = await _read_chunk()
            self._buffer += chunk
            self._ended = not chunk
        if not self._buffer:
            return None
        first, _, self._buffer = self._buffer.partition(b"\n")
        return first.decode("utf-8-sig", "replace").strip()


class TypedLines:
    """Lines from a person, edited by the terminal itself."""

    attended = True

    def __init__(self, gestures: Gestures) -> None:
        self._gestures = gestures
        self._prompts = Screen(sys.stderr)

    async def read(self, hint: str) -> str:
        with suppress(termios.error):  # a closed terminal shows in the read
            termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed earlier answers nothing
        self._prompts.say(f"› {hint}", "dim")
        typed = await _read_chunk()
        if not typed:
            self._gestures.add(Gesture.LEAVE)
            await anyio.sleep_forever()
        return typed.decode(sys.stdin.encoding, "replace").strip()


async def _read_chunk() -> bytes:
    """Some bytes, or none at the end."""
    with suppress(PermissionError):  # a file cannot be waited for, and need not be
        await anyio.wait_readable(sys.stdin.fileno())
    try:
        return os.read(sys.stdin.fileno(), 1 << 16)
    except OSError:  # a closed terminal, or the unreadable stdin that nohup leaves
        return b""
