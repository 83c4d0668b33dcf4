"""Writes lines to a terminal or a pipe, whatever its width and encoding."""

import codecs
import errno
import io
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console, detect_legacy_windows
from rich.text import Text

from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.terminal.text import GAP, Line, harmless, line

FRAME_S = 0.125
_WIDEST = 110
_NARROWEST_BODY = 12
_ROWS_AT_ONCE = 500
_IN_ASCII = dict(zip("✓✗○●▸›→·│─…“”‘’—", "+xo*>>>-|-~\"\"''-", strict=True))


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return _IN_ASCII.get(character) or character.encode("ascii", "backslashreplace").decode(), error.start + 1


codecs.register_error("flower-spell", _spell)


class Screen:
    """One output stream. Once its reader closes it, it calls `on_close` and drops further output."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.on_close: Callable[[], None] = lambda: None
        self.make_room: Callable[[], None] = lambda: None
        """Called before each write, so that the footer can erase itself."""
        # Rich only renders. If it had the stream, it would flush it and fail on a closed pipe.
        styles = stream.isatty() and not os.environ.get("NO_COLOR") and not detect_legacy_windows()
        self._console = Console(
            file=io.StringIO(), force_terminal=styles, color_system="auto" if styles else None
        )
        self.unfinished: Line | None = None
        """A line that is still being written. The footer draws it."""
        self._after_gap = True
        self._mid_line = False
        self._has_transient_row = False

    def show(self, lines: Iterable[Line]) -> None:
        width = self._width()
        rows: list[Text] = []
        for each in lines:
            if not (each is GAP and self._after_gap):
                rows.extend(self._rows(each, width))
            self._after_gap = each is GAP
        self.unwrapped(rows)

    def unwrapped(self, rows: Iterable[Text]) -> None:
        """Writes rows unwrapped, so that the terminal wraps long ones."""
        rest = iter(rows)
        while batch := list(itertools.islice(rest, _ROWS_AT_ONCE)):
            with self._console.capture() as capture:
                self._console.print(Text("\n").join(batch), soft_wrap=True)
            self._write(capture.get())

    def flow(self, text: str) -> None:
        """Writes plain text, which may end in the middle of a line."""
        if text := harmless(text):
            self._write(text)
            self._mid_line = not text.endswith("\n")

    def end_line(self) -> None:
        self.flow("\n" if self._mid_line else "")

    def raw(self, data: bytes) -> None:
        """Writes bytes unfiltered. Never use it on a terminal."""
        with self._writing():
            rest = memoryview(data)
            while rest:  # an unbuffered stream may write only a part
                rest = rest[self.stream.buffer.write(rest) :]

    def show_transient(self, row: str) -> None:
        """Shows `row` until the next write, on a terminal that can be drawn on."""
        self._write(harmless(row))
        self._has_transient_row = bool(row)

    def unfinished_rows(self) -> list[str]:
        return [row.plain for row in self._rows(self.unfinished, self._width())] if self.unfinished else []

    def say(self, text: str, style: str = "") -> None:
        self.show([line(text, style=style)])

    def warn(self, text: str) -> None:
        self.show([line(text, lead="! ", style="yellow")])

    def json(self, value: object) -> None:
        """Writes one ASCII line, which is the same in every locale and contains no escape sequence."""
        self._write(json.dumps(value) + "\n")

    def encodable(self, text: str) -> str:
        """`text` with a substitute for each character that the locale lacks."""
        return text.encode(self.stream.encoding, "flower-spell").decode(self.stream.encoding)

    def _width(self) -> int | None:
        """None in a pipe, where a line stays one line for grep."""
        try:
            return min(os.get_terminal_size(self.stream.fileno()).columns or 80, _WIDEST)
        except OSError:
            return None

    def _rows(self, shown: Line, width: int | None) -> Iterator[Text]:
        lead, body = shown.lead, shown.body.copy()
        room = max((width or 2 * _WIDEST) - lead.cell_len, _NARROWEST_BODY)
        if shown.clip:
            body.truncate(room, overflow="ellipsis")
        wraps = width and not shown.whole
        parts = body.wrap(self._console, room, overflow="fold") if wraps else body.split(allow_blank=True)
        for index, part in enumerate(parts):
            row = Text.assemble(" " * lead.cell_len if index else lead, part)
            row.rstrip()
            yield row

    def _write(self, text: str) -> None:
        with self._writing():
            self.stream.write(("\r\x1b[K" if self._has_transient_row else "") + self.encodable(text))
            self._has_transient_row = False

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self.make_room()
            yield
            self.stream.flush()
        except OSError as error:
            self.close()
            if error.errno not in (errno.EPIPE, errno.EIO, errno.EINVAL):  # the last is Windows's
                problem = f"The output cannot be written: {error.strerror}."
                raise Failure(
                    f"{problem} `flower-ls status` shows the task's status.", Exit.NOT_REACHED
                ) from None

    def close(self) -> None:
        """Redirects the stream to the null device, so that no later write fails, even at exit."""
        nothing = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nothing, self.stream.fileno())
        os.close(nothing)
        self.on_close()
