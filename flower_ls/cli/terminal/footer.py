"""The last rows of a terminal: an unfinished line, the live status line, and the prompt with its hint."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from prompt_toolkit.application import Application
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.containers import ConditionalContainer, Container
from prompt_toolkit.output import ColorDepth, create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from flower_ls.cli.race import background
from flower_ls.cli.terminal.gestures import Gesture, Gestures
from flower_ls.cli.terminal.prompt import Prompt
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.system import TERMINAL_GONE, Input
from flower_ls.cli.terminal.text import harmless

_FRAME_S = 0.125
_UNFINISHED_ROWS = 8


class Footer:
    """Holds the keyboard for the whole run, so that keys pressed between prompts answer nothing."""

    def __init__(self, screen: Screen, gestures: Gestures, status: Callable[[int], str]) -> None:
        self.prompt = Prompt(screen)
        self._screen = screen
        self._gestures = gestures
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
            color_depth=ColorDepth.from_env(),  # heeds NO_COLOR
            erase_when_done=True,
            refresh_interval=_FRAME_S,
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
            self._gestures.add(Gesture.INTERRUPT)

        @keys.add(Keys.ControlD, filter=Condition(lambda: not self.prompt.buffer.text))
        def leave(_: KeyPressEvent) -> None:
            self._gestures.add(Gesture.LEAVE)

        @keys.add(Keys.ControlZ)
        def suspend(_: KeyPressEvent) -> None:
            self._app.suspend_to_background()

        return keys


@asynccontextmanager
async def open_footer(
    screen: Screen, gestures: Gestures, status: Callable[[int], str]
) -> AsyncIterator[Prompt]:
    Input().forget()
    footer = Footer(screen, gestures, status)
    async with background() as group:
        group.start_soon(footer.run)
        yield footer.prompt
