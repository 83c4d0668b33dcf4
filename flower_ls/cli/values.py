"""Parses the limits, paths and goal files that a user types. A bad value is an error, never a default."""

import os
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from flower_ls.cli.exits import Failure
from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput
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


def within(workspace: Path, typed: Sequence[str]) -> tuple[str, ...] | None:
    """The paths relative to `workspace`, as the protocol requires; None for the whole workspace."""
    paths = tuple(_relative(workspace, each) for each in typed)
    return None if not paths or "." in paths else paths


def _relative(workspace: Path, typed: str) -> str:
    if not typed:  # an unset shell variable must not mean every file
        raise Failure("A path is empty. Name a file or a folder, or omit it to select all files.")
    path = Path(os.path.normpath(workspace / typed))
    # The workspace may be reached through a symlink, but a symlink inside it is a file of its own.
    for folder in reversed([path, *path.parents]):
        if os.path.realpath(folder) == str(workspace):
            return path.relative_to(folder).as_posix()
    raise Failure(f"{typed} is outside the workspace, {workspace}. Name a path inside it.")


_MOST_BYTES = 1 << 22


class GoalFile(NamedTuple):
    markdown: str
    prompt: str
    """The prompt for a task on this goal, if the user gives none."""


def read_file(named: str, flag: str, what: str, warn: Callable[[str], None]) -> str:
    """The text of the file that `flag` names. `what` says what it should be, such as "goal"."""
    if not named:
        raise Failure(f"{flag} is empty. Name the {what}'s file.")
    try:
        with Path(named).open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise Failure(f"{named} is too large to be a {what}. Name the {what}'s file.")
        return decode(data, lambda doubt: warn(f"{named} {doubt}"))
    except OSError as error:
        problem = f"The {what} {named} cannot be read: {error.strerror}."
        raise Failure(f"{problem} Name the {what}'s file.") from None
    except InvalidInput as error:
        raise Failure(f"{named}: {error}") from None


def read_goal_file(named: str, warn: Callable[[str], None]) -> GoalFile:
    # Imported here, since most runs name no goal and need not wait for a Markdown parser.
    from flower_ls.domain import goal_text

    markdown = read_file(named, "--goal", "goal", warn)
    try:
        statement, *_ = goal_text.parse(markdown)
    except goal_text.GoalSyntaxError as error:
        raise Failure(f"{named}:{error.line}: {error.problem}") from None
    name = named.encode(errors="replace").decode()
    return GoalFile(markdown, statement or f"Make the checks of the goal in {name} pass.")
