"""Per-test results, and their comparison before and after the work."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

from flower_ls.domain.record import Record, doc

MOST_LISTED = 50


class Case(Record, frozen=True, kw_only=True):
    """The result of one test."""

    name: Annotated[str, doc("The test's own name, with its parameters.")]
    outcome: Literal["passed", "failed", "skipped"]
    group: Annotated[str, doc("What contains it: its package, module, class or `describe` blocks.")] = ""
    path: Annotated[str | None, doc("Its file, relative to the workspace, if the runner names it.")] = None
    line: int | None = None
    message: Annotated[str | None, doc("Why it failed.")] = None

    @property
    def title(self) -> str:
        return "::".join(filter(None, [self.path, self.group, self.name]))

    @property
    def stem(self) -> str:
        """The name without parameters and numbers, which may differ from run to run."""
        return re.sub(r"\[.*\]$|0x[0-9a-f]+|\d+", "", self.name, flags=re.DOTALL)

    @property
    def variant(self) -> str:
        """The name with its parameters, but without positions (`row3`) and addresses, which may shift."""
        return re.sub(r"0x[0-9a-f]+|(?<=[A-Za-z_#])\d+", "", self.name)

    @property
    def family(self) -> tuple[str | None, str, str]:
        return self.path, self.group, self.stem


class Report(Record, frozen=True, kw_only=True):
    """Every test that one run of a command reported."""

    cases: tuple[Case, ...] = ()
    broken: tuple[str, ...] = ()
    """The test files or packages that failed to load or compile. They are not among `cases`."""

    @property
    def ran(self) -> list[Case]:
        return [case for case in self.cases if case.outcome != "skipped"]

    @property
    def is_green(self) -> bool:
        return bool(self.ran) and not self.broken and not self.having("failed")

    def having(self, outcome: Literal["passed", "failed", "skipped"]) -> list[Case]:
        return [case for case in self.cases if case.outcome == outcome]

    def titles(self, outcome: Literal["passed", "failed", "skipped"]) -> set[str]:
        return {case.title for case in self.having(outcome)}


class TestCounts(Record, frozen=True, kw_only=True):
    """The tests that a command ran, compared with its run before the work."""

    summary: Annotated[str, doc("Such as `41 passed, 1 fixed, 2 were failing before`.")]
    passed: Annotated[int, doc("Without the fixed ones.")] = 0
    fixed: Annotated[int, doc("They failed before the work, and pass now.")] = 0
    failed: Annotated[int, doc("Without those that were failing before.")] = 0
    failing_before: Annotated[int, doc("They failed before the work, and still fail.")] = 0
    skipped: int = 0
    failing: Annotated[tuple[Case, ...], doc("The first 50 tests that fail now, new failures first.")] = ()


def counted(report: Report, before: Report | None) -> TestCounts:
    old = before.titles("failed") if before else set()
    failing = sorted(report.having("failed"), key=lambda case: case.title in old)
    passing = report.having("passed")
    fixed, still = (sum(case.title in old for case in cases) for cases in (passing, failing))
    passed, failed, skipped = len(passing) - fixed, len(failing) - still, len(report.having("skipped"))
    parts = {
        "passed": passed,
        "fixed": fixed,
        "failed": failed,
        f"{'was' if still == 1 else 'were'} failing before": still,
        "skipped": skipped,
        f"{'file' if len(report.broken) == 1 else 'files'} did not load": len(report.broken),
    }
    return TestCounts(
        summary=", ".join(f"{number} {what}" for what, number in parts.items() if number) or "no tests ran",
        passed=passed,
        fixed=fixed,
        failed=failed,
        failing_before=still,
        skipped=skipped,
        failing=tuple(failing[:MOST_LISTED]),
    )


def missing(before: Sequence[Case], after: Sequence[Case]) -> list[Case]:
    """The tests of `before` that have no counterpart in `after`."""
    short = Counter(case.family for case in before) - Counter(case.family for case in after)
    titles, found = {case.title for case in after}, []
    for case in sorted(before, key=lambda case: case.title in titles):
        if short[case.family] > 0:
            short[case.family] -= 1
            found.append(case)
    return found


def without_moved(gone: Iterable[Case], arrived: Iterable[Case]) -> list[Case]:
    """A test that moved to another file or class keeps its name."""
    names, left = Counter(case.stem for case in arrived), []
    for case in gone:
        names[case.stem] -= 1
        if names[case.stem] < 0:
            left.append(case)
    return left


_TOTAL = re.compile(r"^(?:Ran (\d+) tests? in |(\d+) examples?, )", re.MULTILINE)
_FAILURE = re.compile(r"^ *((?:(?:FAIL|ERROR): |not ok |\d+\) |[✗✕✖] )\S.*)", re.MULTILINE)


def printed_total(output: str) -> int:
    """The number of tests that unittest or RSpec says it ran, for a command without a report."""
    return sum(int(first or second) for first, second in _TOTAL.findall(output))


def newly_printed_failures(before: str, after: str) -> list[str]:
    """The lines that name a failed test in the style of unittest, TAP, RSpec or Mocha, and are new."""
    old, found = Counter(re.sub(r"\d+", "", line) for line in _FAILURE.findall(before)), []
    for line in _FAILURE.findall(after):
        old[key := re.sub(r"\d+", "", line)] -= 1
        if old[key] < 0:
            found.append(line.strip())
    return found
