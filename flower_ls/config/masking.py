"""Shows a setting to people without giving away a secret."""

import re
from collections.abc import Iterator

from flower_ls.config import names

_USER_INFO = re.compile(r"(?<=//)[^/]*(?=@)")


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
