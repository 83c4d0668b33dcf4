"""Runs the real flower-ls, on pipes or on a pseudo-terminal, and reads what it prints."""

import asyncio
import fcntl
import json
import os
import re
import struct
import sys
import termios
from contextlib import suppress
from typing import NamedTuple

COMMAND = [sys.executable, "-P", "-m", "flower_ls"]
CTRL_C, CTRL_D, ENTER = "\x03", "\x04", "\r"
PATIENCE_S = 40
_DRAWING = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\r")


class Ended(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def notifications(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def params_of(self, method):
        return [each["params"] for each in self.notifications if each["method"] == method]


class Program:
    """A running flower-ls. `expect` moves forward through its output, so a test reads as a dialogue."""

    def __init__(self, process, output, keyboard=None):
        self.process = process
        self.raw = b""
        self._output = output
        self._keyboard = keyboard
        self._seen = 0

    @classmethod
    async def on_pipes(cls, arguments, command=COMMAND, **where):
        pipe = asyncio.subprocess.PIPE
        streams = {"stdin": pipe, "stdout": pipe, "stderr": pipe, "start_new_session": True}
        process = await asyncio.create_subprocess_exec(*command, *arguments, **streams | where)
        return cls(process, process.stdout)

    @classmethod
    async def on_terminal(cls, arguments, columns, command=COMMAND, **where):
        ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, columns, 0, 0))
        process = await asyncio.create_subprocess_exec(
            *command,
            *arguments,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs) | where,
        )
        os.close(theirs)
        output = asyncio.StreamReader()
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: _TerminalProtocol(output), os.fdopen(ours, "rb", buffering=0)
        )
        return cls(process, output, transport)

    @property
    def text(self):
        return _DRAWING.sub("", self.raw.decode(errors="replace"))

    async def expect(self, words):
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_S):
                while words not in self.text[self._seen :] and (chunk := await self._output.read(1 << 16)):
                    self.raw += chunk
        assert words in self.text[self._seen :], f"{words!r} never came. The output:\n{self.text}"
        self._seen = self.text.index(words, self._seen) + len(words)

    def type(self, keys):
        if self._keyboard:
            os.write(self._keyboard.get_extra_info("pipe").fileno(), keys.encode())
        else:
            self.process.stdin.write(keys.encode())

    async def answer(self, hint, typed):
        """Waits for the prompt that shows `hint`, and types a line."""
        await self.expect(hint)
        self.type(typed + ENTER)

    def close_terminal(self):
        self._keyboard.close()

    async def end(self):
        async with asyncio.timeout(PATIENCE_S):
            if self._output:
                self.raw += await self._output.read()
            err = (await self.process.stderr.read()).decode() if self.process.stderr else ""
            ended = Ended(await self.process.wait(), self.text, err)
        assert "Traceback" not in ended.out + ended.err
        assert "failed unexpectedly" not in ended.out + ended.err
        return ended


class _TerminalProtocol(asyncio.StreamReaderProtocol):
    def connection_lost(self, error):
        """Linux reports the end of a terminal's output as an error."""
        super().connection_lost(None)
