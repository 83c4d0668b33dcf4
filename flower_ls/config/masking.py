"""Shows a setting to people without giving away a secret."""

import re
from collections.abc import Iterable, Iterator

from flower_ls.config import names

_USER_INFO = re.compile(r"(?<=//)[^/]*(?=@)")
_SHORTEST_SECRET = 8
"""A local server takes any key, and striking out every "x" or "none" would ruin a log."""


def masked(name: str, value: str) -> str:
    """`value` as it may be shown. The ends of a long key stay, so that its owner can tell which it is."""
    if name not in names.CREDENTIALS:
        return _USER_INFO.sub("***", value)
    return f"{value[:3]}…{value[-4:]}" if len(value) >= 20 and name != names.HEADERS else "***"


def secrets_in(name: str, value: str) -> Iterator[str]:
    """The parts of `value` that no log may hold."""
    if name == names.HEADERS:
        for header in value.splitlines():
            yield header.partition(":")[2].strip().removeprefix("Bearer ")
    elif name in names.CREDENTIALS:
        yield value
    elif user_info := _USER_INFO.search(value):
        yield user_info[0]
        yield user_info[0].partition(":")[2]


def secrets_among(variables: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """The secrets in our own among these variables; the longest first, as one may contain another."""
    ours = (
        (name, text.strip()) for name, text in variables if name in names.ALL or name in names.CREDENTIALS
    )
    found = {secret for name, text in ours for secret in secrets_in(name, text)}
    return tuple(sorted((s for s in found if len(s) >= _SHORTEST_SECRET), key=lambda s: (-len(s), s)))
