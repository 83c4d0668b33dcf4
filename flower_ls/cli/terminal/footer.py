"""The last rows of a terminal: the live status line, and a prompt while a line is wanted."""

import sys
import termios
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio
from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.containers import ConditionalContainer
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output

from flower_ls.cli.race import background
from flower_ls.cli.terminal.gestures import Gesture, Gestures
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.text import harmless, line

_FRAME_S = 0.125
_QUIET_S = 0.5


class Footer:
    """Holds the keyboard for the whole run, so that keys pressed between prompts answer nothing."""

    attended = True

    def __init__(self, screen: Screen, gestures: Gestures, status: Callable[[int], str]) -> None:
        self._screen = screen
        self._gestures = gestures
        self._status = status
        self._hint = ""
        self._entered: anyio.Event | None = None
        self._submitted = ""
        self._quiet_at = 0.0
        self._asking = Condition(lambda: self._entered is not None)
        self._buffer = Buffer(multiline=False, read_only=~self._asking)
        output = Vt100_Output.from_pty(screen.stream, enable_bell=False)
        # Nothing here needs the cursor's row, and a late report of it would land in the shell.
        output.enable_cpr = False
        self._app: Application[None] = Application(
            layout=self._layout(),
            key_bindings=self._keys(),
            output=output,
            color_depth=ColorDepth.from_env(),  # heeds NO_COLOR
            erase_when_done=True,
            refresh_interval=_FRAME_S,
        )

    async def read(self, hint: str) -> str:
        # Someone in mid-sentence has not seen the question, so the prompt waits for a pause.
        while time.monotonic() < self._quiet_at:  # noqa: ASYNC110  (each key moves the time)
            await anyio.sleep(self._quiet_at - time.monotonic())
        self._hint = hint
        self._entered = entered = anyio.Event()
        self._app.invalidate()
        try:
            await entered.wait()
        finally:
            if not entered.is_set() and (draft := self._take()):
                self._screen.show([line(draft, lead="Not sent: ", style="dim")])
        return self._submitted

    async def run(self) -> None:
        self._screen.make_room = self._make_room
        try:
            await self._app.run_async(handle_sigint=False, set_exception_handler=False)
        except (EOFError, OSError, termios.error):  # the terminal is gone
            self._screen.close()
        finally:
            self._screen.make_room = lambda: None

    def _make_room(self) -> None:
        self._app.renderer.erase()
        self._app.invalidate()

    def _take(self) -> str:
        """Closes the prompt. What it held can be had again with the up arrow."""
        text = self._buffer.text.encode(errors="replace").decode().strip()
        self._buffer.reset(append_to_history=True)
        self._entered = None
        self._app.invalidate()
        return text

    def _layout(self) -> Layout:
        def below() -> str:
            width = self._app.output.get_size().columns - 1
            return self._screen.encodable(harmless(self._hint if self._asking() else self._status(width)))

        def lead(row: int, wraps: int) -> StyleAndTextTuples:
            return [("bold ansicyan", "  " if row or wraps else self._screen.encodable("› "))]

        prompt = Window(
            BufferControl(self._buffer), get_line_prefix=lead, wrap_lines=True, dont_extend_height=True
        )
        note = Window(FormattedTextControl(below), style="dim", wrap_lines=True, dont_extend_height=True)
        return Layout(HSplit([ConditionalContainer(prompt, self._asking), note]), focused_element=prompt)

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add(Keys.Any, filter=~self._asking)
        @keys.add(Keys.Enter, filter=~self._asking)
        @keys.add(Keys.BracketedPaste, filter=~self._asking)
        def drop(_: KeyPressEvent) -> None:
            self._quiet_at = time.monotonic() + _QUIET_S

        @keys.add(Keys.Enter, filter=self._asking)
        def submit(_: KeyPressEvent) -> None:
            assert self._entered
            self._entered.set()
            self._submitted = self._take()

        @keys.add(Keys.ControlC)
        def interrupt(_: KeyPressEvent) -> None:
            self._gestures.add(Gesture.INTERRUPT)

        @keys.add(Keys.ControlD, filter=Condition(lambda: not self._buffer.text))
        def leave(_: KeyPressEvent) -> None:
            self._gestures.add(Gesture.LEAVE)

        @keys.add(Keys.ControlZ)
        def suspend(_: KeyPressEvent) -> None:
            self._app.suspend_to_background()

        return keys


@asynccontextmanager
async def open_footer(
    screen: Screen, gestures: Gestures, status: Callable[[int], str]
) -> AsyncIterator[Footer]:
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    footer = Footer(screen, gestures, status)
    async with background() as group:
        group.start_soon(footer.run)
        yield footer
