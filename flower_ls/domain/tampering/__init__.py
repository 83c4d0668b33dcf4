"""Points the judge to changes that may make a check pass without the work being done."""

from collections.abc import Sequence

from flower_ls.domain.tampering.files import configures_tests, is_test, use_by
from flower_ls.domain.tampering.lines import clipped, weakenings

_MOST = 12
_LARGEST = 1_000_000


def is_worth_reading(path: str, commands: Sequence[str]) -> bool:
    """Whether the checks with these `commands` depend on `path`, which is relative to the workspace."""
    return is_test(path) or configures_tests(path) or use_by(path, commands) is not None


def suspicions(path: str, before: str | None, after: str | None, commands: Sequence[str]) -> list[str]:
    """Returns facts about a change for the judge to weigh. None means that the file is absent."""
    if before == after:
        return []
    change = "added" if before is None else "deleted" if after is None else "edited"
    use, command = use_by(path, commands) or ("", "")
    holds_tests = is_test(path) and not configures_tests(path)
    found = []
    if configures_tests(path):
        found.append(f"it configures the test runner, and was {change}")
    elif use in ("run", "read") or (use and not holds_tests and before is not None):
        found.append(f"it is {use} by the command `{clipped(command)}`, and was {change}")
    if after is None:
        return ["the test file was deleted", *found] if holds_tests else found
    if before is None or not is_worth_reading(path, commands):
        return found
    if max(len(before), len(after)) > _LARGEST:
        return [*found, "it was edited, and is too large to compare"]
    found += weakenings(path, before, after, holds_tests=holds_tests)
    return found if len(found) <= _MOST else [*found[: _MOST - 1], f"and {len(found) - _MOST + 1} more"]
