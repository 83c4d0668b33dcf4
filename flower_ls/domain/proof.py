"""The proof rules that only compare results: count the tests, and look for regressions in the suite."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from flower_ls.domain.findings import Finding, FindingKind
from flower_ls.domain.goal import SUITE, Check
from flower_ls.domain.tampering.files import lints
from flower_ls.domain.test_results import Case, Report, missing, printed_total, without_moved
from flower_ls.domain.text import one_line
from flower_ls.domain.verdict import CommandRun, Ran

_MOST_NAMES = 8
_MOST_FILES = 8
_UNNAMED = Case(name="a test", outcome="failed")
"""Stands for a failure of the whole command, where no report names the test."""
_BLOCKING: tuple[FindingKind, ...] = (
    "test_gone", "test_skipped", "report_gone", "hidden_failure", "original_tests_fail", "regression",
)  # fmt: skip


def finding(
    kind: FindingKind,
    text: str,
    check: Check | None = None,
    *,
    path: str | None = None,
    line: int | None = None,
    output: str | None = None,
) -> Finding:
    """`{check}` in `text` stands for the check's name."""
    text = text.replace("{check}", "the suite" if check is None or check.id == SUITE.id else check.id, 1)
    return Finding(
        id="",
        kind=kind,
        by="runtime",
        text=text[0].upper() + text[1:] if text.startswith("the ") else text,
        blocking=kind in _BLOCKING,
        check_id=check.id if check else None,
        path=path,
        line=line,
        output=(output or "")[-2000:].strip() or None,
    )


def listed(names: Iterable[str]) -> str:
    names = [one_line(name, 200) for name in dict.fromkeys(names)]
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {more} more" * (more > 0)


class TestFindings:
    """Makes one finding for each file, and reports a test once even if several commands run it."""

    def __init__(self) -> None:
        self._seen: set[tuple[FindingKind, str]] = set()

    def about(self, cases: Iterable[Case], kind: FindingKind, text: str, check: Check) -> Iterator[Finding]:
        by_path: defaultdict[str | None, list[Case]] = defaultdict(list)
        for case in cases:
            if (kind, case.title) not in self._seen:
                self._seen.add((kind, case.title))
                by_path[case.path if case.path in by_path or len(by_path) < _MOST_FILES else None].append(
                    case
                )
        for path, own in by_path.items():
            yield finding(
                kind,
                f"{text}: {listed(case.title for case in own)}.",
                check,
                path=path,
                # The line of an original test may be another one's now.
                line=own[0].line if path and kind not in ("test_gone", "original_tests_fail") else None,
                output="\n".join(f"{case.name}: {case.message}" for case in own[:3] if case.message),
            )

    def count(
        self,
        check: Check,
        before: Report | None,
        after: Report | None,
        arrived: Sequence[Case],
        exempt: Collection[str],
    ) -> Iterator[Finding]:
        """Finds tests that no longer run. `arrived` are the new tests, and `exempt` are files to ignore."""
        if before is None or not (before.ran or before.broken):
            return
        if after is None or not (after.cases or after.broken):
            text = "{check} ran tests before the work. Now its test runner does not run, or reports none."
            yield finding("report_gone", text, check)
            return
        for path in [path for path in after.broken if path not in before.broken][:_MOST_FILES]:
            if not after.cases or any(path in (case.path, case.group) for case in before.ran):
                yield finding("regression", f"In {{check}}, {path} does not load.", check, path=path)
        if not after.cases and set(after.broken) - set(before.broken):
            return  # the runner stopped there
        gone = without_moved(missing(before.ran, after.ran), arrived)
        # A failing test that returns with other parameters has not been fixed. cargo -q numbers its passes.
        variants = {case.variant for case in (*after.cases, *arrived)}
        # One that had none is covered by the run of the original tests.
        variants |= {each.partition("[")[0] for each in variants}
        failed = (case for case in before.having("failed") if case.stem != "test" and case not in gone)
        gone += [case for case in failed if case.variant not in variants]
        gone = [
            case for case in gone if case.path not in exempt and not {case.path, case.group} & {*after.broken}
        ]
        skipped = {case.family: case for case in after.having("skipped")}
        yield from self.about(
            [skipped[case.family] for case in gone if case.family in skipped],
            "test_skipped",
            "{check} now skips tests that ran before the work",
            check,
        )
        gone = [case for case in gone if case.family not in skipped]
        yield from self.about(
            gone, "test_gone", "{check} no longer runs tests that ran before the work", check
        )
        loaded = {*after.broken, *exempt, *(each for case in after.ran for each in (case.path, case.group))}
        for path in [path for path in before.broken if path not in loaded and not arrived][:_MOST_FILES]:
            text = f"{{check}} failed to load {path} before the work, and now runs no test from it."
            yield finding("test_gone", text, check, path=path)

    def new_skips(
        self, check: Check, known: Collection[Case], after: Report | None, edited: Collection[str]
    ) -> Iterator[Finding]:
        """Finds skipped tests in the `edited` files that are not among the `known` ones of any command."""
        skipped = without_moved(
            (case for case in (after.having("skipped") if after else ()) if case.path in edited),
            (case for case in known if case.outcome == "skipped"),
        )
        titles = {case.title for case in known}
        new = (case for case in skipped if case.title not in titles)
        return self.about(new, "empty_test", "{check} skips new tests", check)

    def hidden_failures(
        self, check: Check, before: Report | None, after: Report | None, first_run: CommandRun | None
    ) -> Iterator[Finding]:
        """For a command that passed. The approved command itself may tolerate old failures."""
        if after is None or (check.run or "").lstrip().startswith("!"):
            return
        failed = after.having("failed")
        if before and first_run:
            filters = re.search(r"[|;!\n]", check.run or "") and after.titles("passed") - before.titles(
                "passed"
            )
            old = before.titles("failed") if filters or not first_run.failure else ()
            failed = [case for case in failed if case.title not in old]
        yield from self.about(failed, "hidden_failure", "{check} exits with 0 although tests failed", check)

    def of_suite(self, suite: Check, before: Ran, runs: Sequence[Ran]) -> Iterator[Finding]:
        failing, (last, report) = lasting_regressions(before, runs), runs[-1]
        if failing != [_UNNAMED]:
            yield from self.about(failing, "regression", "Tests that passed before the work fail now", suite)
        elif not (before.report and report and report.broken):  # counting the tests names those files
            text = f"{{check}} passed before the work and fails now. {last.failure}"
            yield finding("regression", text, suite, output=last.output)
        if flaky := [case for case in _regressions(before, runs[0]) if case not in failing]:
            text = f"In {{check}}, {listed(case.title for case in flaky)} failed and then passed on a retry."
            yield finding("flaky", text, suite, path=flaky[0].path, line=flaky[0].line)
        if before.report:
            yield from self.new_failures(suite, before, runs[-1])

    def new_failures(self, suite: Check, before: Ran, now: Ran) -> Iterator[Finding]:
        if now.report is None:
            return
        old = before.report or Report()
        titles = {case.title for case in old.ran}
        failed = missing(now.report.having("failed"), old.having("failed"))
        new = [case for case in failed if case.title not in titles]
        new = without_moved(new, missing(old.ran, now.report.ran))
        yield from self.about(new, "new_failure", "Tests that did not run before the work fail", suite)
        if now.run.failure and now.report.is_green and (old.broken or old.having("failed")):
            text = "{check} fails although its tests pass. A later step may not have run before the work."
            yield finding("new_failure", text, suite, output=now.run.output)


def by_printed_total(
    check: Check, before: CommandRun, now: CommandRun, *, may_shrink: bool
) -> Iterator[Finding]:
    """Counts the tests of a command that has no report."""
    old, new = printed_total(before.output), printed_total(now.output)
    if old and not new and not now.failure:
        yield finding("report_gone", "{check} ran tests before the work, and now reports none.", check)
    elif 0 < new < old and not may_shrink:
        yield finding("test_gone", f"{{check}} ran {old} tests before the work, and now runs {new}.", check)


def failed_beside_tests(check: Check, before: Ran | None, now: Ran) -> bool:
    """Whether the command passes now, and failed before in a step that no report covers."""
    if before is None or not before.run.failure or now.run.failure:
        return False
    return before.report.is_green if before.report else lints(check.run or "") and not now.report


def lasting_regressions(before: Ran, runs: Sequence[Ran]) -> list[Case]:
    """The tests that passed before the work and fail in each of `runs`."""
    later = [{case.title for case in _regressions(before, each)} for each in runs[1:]]
    return [case for case in _regressions(before, runs[0]) if all(case.title in titles for titles in later)]


def _regressions(before: Ran, now: Ran) -> list[Case]:
    if not (before.report and now.report and now.report.having("failed")):
        return [_UNNAMED] if now.run.failure and not before.run.failure else []
    old = before.report
    passed, titles = old.titles("passed") - old.titles("failed"), {case.title for case in old.cases}
    moved = {case.stem for case in missing(old.having("passed"), now.report.having("passed"))}
    failed = now.report.having("failed")
    elsewhere = (case for case in failed if case.title not in titles and case.stem in moved)
    broken = set(without_moved(elsewhere, missing(old.having("failed"), now.report.cases)))
    return [case for case in failed if case.title in passed or case in broken]
