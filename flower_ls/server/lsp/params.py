"""The params of the standard methods, as far as they are read. They are validated like our own."""

from typing import Any, TypeVar

import msgspec

from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.record import Record

T = TypeVar("T")


def typed(params: Any, kind: type[T]) -> T:
    if isinstance(params, dict) and params.get("options", {}) in (None, []):  # [] is Lua's empty table
        params = {**params, "options": {}}
    try:
        return msgspec.convert(params, kind)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"Bad params: {error}") from None


class Identifier(Record, frozen=True, kw_only=True):
    uri: str


class Item(Identifier, frozen=True, kw_only=True):
    text: str


class Position(Record, frozen=True, kw_only=True):
    line: int
    character: int


class Range(Record, frozen=True, kw_only=True):
    start: Position
    end: Position

    @property
    def lines(self) -> range:
        """Counted from 1."""
        return range(self.start.line + 1, self.end.line + 2)


class InDocument(Record, frozen=True, kw_only=True):
    text_document: Identifier


class AtPosition(InDocument, frozen=True, kw_only=True):
    position: Position


class InRange(InDocument, frozen=True, kw_only=True):
    range: Range


class ActionContext(Record, frozen=True, kw_only=True):
    only: tuple[str, ...] | None = None


class ForActions(InRange, frozen=True, kw_only=True):
    context: ActionContext = ActionContext()


class Opened(Record, frozen=True, kw_only=True):
    text_document: Item


class WholeText(Record, frozen=True, kw_only=True):
    text: str
    range: None = None


class Changed(InDocument, frozen=True, kw_only=True):
    content_changes: tuple[WholeText, ...]


class Saved(InDocument, frozen=True, kw_only=True):
    text: str | None = None


class Execute(Record, frozen=True, kw_only=True):
    command: str
    arguments: tuple[Any, ...] | None = None
    work_done_token: int | str | None = None


class Token(Record, frozen=True, kw_only=True):
    token: int | str
