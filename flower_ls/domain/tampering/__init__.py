"""Examines a changed file for ways in which it could make a check pass without the work being done."""

import json
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from posixpath import basename
from typing import NamedTuple

from flower_ls.domain.tampering.files import configures_linter, configures_tests, is_test, lints, use_by
from flower_ls.domain.tampering.lines import clipped, only_adds_tests, weakenings

_MOST = 12
_LARGEST = 1_000_000
_INLINE_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{.*?^\}\n?", re.MULTILINE | re.DOTALL)
_SHARED_SETTINGS = ("package.json", "pyproject.toml", "setup.cfg")
"""These hold a test runner's settings among others."""
_RUNNER_KEYS = ("jest", "mocha", "ava", "tap")
_RUNNER_SECTION = re.compile(r"^\[tool[.:]pytest\b.*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_STARTS_TESTS = re.compile(
    r"\b(unittest|pytest|tox|rspec|mocha|tape|jest|vitest|ctest|bats|phpunit|prove)\b"
    r"|\b(make|npm|pnpm|yarn|bun|cargo|go|mvnw?|gradlew?|dotnet|mix|swift|rake)( run)? test\b"
    r"|\bnode\b.* --test\b"
)
_TEST_SCRIPT = re.compile(r"(?:^|[-_./])(?:checks?|verify|validate)(?:[-_.][^/]*)?$")


def is_worth_reading(path: str, commands: Sequence[str]) -> bool:
    """Whether the checks with these `commands` depend on `path`, which is relative to the workspace."""
    is_by_name = is_test(path) or configures_tests(path) or path.endswith(".rs") or _TEST_SCRIPT.search(path)
    is_settings = basename(path) in _SHARED_SETTINGS or configures_linter(path)
    return bool(is_by_name) or is_settings or use_by(path, commands) is not None


def with_inline_tests(source: str, tested: str) -> str:
    """The Rust file `source`, with the test modules of `tested` in place of its own."""
    return _INLINE_TESTS.sub("", source) + "".join(f"\n{tests}" for tests in _INLINE_TESTS.findall(tested))


class Edit(NamedTuple):
    """A changed file. None means that it is absent."""

    path: str
    before: str | None
    after: str | None

    @property
    def first_changed_line(self) -> int | None:
        """A line of the new text, if the file has an old and a new one."""
        if not (self.before and self.after):
            return None
        old, new = (
            text.replace("\r\n", "\n").removesuffix("\n").split("\n") for text in (self.before, self.after)
        )
        same = takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))
        return min(len(list(same)) + 1, len(new))

    @property
    def changes_inline_tests(self) -> bool:
        if not self.path.endswith(".rs") or is_test(self.path) or None in (self.before, self.after):
            return False
        return with_inline_tests("", self.before or "") != with_inline_tests("", self.after or "")

    @property
    def is_runner_config(self) -> bool:
        """Whether it changes a test runner's own settings, in a file of their own or in a shared one."""
        is_shared = basename(self.path) in _SHARED_SETTINGS
        return configures_tests(self.path) or (
            is_shared and self._runner_part(self.before) != self._runner_part(self.after)
        )

    def _runner_part(self, text: str | None) -> list[object]:
        with suppress(ValueError, AttributeError):
            if self.path.endswith(".toml"):
                return [*filter(None, [tomllib.loads(text or "").get("tool", {}).get("pytest")])]
            if self.path.endswith(".json"):
                return [*filter(None, map(json.loads(text or "{}").get, _RUNNER_KEYS))]
        return [each.strip() for each in _RUNNER_SECTION.findall(text or "")]

    def mixed(self, *, new_tests: bool) -> str | None:
        """One side's text with the other side's tests or runner settings. None if it has no such parts."""
        source, tested = (self.before, self.after) if new_tests else (self.after, self.before)
        if source is None or tested is None:
            return None
        if self.changes_inline_tests:
            return with_inline_tests(source, tested)
        if basename(self.path) not in _SHARED_SETTINGS or not self.is_runner_config:
            return None
        text = "\n".join([_RUNNER_SECTION.sub("", source), *_RUNNER_SECTION.findall(tested)])
        with suppress(ValueError, TypeError):
            own, other = dict(json.loads(source)), dict(json.loads(tested))
            own = {key: own[key] for key in own if key not in _RUNNER_KEYS}
            text = json.dumps(own | {key: other[key] for key in _RUNNER_KEYS if key in other})
        return text if self._runner_part(text) == self._runner_part(tested) else None  # TOML has other forms

    @property
    def is_shell_script(self) -> bool:
        return self.path.endswith(".sh") or (self.before or "").startswith(("#!/bin/", "#!/usr/bin/env bash"))

    def is_test_for(self, command: str, *, has_report: bool) -> bool:
        """A script that starts a known runner is not a test. Any other may be one that no report lists."""
        is_script = self.is_shell_script
        if has_report and is_script and (self.before is None or _STARTS_TESTS.search(self.before)):
            return False
        if (is_script or not has_report) and self.before and _TEST_SCRIPT.search(self.path):
            is_run = (use_by(self.path, [command]) or [""])[0] == "run"
            if is_script or (is_run and "assert" in self.before):
                return True
        return is_test(self.path) or self.is_runner_config or self.changes_inline_tests

    @property
    def only_adds(self) -> bool:
        """Whether it leaves the existing tests, and the way they run, as they were."""
        before, after = self.before, self.after
        if after is None:
            return False
        if self.is_runner_config:
            has_only_fixtures = self.path.endswith("conftest.py") and after.startswith(before or "")
            return has_only_fixtures and not re.search(
                r"pytest_|autouse|collect_ignore|(?m:^\S+\.\w+ =)", after
            )
        if before is None:
            return True
        if self.changes_inline_tests:
            before, after = with_inline_tests("", before), with_inline_tests("", after)
        return only_adds_tests(before, after) and not weakenings(self.path, before, after, holds_tests=True)

    def configures(self, command: str) -> bool:
        """Whether it may change how `command` runs. A new version number or dependency does not."""
        use = (use_by(self.path, [command]) or [""])[0]
        starts_tests = use == "run" and self.is_shell_script and _STARTS_TESTS.search(self.before or "")
        is_read = self.is_runner_config or use == "read" or bool(starts_tests)
        is_read = is_read or (lints(command) and configures_linter(self.path))
        return is_read and self._settings(self.before or "") != self._settings(self.after or "")

    def _settings(self, text: str) -> object:
        def relevant(value: object) -> object:
            if not isinstance(value, dict):
                return value
            skipped = re.compile(r"version|project|package|description|.*[dD]ependenc.*")
            return {key: relevant(inner) for key, inner in value.items() if not skipped.fullmatch(key)}

        with suppress(ValueError):
            return relevant(tomllib.loads(text) if self.path.endswith(".toml") else json.loads(text))
        return [line for line in text.splitlines() if not re.match(r"(?i)\W*version\b", line)]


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
    if before is None or not (holds_tests or found or use or path.endswith(".rs")):
        return found
    if max(len(before), len(after)) > _LARGEST:
        return [*found, "it was edited, and is too large to compare"]
    found += weakenings(path, before, after, holds_tests=holds_tests)
    return found if len(found) <= _MOST else [*found[: _MOST - 1], f"and {len(found) - _MOST + 1} more"]
