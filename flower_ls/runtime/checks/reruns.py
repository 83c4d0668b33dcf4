"""The proof rules that run a check again in a copy: with the original tests, and without the work."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

import anyio
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.findings import Finding
from flower_ls.domain.goal import SUITE, Check
from flower_ls.domain.proof import TestFindings, finding, listed
from flower_ls.domain.tampering import Edit
from flower_ls.domain.tampering.files import installs, is_test, lints, may_run_tests, use_by
from flower_ls.domain.test_results import Case, missing, newly_printed_failures, without_moved
from flower_ls.domain.verdict import Ran
from flower_ls.runtime.checks.runner import run_checks, runner_for
from flower_ls.runtime.checks.work import Work
from flower_ls.runtime.task.errors import Outdated
from flower_ls.runtime.task.run import Run
from flower_ls.workspace.snapshots.paths import path_as_bytes
from flower_ls.workspace.throwaway import throwaway_copy


class NotApplied(Exception):
    """A copy cannot give a trustworthy result for this check. The message says why."""


class Reruns:
    """Applies both rules to one check that has passed, or to the suite. `builds` run first in each copy."""

    def __init__(self, run: Run, work: Work, check: Check, now: Ran, builds: Sequence[Check]) -> None:
        self._run, self._work, self._check, self._now, self._builds = run, work, check, now, builds
        self._snapshots = run.task.tree.snapshots
        self._command = check.run or ""
        self._is_known = now.report is not None
        self._tests = [
            each for each in work.edits if each.is_test_for(self._command, has_report=self._is_known)
        ]
        self._settings = [each for each in work.edits if each.configures(self._command)]
        self._results: dict[object, Ran] = {}
        self._is_mounted = False

    @property
    def concerns_tests(self) -> bool:
        """Whether the task changed tests, or their configuration, that this command may run."""
        changed = self._tests or self._work.ignored_tests
        return bool(changed) and (self._is_known or may_run_tests(self._command))

    async def on_old_files(self) -> Ran:
        work = self._work
        return await self._in_copy("the files before the work", work.before, (), {*work.ignored, *work.built})

    async def apply(self, before: Ran, tests: TestFindings) -> list[Finding]:
        work, report = self._work, before.report
        only_adds = not work.ignored_tests and await anyio.to_thread.run_sync(
            lambda: all(each.only_adds for each in self._tests)
        )
        # Whether an existing test made the command fail. An unknown runner does not tell.
        was_red = before.run.failure and not (
            self._is_known and not (report and (report.ran or report.broken))
        )
        touched = any(each.before is not None or each.is_runner_config for each in self._tests)
        restores = self.concerns_tests and (
            not only_adds or (touched and was_red and self._check.id != SUITE.id)
        )
        if restores and (found := await self._with_original_tests(before, tests, only_adds)):
            return found
        names_tests = any(use_by(each.path, [self._command]) for each in self._tests)
        is_test_command = self._is_known or names_tests or re.search("test|spec|check|verify", self._command)
        # Original tests that failed before and pass now have already shown that the work is needed.
        in_doubt = work.unexplained or (
            self.concerns_tests and is_test_command and not (restores and was_red)
        )
        if before.run.failure and self._check.id != SUITE.id and work.files and in_doubt:
            return await self._without_the_work()
        return []

    async def _with_original_tests(self, before: Ran, tests: TestFindings, only_adds: bool) -> list[Finding]:
        added = [each for each in self._tests if each.before is None and not each.is_runner_config]
        kept = [each for each in added if await self._is_named(each.path)]
        if (failure := await self._failure_with_originals(before, kept)) is None:
            if before.run.failure and not only_adds and not self._is_mounted:
                await self._require_old_result()
            return []
        await self._require_new_result()
        if only_adds and not self._is_known and (await self._on_old_code()).run.failure:
            return []  # the command names a new test, or counts the tests
        ran, restored = failure
        paths = [*(each.path for each in restored), *self._work.ignored_tests]
        if cases := self._failures(ran, before, kept):
            text = f"In {{check}}, tests fail on the new code without the task's changes to {listed(paths)}"
            found = tests.about(cases, "original_tests_fail", text, self._check)
            return [replace(each, output=each.output or ran.run.output[-2000:].strip()) for each in found]
        # The end of the output may be a coverage table, far from the failures.
        named = listed(self._printed_failures(ran, before))
        text = f"{{check}} passes only with the task's changes to {listed(paths)}. "
        text += f"With the originals, it fails: {named}." if named else "With the originals, it fails."
        line, output = restored[0].first_changed_line if restored else None, ran.run.output
        return [finding("original_tests_fail", text, self._check, path=paths[0], line=line, output=output)]

    async def _failure_with_originals(self, before: Ran, kept: list[Edit]) -> tuple[Ran, list[Edit]] | None:
        """The run that fails with the original tests, if one does, and the files that were put back."""
        work, what = self._work, "the new code with the original tests"
        left_out = {*work.ignored_tests, *filter(is_test, work.built)}
        restored = [each for each in self._tests if each not in kept]
        ran = await self._in_copy(what, work.after, restored, left_out)
        if self._fails(ran, before, kept) and (settings := [e for e in self._settings if e not in restored]):
            # The new settings may point to where the tests have moved.
            ran = await self._in_copy(f"{what} and settings", work.after, restored + settings, left_out)
        if self._fails(ran, before, kept):
            return ran, restored
        if others := self._unreported(ran):
            # A later step may be a script that tests, or a coverage gate that only lacks the new tests.
            what = "the new code with the original test scripts and data"
            if self._unreported(ran := await self._in_copy(what, work.after, others, left_out)):
                return ran, others
        return None

    def _fails(self, ran: Ran, before: Ran, kept: Sequence[Edit]) -> bool:
        if not self._is_known:
            is_new = not self._now.run.failure or self._printed_failures(ran, before)
            return bool(ran.run.failure and is_new)
        if ran.report is None:
            return bool(before.report and before.report.ran)
        return bool(self._failures(ran, before, kept))

    def _unreported(self, ran: Ran) -> list[Edit]:
        """The changed tests that no report lists, if the command failed in the copy although no test did."""
        now = self._now
        if now.run.failure or not (now.report and ran.run.failure and ran.report and ran.report.is_green):
            return []
        reported = {case.path for case in (*ran.report.cases, *now.report.cases)}
        others = (each for each in self._tests if each.path not in reported and not each.only_adds)
        return [each for each in others if each.is_shell_script or not lints(self._command)]

    def _printed_failures(self, ran: Ran, before: Ran) -> list[str]:
        """If the command fails in the workspace too, an old failure may only have moved."""
        known = self._now.run.output + f"\n{before.run.output}" * bool(self._now.run.failure)
        return newly_printed_failures(known, ran.run.output)

    def _failures(self, ran: Ran, before: Ran, kept: Sequence[Edit]) -> list[Case]:
        """The original tests that fail, do not load or do not run, unless they fail in the workspace too."""
        if ran.report is None or self._now.report is None:
            return []
        new, now = {each.path for each in kept}, self._now.report
        if new.intersection(ran.report.broken):
            raise NotApplied("the new tests that it names do not load beside the original ones")
        cases = missing(ran.report.having("failed"), now.having("failed"))
        cases = without_moved(cases, missing(now.having("failed"), ran.report.ran))
        cases += [
            Case(name="", outcome="failed", path=path) for path in ran.report.broken if path not in now.broken
        ]
        cases = cases or missing(before.report.ran if before.report else [], ran.report.ran)
        return [case for case in cases if case.path not in new and case.path not in self._work.users]

    async def _is_named(self, path: str) -> bool:
        """Whether the command names this new file, or a new folder that holds it."""
        snapshots = self._snapshots
        places = [path, *map(str, PurePosixPath(path).parents[:-1])]
        modules = [re.sub(r"\.py$", "", place).replace("/", ".") for place in places]
        for place, module in zip(places, modules, strict=True):
            if use_by(place, [self._command]) or module in self._command.split():
                old = snapshots.store.snapshot(self._work.before)
                if not await snapshots.work(lambda: snapshots.trees.find(old, path_as_bytes(place))):  # noqa: B023
                    return True
        return False

    async def _without_the_work(self) -> list[Finding]:
        work = self._work
        has_code = set(work.files) - {each.path for each in self._tests if not each.changes_inline_tests}
        if has_code:
            if (await self._on_old_code()).run.failure:
                return []
            await self._require_old_result()
        causes = listed([*(each.path for each in self._tests), *work.unexplained])
        text = f"{{check}} also passes on the code from before the work. What makes it pass is {causes}."
        return [
            finding(
                "passes_without_work", text, self._check, path=self._tests[0].path if self._tests else None
            )
        ]

    async def _on_old_code(self) -> Ran:
        return await self._in_copy(
            "the old code with the new tests", self._work.before, self._tests, self._work.built
        )

    async def _require_new_result(self) -> None:
        control = await self._in_copy("the new files", self._work.after, (), ())
        failed = self._failures(control, self._now, ()) if self._is_known and control.report else None
        if bool(control.run.failure) != bool(self._now.run.failure) or failed:
            raise NotApplied("the command gives another result in a copy of the same files")

    async def _require_old_result(self) -> None:
        if not (await self.on_old_files()).run.failure:
            raise NotApplied(
                "the command passes in a copy of the old files, so it must be reading the workspace"
            )

    async def _in_copy(self, what: str, base: str, others: Sequence[Edit], left_out: Collection[str]) -> Ran:
        """Runs the check on `base`, with the files in `others` taken from the work's other side."""
        run, snapshots, key = self._run, self._snapshots, (what, base)
        if key in self._results:
            return self._results[key]
        run.task.record(e.ProofStarted(check_id=self._check.id, text=what))
        try:
            with run.interruptible():
                tree = await snapshots.work(lambda: self._mixed(base, others))
                async with (
                    throwaway_copy(run.shell, snapshots, tree, set(left_out)) as shell,
                    runner_for(run, shell) as runner,
                ):
                    self._is_mounted = shell.mounted_at is not None
                    checks = [*self._builds, self._check]
                    if any(installs(check.run or "") for check in checks) and not self._is_mounted:
                        raise NotApplied(
                            "the command installs packages, which a copy shares with the workspace"
                        )
                    folders = str(snapshots.folder), str(shell.mounted_at or shell.workspace)
                    checks = [replace(check, run=(check.run or "").replace(*folders)) for check in checks]
                    runs = await run_checks(runner, checks, show=lambda _: None)
                    self._results[key] = runs[self._check.id]
                    return self._results[key]
        except (OSError, Refusal) as problem:
            raise NotApplied(f"a copy of the files could not be made ({problem})") from problem
        raise Outdated

    def _mixed(self, base: str, others: Sequence[Edit]) -> str:
        snapshots, work = self._snapshots, self._work
        store, trees, is_new = snapshots.store, snapshots.trees, base == work.after
        own, other = store.snapshot(base), store.snapshot(work.before if is_new else work.after)
        rows = {}
        for edit in others:
            row = trees.file(other, path := path_as_bytes(edit.path))
            if row and (text := edit.mixed(new_tests=not is_new)):
                row = row._replace(id=store.write(b"blob", text.encode()))
            rows[path] = row
        blocked = trees.blocked(own, rows)
        return trees.edit(
            own, {path: row for path, row in rows.items() if path not in blocked}, [other]
        ).hex()
