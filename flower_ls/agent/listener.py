"""What a turn tells its owner and asks of it. This module does not import the SDK, which takes a second."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from flower_ls.domain.entries import Intent
from flower_ls.domain.faults import Fault
from flower_ls.domain.prices import Tokens
from flower_ls.domain.record import Json


@dataclass(frozen=True)
class Ended:
    """The model ended its turn, with text or with valid calls of our tools."""

    text: str
    intents: tuple[Intent, ...]


@dataclass(frozen=True)
class Paused:
    """The listener ended the turn between two tool rounds, at a context of this size."""

    level: int = 0


@dataclass(frozen=True)
class GoOn:
    """`note` reaches the model with the round's results."""

    note: str = ""


Outcome = Ended | Paused | Fault


class Listener(Protocol):
    """Called on the event loop. An exception ends the turn and is raised to its owner."""

    def awaits_model(self, waiting: bool) -> None:
        """A request has gone out or its response has moved on (True), or it is complete (False)."""

    def writes(self, text: str) -> None:
        """A piece of text, as it is written."""

    def said(self, text: str) -> None: ...

    def called(self, call_id: str, tool: str, arguments: Json) -> None:
        """Always before the tool runs."""

    def returned(self, call_id: str, text: str, is_error: bool) -> None: ...

    def spent(self, model: str, tokens: Tokens, exact: bool, in_turn: bool) -> None:
        """Not `in_turn` is a request of the binary's own, to compact or to read a web page."""

    def retries(self, fault: Fault) -> None:
        """The binary tries a failed request again within a moment."""

    def warns(self, code: str, text: str) -> None: ...

    def loaded(self, plugins: Sequence[str], skills: Sequence[str], servers: Sequence[str]) -> None: ...

    async def refusal(self, call_id: str, tool: str, arguments: Json) -> str | None:
        """Why this call must not run, if it must not. It may wait for the user."""

    def note_for(self, tool: str, arguments: Json) -> str:
        """What the model is told with this call's result."""

    def pause(self) -> Paused | None:
        """Whether no further request may be made."""

    async def between_rounds(self, *, must_end: bool) -> GoOn | Paused | Ended:
        """The one decision point. Everything spent so far has been reported.

        With `must_end` this process cannot make another request, so GoOn is no answer.
        """
