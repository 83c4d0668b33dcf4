"""Keeps what a model or a command wrote as text, also in an editor that runs in a terminal."""

import re

from flower_ls.domain.text import lines_of

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Control characters show as a mark, so that none can hide part of a command."""
    return _CONTROLS.sub("\ufffd", "\n".join(lines_of(text)))
