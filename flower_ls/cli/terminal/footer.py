"""Draws the last rows of a terminal: an unfinished line, the live status line, and the prompt."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import anyio
from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.containers import ConditionalContainer, Container
from prompt_toolkit.output import ColorDepth, create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from flower_ls.cli.terminal.screen import FRAME_S, Screen
from flower_ls.cli.terminal.signals import Signal, Signals
from flower_ls.cli.terminal.system import TERMINAL_GONE, Input
from flower_ls.cli.terminal.text import harmless, line
from flower_ls.task_groups import background

_QUIET_S = 0.5
_BEGUN_EARLIER = "this line is still a message: Enter sends it, Ctrl-U clears it · then you can answer"


@dataclass
class _Asked:
    hint: str
    entered: anyio.Event = field(default_factory=anyio.Event)
    reply: str = ""


class Prompt:
    """The input line. Text begun before a question was asked never answers that question."""

    attended = True

    def __init__(self, screen: Screen) -> None:
        self.buffer = Buffer(
            multiline=False, read_only=Condition(lambda: not self.is_open), on_text_changed=self._edited
        )
        self._screen = screen
        self._asked: _Asked | None = None
        self._on_line: Callable[[str], None] | None = None
        self._listening_hint = ""
        self._begun_earlier = False
        self._quiet_at = 0.0

    @property
    def is_open(self) -> bool:
        return bool(self._asked or self._on_line) and time.monotonic() >= self._quiet_at

    @property
    def is_asking(self) -> bool:
        return self._asked is not None and not self._begun_earlier

    @property
    def hint(self) -> str:
        if self._asked:
            return _BEGUN_EARLIER if self._begun_earlier else self._asked.hint
        return self._listening_hint

    async def read(self, hint: str, *, takes_draft: bool = False) -> str:
        self._asked = asked = _Asked(hint)
        self._begun_earlier = bool(self.buffer.text) and not takes_draft
        try:
            await asked.entered.wait()
        finally:
            if self._asked is asked:
                if self.is_asking:
                    self._withdraw()
                self._asked = None
        return asked.reply

    async def listen(self, hint: str, on_line: Callable[[str], None]) -> None:
        self._listening_hint, self._on_line = hint, on_line
        try:
            await anyio.sleep_forever()
        finally:
            self._on_line = None
            self._withdraw()

    def enter(self) -> None:
        asked = self._asked if self.is_asking else None
        typed = self._take()
        if asked:
            asked.reply, self._asked = typed, None
            asked.entered.set()
        elif self._on_line and typed:
            self._on_line(typed)

    def await_a_pause(self) -> None:
        """Closes the prompt until typing pauses, since a user in mid-sentence has not seen the change."""
        self._quiet_at = time.monotonic() + _QUIET_S

    def _withdraw(self) -> None:
        if draft := self._take():
            self._screen.show([line(draft, lead="Not sent: ", style="dim")])
            self.await_a_pause()

    def _take(self) -> str:
        """Empties the line and returns its text. The up arrow recalls it."""
        text = self.buffer.text.encode(errors="replace").decode().strip()
        self.buffer.reset(append_to_history=True)
        self._begun_earlier = False
        return text

    def _edited(self, buffer: Buffer) -> None:
        self._begun_earlier &= bool(buffer.text)


_UNFINISHED_ROWS = 8


class Footer:
    """Owns the keyboard for the whole run, so that keys pressed between prompts are discarded."""

    def __init__(self, screen: Screen, signals: Signals, status: Callable[[int], str]) -> None:
        self.prompt = Prompt(screen)
        self._screen = screen
        self._signals = signals
        self._status = status
        self._open = Condition(lambda: self.prompt.is_open)
        output = create_output(screen.stream)
        if isinstance(output, Vt100_Output):
            # Nothing here needs the cursor's row, and a late report of it would land in the shell.
            output.enable_cpr = output.enable_bell = False
        self._app: Application[None] = Application(
            layout=self._layout(),
            key_bindings=self._keys(),
            output=output,
            color_depth=ColorDepth.from_env(),  # respects NO_COLOR
            erase_when_done=True,
            refresh_interval=FRAME_S,
        )

    async def run(self) -> None:
        self._screen.make_room = self._make_room
        try:
            await self._app.run_async(handle_sigint=False, set_exception_handler=False)
        except TERMINAL_GONE:
            self._screen.close()
        finally:
            self._screen.make_room = lambda: None

    def _make_room(self) -> None:
        self._app.renderer.erase()
        self._app.invalidate()

    def _layout(self) -> Layout:
        def unfinished() -> str:
            return "\n".join(self._screen.unfinished_rows()[-_UNFINISHED_ROWS:])

        def status() -> str:
            return "" if self.prompt.is_asking else self._status(self._app.output.get_size().columns - 1)

        def lead(row: int, wraps: int) -> StyleAndTextTuples:
            return [("bold ansicyan", "  " if row or wraps else self._screen.encodable("› "))]

        typing = Window(
            BufferControl(self.prompt.buffer), get_line_prefix=lead, wrap_lines=True, dont_extend_height=True
        )
        prompt = HSplit([typing, self._rows(lambda: self.prompt.hint, "dim")])
        rows = [self._rows(unfinished), self._rows(status, "dim"), ConditionalContainer(prompt, self._open)]
        return Layout(HSplit(rows), focused_element=typing)

    def _rows(self, text: Callable[[], str], style: str = "") -> Container:
        control = FormattedTextControl(lambda: self._screen.encodable(harmless(text())))
        window = Window(control, style=style, wrap_lines=True, dont_extend_height=True)
        return ConditionalContainer(window, Condition(lambda: bool(text())))

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add(Keys.Any, filter=~self._open)
        @keys.add(Keys.Enter, filter=~self._open)
        @keys.add(Keys.BracketedPaste, filter=~self._open)
        def drop(_: KeyPressEvent) -> None:
            self.prompt.await_a_pause()

        @keys.add(Keys.Enter, filter=self._open)
        def submit(_: KeyPressEvent) -> None:
            self.prompt.enter()

        @keys.add(Keys.ControlC)
        def interrupt(_: KeyPressEvent) -> None:
            self._signals.add(Signal.INTERRUPT)

        @keys.add(Keys.ControlD, filter=Condition(lambda: not self.prompt.buffer.text))
        def leave(_: KeyPressEvent) -> None:
            self._signals.add(Signal.LEAVE)

        @keys.add(Keys.ControlZ)
        def suspend(_: KeyPressEvent) -> None:
            self._app.suspend_to_background()

        return keys


@asynccontextmanager
async def open_footer(
    screen: Screen, signals: Signals, status: Callable[[int], str]
) -> AsyncIterator[Prompt]:
    Input().forget()
    footer = Footer(screen, signals, status)
    async with background() as group:
        group.start_soon(footer.run)
        yield footer.prompt
