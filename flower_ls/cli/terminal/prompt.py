"""The line that is being typed, and whom it is for: the one who asks, or the one who listens."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import anyio
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition

from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.text import line

_QUIET_S = 0.5
_BEGUN_EARLIER = "this line is still a message: Enter sends it, Ctrl-U clears it · then you can answer"


@dataclass
class _Asked:
    hint: str
    entered: anyio.Event = field(default_factory=anyio.Event)
    reply: str = ""


class Prompt:
    """A line stays with whomever it was begun for, so nothing answers a question that came later."""

    attended = True

    def __init__(self, screen: Screen) -> None:
        self.buffer = Buffer(
            multiline=False, read_only=Condition(lambda: not self.is_open), on_text_changed=self._edited
        )
        self._screen = screen
        self._asked: _Asked | None = None
        self._hear: Callable[[str], None] | None = None
        self._listening_hint = ""
        self._begun_earlier = False
        self._quiet_at = 0.0

    @property
    def is_open(self) -> bool:
        return bool(self._asked or self._hear) and time.monotonic() >= self._quiet_at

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

    async def listen(self, hint: str, hear: Callable[[str], None]) -> None:
        self._listening_hint, self._hear = hint, hear
        try:
            await anyio.sleep_forever()
        finally:
            self._hear = None
            self._withdraw()

    def enter(self) -> None:
        asked = self._asked if self.is_asking else None
        typed = self._take()
        if asked:
            asked.reply, self._asked = typed, None
            asked.entered.set()
        elif self._hear and typed:
            self._hear(typed)

    def await_a_pause(self) -> None:
        """Someone in mid-sentence has not seen what changed, so the prompt stays shut while they type."""
        self._quiet_at = time.monotonic() + _QUIET_S

    def _withdraw(self) -> None:
        if draft := self._take():
            self._screen.show([line(draft, lead="Not sent: ", style="dim")])
            self.await_a_pause()

    def _take(self) -> str:
        """Empties the line. What it held can be had again with the up arrow."""
        text = self.buffer.text.encode(errors="replace").decode().strip()
        self.buffer.reset(append_to_history=True)
        self._begun_earlier = False
        return text

    def _edited(self, buffer: Buffer) -> None:
        self._begun_earlier &= bool(buffer.text)
