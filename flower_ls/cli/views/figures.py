"""Tokens, shares and time, in the few characters that a glance takes in."""

import math
from datetime import UTC, datetime


def tokens(number: int) -> str:
    return f"{number / 1000:,.0f}k tokens" if number >= 10_000 else f"{number:,} tokens"


def share(fraction: float) -> str:
    return "<1%" if 0 < fraction < 0.01 else f"{fraction:.0%}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def next_try(at: str) -> str:
    left = (datetime.fromisoformat(at) - datetime.now(UTC)).total_seconds()
    return f"next try in {duration(math.ceil(left))}" if left > 0 else "trying again"


def words(name: str) -> str:
    """A name from the protocol, such as `not_achieved`, as it is said."""
    return name.replace("_", " ")
