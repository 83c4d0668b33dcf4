"""Keeps what a model or a command wrote as text, in a terminal and in Markdown."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def lines_of(text: str) -> list[str]:
    """By LSP's line ends; `str.splitlines` knows more."""
    return re.split(r"\r\n|\r|\n", text)


def printable(text: str) -> str:
    """Other control characters show as a mark, so that none can hide part of a command."""
    return _CONTROLS.sub("\ufffd", "\n".join(lines_of(text)))


def without_colours(output: str) -> str:
    return _ESCAPES.sub("", output)


def fenced(text: str, language: str = "text") -> str:
    """A block that nothing in `text` can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"
