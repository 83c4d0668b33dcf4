"""Takes stdin and stdout for the protocol alone."""

import os
import select
import sys
from typing import NamedTuple


class Stdio(NamedTuple):
    """Blocking reads and writes, which work on pipes, sockets, files and terminals on every system."""

    input: int
    output: int

    def read(self) -> bytes:
        """Empty at the end."""
        while True:
            try:
                return os.read(self.input, 1 << 16)
            except BlockingIOError:  # the parent made it non-blocking
                select.select([self.input], [], [])
            except OSError:
                return b""

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(self.output, rest) :]
            except BlockingIOError:
                select.select([], [self.output], [])


def claim_stdio() -> Stdio:
    """From here on a stray print goes to stderr, and a stray read finds nothing, also in a child."""
    stdio = Stdio(os.dup(0), os.dup(1))
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return stdio
