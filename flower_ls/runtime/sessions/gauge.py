"""How full a session's context is, also where a gateway reports no usage."""

from msgspec.structs import replace

from flower_ls.domain.prices import Tokens
from flower_ls.domain.window import tokens_in


class Gauge:
    def __init__(self, level: int) -> None:
        self._request = level
        self._output = self._results = 0

    @property
    def level(self) -> int:
        """The size that the next request would have."""
        return self._request + self._output + self._results

    def add_output(self, text: str) -> None:
        self._output += tokens_in(text)

    def add_result(self, text: str) -> None:
        self._results += tokens_in(text)

    def correct(self, reported: Tokens) -> Tokens:
        """Takes in a response's usage, and returns it with our estimate in place of what is missing."""
        self._request, self._output = reported.context or self._request, reported.output or self._output
        return replace(
            reported, input=reported.input if reported.context else self._request, output=self._output
        )

    def next_round(self) -> None:
        self._request, self._output, self._results = self.level, 0, 0
