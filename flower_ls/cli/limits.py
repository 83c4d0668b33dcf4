"""Reads the limits that a user types. One that does not parse is refused, never defaulted."""

import re
from decimal import Decimal

from flower_ls.domain.window import SMALLEST

_LARGEST = 10**9
_TOKENS = re.compile(r"(\d{1,3}(?:,\d{3})+|\d+(?:\.\d+(?=[km]))?)([km]?)")
_UNITS = {"": 1, "k": 1_000, "m": 1_000_000}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([smh]?)")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


def dollars(typed: str) -> float | None:
    return _limit(typed.removeprefix("$"), zero=False, example="an amount in dollars, such as 5 or 0.50")


def seconds(typed: str) -> float | None:
    return _limit(typed, zero=True, example="a number of seconds, such as 600")


def duration(typed: str) -> float | None:
    if (word := typed.strip().lower()) == "none":
        return None
    found = _DURATION.fullmatch(word)
    limit = float(found[1]) * _SECONDS[found[2]] if found else 0
    if 0 < limit <= _LARGEST:
        return limit
    raise ValueError(f"{typed!r} is not a time such as 90, 90s, 30m or 2h, or none for no limit.")


def window(typed: str) -> int:
    if not (found := _TOKENS.fullmatch(typed.strip().lower())):
        raise ValueError(f"{typed!r} is not a number of tokens, such as 200000, 200k or 1M.")
    size = Decimal(found[1].replace(",", "")) * _UNITS[found[2]]
    if size < SMALLEST:
        raise ValueError(f"{typed!r} is too small. A window has at least {SMALLEST:,} tokens, as in 200k.")
    if size > _LARGEST:
        raise ValueError(f"{typed!r} is too large. A window has at most {_LARGEST:,} tokens.")
    return int(size)


def _limit(typed: str, *, zero: bool, example: str) -> float | None:
    if typed.strip().lower() == "none":
        return None
    try:
        number = float(typed)
    except ValueError:
        number = -1
    if 0 < number <= _LARGEST or (zero and number == 0):  # NaN is neither
        return number
    raise ValueError(f"{typed!r} is not {example}, or none for no limit.")
