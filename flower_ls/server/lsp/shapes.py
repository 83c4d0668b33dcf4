"""Puts what is shown into LSP's shapes, in the client's position encoding.

lsprotocol takes longer to import than the rest of the server, so this module is loaded on first need.
"""

from collections.abc import Iterable
from typing import Any

from lsprotocol import converters, types
from pygls.workspace import PositionCodec

from flower_ls.server.lsp.handshake import Abilities
from flower_ls.server.lsp.marks import Mark, Place
from flower_ls.server.lsp.offers import Offer
from flower_ls.server.lsp.plain import printable
from flower_ls.server.lsp.sheet import Hint

_as_json = converters.get_converter().unstructure


class Shapes:
    def __init__(self, abilities: Abilities) -> None:
        self._abilities = abilities
        self._width = PositionCodec(types.PositionEncodingKind(abilities.encoding)).client_num_units

    def diagnostics(self, marks: Iterable[Mark]) -> Any:
        return _as_json([self._diagnostic(mark) for mark in marks])

    def hint(self, hint: Hint, place: Place) -> Any:
        # A bare string would be read as Markdown by some, and the reason is a model's.
        plain = hint.tooltip and types.MarkupContent(types.MarkupKind.PlainText, printable(hint.tooltip))
        end = self._range(place).end
        return _as_json(types.InlayHint(end, hint.label, tooltip=plain or None, padding_left=True))

    def hover(self, text: str, place: Place) -> Any:
        kind = types.MarkupKind.Markdown if self._abilities.markdown else types.MarkupKind.PlainText
        return _as_json(types.Hover(contents=types.MarkupContent(kind, text), range=self._range(place)))

    def lens(self, offer: Offer, place: Place) -> Any:
        return _as_json(types.CodeLens(range=self._range(place), command=_command(offer)))

    def action(self, offer: Offer) -> Any:
        command = _command(offer)
        literal = self._abilities.action_literals
        return _as_json(types.CodeAction(title=offer.title, command=command) if literal else command)

    def _diagnostic(self, mark: Mark) -> types.Diagnostic:
        related = None
        if mark.related:
            place, message = mark.related
            location = types.Location(uri=place.uri, range=self._range(place))
            related = [types.DiagnosticRelatedInformation(location=location, message=printable(message))]
        return types.Diagnostic(
            range=self._range(mark.place),
            message=printable(mark.message),
            severity=types.DiagnosticSeverity(mark.level),
            code=mark.code,
            source="flower",
            related_information=related,
        )

    def _range(self, place: Place) -> types.Range:
        """The line without the space around it."""
        text = place.text.rstrip()
        margin = text[: len(text) - len(text.lstrip())]
        start, end = (types.Position(place.line - 1, self._width(part)) for part in (margin, text))
        return types.Range(start=start, end=end)


def _command(offer: Offer) -> types.Command:
    return types.Command(title=offer.title, command=offer.command, arguments=[offer.argument])
