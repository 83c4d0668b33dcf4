"""Builds screen lines in which text from users, models and commands cannot control the terminal."""

import re
import unicodedata
from typing import NamedTuple

from rich.text import Text

from flower_ls.domain.text import CONTROL, without_escapes

_UNFINISHED = re.compile(r"(?:\x1b(?:\[[0-?]{0,40}[ -/]{0,4}|\][^\x07\x1b\n]{0,400}\x1b?)?|\r)\Z")
_LINE_BREAK = re.compile(r"\r\n?|[\u2028\u2029]")
# These are letters, marks and symbols by category, but they are invisible.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)

Piece = str | tuple[str, str] | Text
"""Text, or text and its style."""


class Line(NamedTuple):
    """`body` is indented after `lead`. A long body wraps, or is truncated with `clip`."""

    lead: Text
    body: Text
    clip: bool = False
    whole: bool = False
    """Whether the terminal wraps the line, so that it can be copied in one piece."""


GAP = Line(Text(), Text())
"""An empty line. The screen never shows two in a row."""


def line(*body: Piece, lead: Piece = "", indent: int = 0, style: str = "", clip: bool = False) -> Line:
    return Line(styled(" " * indent, lead), styled(*body, style=style), clip)


def styled(*pieces: Piece, style: str = "") -> Text:
    """Joins `pieces` without parsing markup, and strips escape sequences."""
    text = Text(style=style)
    for piece in pieces:
        match piece:
            case Text():
                text.append_text(piece)
            case str():
                text.append(harmless(piece))
            case (words, their_style):
                text.append(harmless(words), their_style)
    return text


def harmless(text: str) -> str:
    return CONTROL.sub("", _LINE_BREAK.sub("\n", without_escapes(text)))


def is_hidden(character: str) -> bool:
    """Whether the character is invisible, looks like a space, or moves the text around it."""
    return character != " " and (
        unicodedata.category(character)[0] in "CZ" or _BLANK.match(character) is not None
    )


def exact(text: str, *, shown: str = "\n") -> Text:
    """`text` in full: each hidden character that is not in `shown` is written out, as in <U+202E>."""
    if text.isascii() and text.isprintable():
        return Text(text)
    return styled(
        *((f"<U+{ord(c):04X}>", "reverse red") if is_hidden(c) and c not in shown else c for c in text)
    )


def split_unfinished(text: str) -> tuple[str, str]:
    """Splits `text` before a trailing escape sequence or line end that is still incomplete."""
    at = found.start() if (found := _UNFINISHED.search(text)) else len(text)
    return text[:at], text[at:]
