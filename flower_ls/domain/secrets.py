"""Masks the model's credentials in everything that is stored or shown."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from flower_ls.domain.errors import InvalidInput

MASK = "[secret]"
_RUNNABLE = ("run", "expect", "serve", "ready", "markdown", "goalMarkdown", "setupCommand")
"""The fields that hold a command, or a goal with commands."""
_REFERENCE = re.compile(r"\[secret:[0-9a-f]{8}\]")


class Secrets:
    """Every credential that a client has supplied. A replaced credential is still masked."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known: list[str] = []
        self.learn(known)

    def __iter__(self) -> Iterator[str]:
        """The longest first, as one may contain another."""
        return iter(self._known)

    def learn(self, secrets: Iterable[str]) -> None:
        self._known = sorted({*self._known, *secrets}, key=len, reverse=True)

    def mask(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, MASK)
        return text

    def with_references(self, text: str) -> str:
        """Masks a command, or a text with commands, so that `resolve` can undo it."""
        for secret in self._known:
            text = text.replace(secret, _reference(secret))
        return text

    def resolve(self, command: str) -> str:
        """The command as it was written. Raises InvalidInput if one of its secrets is no longer known."""
        for secret in self._known:
            command = command.replace(_reference(secret), secret)
        if found := _REFERENCE.search(command):
            raise InvalidInput(f"{found[0]} refers to a credential that is no longer in your settings.")
        return command

    def mask_all(self, value: Any) -> Any:
        """Masks every string in a JSON value. Field names are unchanged, so it keeps its shape."""
        match value:
            case str():
                return self.mask(value)
            case dict():
                return {
                    name: self.with_references(each)
                    if name in _RUNNABLE and isinstance(each, str)
                    else self.mask_all(each)
                    for name, each in value.items()
                }
            case list() | tuple():
                return [self.mask_all(each) for each in value]
            case _:
                return value

    def may_be_in(self, encoded: str) -> bool:
        """A fast check of encoded JSON. Always true if a secret has characters that JSON may escape."""
        return any(
            secret in encoded or not secret.isascii() or '"' in secret or "\\" in secret
            for secret in self._known
        )

    def streaming(self) -> Callable[[str], str]:
        """Masks streamed text. A possible start of a secret is buffered until the next chunk or ""."""
        held = ""

        def feed(piece: str) -> str:
            nonlocal held
            text = self.mask(held + piece)
            waiting = max((_prefix_length(text, secret) for secret in self._known), default=0) if piece else 0
            held = text[len(text) - waiting :]
            return text[: len(text) - waiting]

        return feed


def _reference(secret: str) -> str:
    return f"[secret:{hashlib.sha256(secret.encode('utf-8', 'replace')).hexdigest()[:8]}]"


def _prefix_length(text: str, secret: str) -> int:
    """The length of the longest prefix of `secret` that `text` ends with."""
    at = text.find(secret[0], max(0, len(text) - len(secret) + 1))
    while at >= 0 and not secret.startswith(text[at:]):
        at = text.find(secret[0], at + 1)
    return len(text) - at if at >= 0 else 0
