"""Shortens, splits, quotes, counts and compares text for people and models."""

import re

CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
"""Characters that could hide or reorder the text around them."""
_ESCAPE_SEQUENCE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]+[0-~]|[78=>Mc])"
)
_UNFINISHED_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,99}[ -/]?|\][^\x07\x1b\n]{0,2000}\x1b?|[ -/]?)\Z")


def one_line(text: str, limit: int) -> str:
    """`text` on one line of at most `limit` characters."""
    line = " ".join(text[: limit * 20].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def head_and_tail(text: str, limit: int) -> str:
    """`text`, or about `limit` characters of it. The end gets more room, since errors come last."""
    if len(text) <= limit:
        return text
    head, tail = limit // 4, limit - limit // 4
    return f"{text[:head]}\n[… {len(text) - limit:,} characters left out …]\n{text[-tail:]}"


def lines_of(text: str) -> list[str]:
    """Splits on the line ends that editors recognise; `str.splitlines` splits on more."""
    return re.split(r"\r\n|\r|\n", text)


def without_escapes(text: str) -> str:
    """`text` without a terminal's escape sequences, such as those for colours."""
    return _ESCAPE_SEQUENCE.sub("", text)


def split_unfinished_escape(text: str) -> tuple[str, str]:
    """Splits an unfinished escape sequence off the end of a chunk, for the next chunk to complete."""
    found = _UNFINISHED_ESCAPE.search(text, max(0, len(text) - 2100))
    return (text[: found.start()], found[0]) if found else (text, "")


def fenced(text: str, language: str = "sh") -> str:
    """A block of Markdown that nothing in `text` can close."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def same_text(one: str, other: str) -> bool:
    """Compares texts, ignoring line ends, which editors add and change silently."""
    first, second = (text.replace("\r\n", "\n").lstrip("\ufeff").rstrip() for text in (one, other))
    return first == second


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"
