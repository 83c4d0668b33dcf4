"""Computes the size of a model's context window, and the point at which a session must hand off."""

import re
from typing import NamedTuple

from flower_ls.domain.prices import listed_name

CAUTIOUS = 128_000
SMALLEST = 1_000
_OF_200K = re.compile(r"claude-(haiku-4|sonnet-4|opus-4-[56])")
_OF_1M = re.compile(
    r"claude-(fable-5|opus-5|opus-4-[78]|sonnet-5|haiku-5)|^(opus|sonnet|haiku|fable|default)$"
)

# Patterns that extract the limit from services' overflow errors.
_LIMITS = (
    r"> ?(\d[\d,]*)",
    r"(?:context length is|token limit:|context size \(|tokens allowed \(|should be \[1,) ?(\d[\d,]*)",
    r"\(limit (\d[\d,]*)\)",
)


class Window(NamedTuple):
    size: int
    source: str

    @property
    def headroom(self) -> int:
        """Room for one more tool round, and for writing the handoff."""
        return max(self.size // 4, min(50_000, self.size * 2 // 5))

    @property
    def threshold(self) -> int:
        return self.size - self.headroom

    @property
    def near(self) -> int:
        return self.threshold - min(20_000, self.size // 10)

    def __str__(self) -> str:
        return f"{self.size:,} tokens ({self.source})"


def known_window(model: str) -> int | None:
    name = listed_name(model) or model
    if model.endswith("[1m]") or _OF_1M.search(name):
        return 1_000_000
    return 200_000 if _OF_200K.search(name) else None


def limit_in(overflow: str) -> int | None:
    """Returns the window size stated in an overflow error, if any."""
    for pattern in _LIMITS:
        if (found := re.search(pattern, overflow)) and (size := int(found[1].replace(",", ""))) >= SMALLEST:
            return size
    return None


def tokens_in(text: str) -> int:
    """Estimates the token count. The estimate is high for prose, and close for code and CJK."""
    return len(text.encode("utf-8", "replace")) // 3 + 1
