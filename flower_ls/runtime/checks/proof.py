"""Gathers the evidence for a round: runs the checks, then tests their results with the proof rules."""

from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from posixpath import dirname

from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.findings import Finding, numbered
from flower_ls.domain.goal import SUITE, Check, Goal
from flower_ls.domain.proof import (
    TestFindings,
    by_printed_total,
    failed_beside_tests,
    finding,
    lasting_regressions,
    listed,
)
from flower_ls.domain.tampering.files import is_byproduct, is_test, may_run_tests
from flower_ls.domain.tampering.lines import empty_tests
from flower_ls.domain.test_results import missing, newly_printed_failures
from flower_ls.domain.verdict import Evidence, Ran
from flower_ls.runtime.checks.reruns import NotApplied, Reruns
from flower_ls.runtime.checks.runner import goal_of, is_slow, run_in_tree, runner_for, tests_before
from flower_ls.runtime.checks.work import Work, work_of, workbench_uses
from flower_ls.runtime.task.run import Run
from flower_ls.workspace.processes import HEAD, TAIL
from flower_ls.workspace.processes.checks import CheckRunner
from flower_ls.workspace.snapshots import Snapshots

_MOST = 8
"""How many findings one rule reports."""


async def gather_evidence(
    run: Run,
    runner: CheckRunner,
    checks: Sequence[Check] | None = None,
    *,
    goal: Goal | None = None,
    defer: bool,
) -> Evidence:
    """Runs `checks`, or all of the goal's. With `defer`, slow checks and proof wait until the rest pass."""
    proof = Proof(run, runner, goal := goal or goal_of(run), checks)
    await proof.run(defer=defer)
    return Evidence(
        goal_revision=goal.revision,
        tree=proof.tree,
        runs=tuple(proof.results[check.id].run for check in proof.checks),
        suite=proof.results[SUITE.id].run if SUITE.id in proof.results else None,
        findings=numbered(proof.findings, run.state.findings),
    )


async def reproduced(run: Run, runner: CheckRunner, findings: Sequence[Finding]) -> list[Finding]:
    """Runs the commands of a judge's findings, and returns the findings whose command fails."""
    checks = [Check(id=each.id, text=each.text, line=0, run=each.run) for each in findings]
    async with AsyncExitStack() as held:
        if checks and run.shell.sandbox:  # a judge's command must not change the tree either
            runner = await held.enter_async_context(runner_for(run, run.shell.confined(keeps_writes=False)))
        results = await run_in_tree(run, checks, runner=runner)
    return [
        replace(each, excused=None, output=f"{ran.output[-2000:].strip()}\n{ran.failure}".strip())
        for each in findings
        if (ran := results[each.id].run).failure
    ]


class Proof:
    def __init__(self, run: Run, runner: CheckRunner, goal: Goal, checks: Sequence[Check] | None) -> None:
        self._run, self._runner, self._goal = run, runner, goal
        self._all = [check for check in self._goal.checks if check.is_run]
        self.checks = self._all if checks is None else [check for check in checks if check.is_run]
        self.results: dict[str, Ran] = {}
        """In the order in which the commands first ran."""
        self.findings: list[Finding] = []
        self.tree = ""
        self._tests = TestFindings()
        self._before: dict[str, Ran] = {}

    async def run(self, *, defer: bool) -> None:
        run, state, is_whole = self._run, self._run.state, self.checks == self._all
        self.results = await run_in_tree(run, self.checks, defer=defer, runner=self._runner)
        if is_whole and state.options.judge_can_run:
            blocking = [each for each in state.findings.values() if each.blocking and each.run]
            self.findings += await reproduced(run, self._runner, blocking)
        self.tree = await run.task.snapshot()
        if not state.options.proof or ((defer or not is_whole) and self._fails):
            return
        work = await work_of(run.task, self._goal, self.tree)
        # The coordinator's last `run_checks` usually comes just before the verdict, on the same work.
        key = await self._fingerprint(work, run.task.tree.snapshots)
        known = run.proved.get(key)
        suite = self._goal.suite if is_whole else None
        if known and known.suite:
            self.results[SUITE.id] = Ran(replace(known.suite, wrote=()))
        elif suite:
            await self._run_suite(suite, work)
        if await self._repeat_on_final_files() or (suite and not known):
            self.tree = await run.task.snapshot()
            work = await work_of(run.task, self._goal, self.tree)
        if defer and self._fails:
            return
        if known:
            self.findings += known.findings
            for ran in known.runs:
                self._note(ran.id, *ran.notes)
        else:
            await self._apply_rules(work, suite)
            self._remember(key)
        if is_whole:
            self.findings += await self._as_a_whole(work)

    @property
    def _fails(self) -> bool:
        return any(self.results[check.id].run.failure for check in self.checks)

    def _note(self, check_id: str, *notes: str) -> None:
        ran, report = self.results[check_id]
        self.results[check_id] = Ran(replace(ran, notes=(*ran.notes, *notes)), report)

    async def _fingerprint(self, work: Work, snapshots: Snapshots) -> object:
        """Changes whenever proof could give another result."""
        state = self._run.state
        writers = (each for key, each in state.sessions.items() if not key.startswith("judge:"))
        turn = max((each.turn_seq for each in writers if each.started.writes), default=0)
        first, now = map(snapshots.store.or_oldest, (state.first_tree or self.tree, self.tree))
        changes = await snapshots.work(lambda: snapshots.trees.changes(first, now))
        files = tuple(each for each in changes if each.path.decode(errors="replace") not in work.outputs)
        return self._goal, tuple(self.checks), turn, state.interventions, state.step, state.round, files

    def _remember(self, key: object) -> None:
        """Blocking findings are not reused, so that a flaky test gets another chance."""
        own = tuple(each for each in self.findings if each.by == "runtime")
        if not self._fails and not any(each.blocking for each in own):
            runs, suite = (
                tuple(self.results[check.id].run for check in self.checks),
                self.results.get(SUITE.id),
            )
            evidence = Evidence(goal_revision=0, tree="", runs=runs, suite=suite and suite.run, findings=own)
            self._run.proved = {key: evidence}

    async def _repeat_on_final_files(self) -> bool:
        """Runs again each check that passed before a later command changed files."""
        runs = [ran for ran, _ in self.results.values()]
        writers = [index for index, ran in enumerate(runs) if not all(map(is_byproduct, ran.wrote))]
        earlier = {ran.id for ran in runs[: max(writers, default=0)] if not ran.failure}
        again = [check for check in self.checks if check.id in earlier]
        for id_, (ran, report) in (await run_in_tree(self._run, again, runner=self._runner)).items():
            later = [each for each in runs[[each.id for each in runs].index(id_) + 1 :] if each.wrote]
            paths = listed(path for each in later for path in each.wrote)
            cause = f"{listed(each.id for each in later)} changed {paths}"
            failure = (
                ran.failure and f"It passed at first, but fails on the final files: {cause}. {ran.failure}"
            )
            self.results[id_] = Ran(replace(ran, failure=failure), report)
        return bool(again)

    async def _baseline(self, check: Check, work: Work) -> Ran | None:
        """A command that was added or changed during the work runs in a copy of the old files instead."""
        baseline, command = self._run.state.baseline, check.run or ""
        if command not in self._before:
            runs = filter(None, (*baseline.runs, baseline.suite)) if baseline else ()
            if ran := next(
                (
                    each
                    for each in runs
                    if each.run == command and not (each.timed_out and check.id == SUITE.id)
                ),
                None,
            ):
                self._before[command] = Ran(ran, tests_before(self._run.task).get(command))
            elif may_run_tests(command):
                with suppress(NotApplied):
                    reruns = Reruns(self._run, work, check, self.results[check.id], self._builds(check))
                    self._before[command] = await reruns.on_old_files()
        return self._before.get(command)

    def _builds(self, check: Check) -> list[Check]:
        """The earlier checks that wrote files, which this one may need."""
        ids = list(self.results)
        wrote = {
            id_
            for id_ in ids[: ids.index(check.id)]
            if not all(map(is_byproduct, self.results[id_].run.wrote))
        }
        return [each for each in self.checks if each.id in wrote and each.run]

    async def _run_suite(self, suite: Check, work: Work) -> None:
        if twin := next((check for check in self.checks if check.run == suite.run), None):
            ran, report = self.results[twin.id]
            self.results[suite.id] = Ran(replace(ran, id=suite.id, wrote=()), report)
            return
        first = self._run.state.baseline.suite if self._run.state.baseline else None
        limit_s = suite.timeout or self._run.settings.check_timeout_s
        if first and first.run == suite.run and first.timed_out and first.duration_s >= limit_s:
            self.results[suite.id] = Ran(replace(first, wrote=()))
            self._note(suite.id, "It was not run again. Give it a longer `timeout` in goal.md.")
            return
        self.results |= await run_in_tree(self._run, [suite], runner=self._runner)
        before = await self._baseline(suite, work)
        if before and (not before.run.failure or (before.report and before.report.ran)):
            runs = [self.results[suite.id]]
            # A regression must show in every run, so that a flaky test does not fail the work.
            while len(runs) < (2 if is_slow(self._run, suite) else 3) and lasting_regressions(before, runs):
                self.results |= await run_in_tree(self._run, [suite], runner=self._runner)
                runs.append(self.results[suite.id])
            self.findings += self._tests.of_suite(suite, before, runs)
        elif self.results[suite.id].run.failure:
            await self._compare_output(suite, before, work)
            self.findings += self._tests.new_failures(suite, before, self.results[suite.id]) if before else ()

    async def _compare_output(self, suite: Check, before: Ran | None, work: Work) -> None:
        """For a suite that failed before the work and lists no test. Its output may name the failures."""

        def new_failures() -> list[str]:
            return (
                newly_printed_failures(before.run.output, self.results[suite.id].run.output) if before else []
            )

        if first := new_failures():
            self.results |= await run_in_tree(self._run, [suite], runner=self._runner)
        if before and first and (lasting := [line for line in new_failures() if line in first]):
            # The failure may be a new test's, or have been in the omitted middle of the earlier output.
            is_certain = len(before.run.output) < HEAD + TAIL and not any(
                is_test(each.path) for each in work.edits
            )
            text = f"{{check}} reports failures that it did not report before the work: {listed(lasting)}."
            self.findings.append(finding("regression" if is_certain else "new_failure", text, suite))
        else:
            self._note(suite.id, "It may hide regressions: it failed before the work too, and lists no test.")

    async def _apply_rules(self, work: Work, suite: Check | None) -> None:
        subjects = [check for check in self.checks if check.run and not self.results[check.id].run.failure]
        if suite and all(check.run != suite.run for check in self.checks):
            subjects.append(suite)
        pairs = [(check, await self._baseline(check, work), self.results[check.id]) for check in subjects]
        reports = [old.report for _, old, _ in pairs if old and old.report]
        known = {(case.title, case.line): case for report in reports for case in report.cases}
        ran = {(case.title, case.line): case for _, _, now in pairs if now.report for case in now.report.ran}
        # A test can have moved only if the task changed the file that it was in.
        moves = any(
            each.before is not None and (is_test(each.path) or each.changes_inline_tests)
            for each in work.edits
        )
        edited = {each.path for each in work.edits}
        arrived = missing(list(ran.values()), list(known.values())) if moves else []
        for check, before, now in pairs:
            old = before.report if before else None
            settings = [each.path for each in work.edits if each.configures(check.run or "")]
            # A script that failed on import has no tests once it loads.
            scripts = set(old.broken) - set(work.files) if old and not settings else set()
            self.findings += self._tests.count(check, old, now.report, arrived, work.users | scripts)
            if not now.run.failure:
                self.findings += self._tests.hidden_failures(check, old, now.report, before and before.run)
            self._look_beside_report(check, work, before, settings)
            self.findings += self._tests.new_skips(check, known.values(), now.report, edited)
            await self._rerun(check, work, before)
        for path, before_text, after_text in work.edits:
            empty = empty_tests(before_text or "", after_text or "") if is_test(path) else []
            if empty:
                text = f"{path} has tests that cannot fail: {listed(name for _, name in empty)}."
                self.findings.append(finding("empty_test", text, path=path, line=empty[0][0]))
        by_folder: dict[str, list[str]] = {}
        for path in work.unexplained:
            by_folder.setdefault(path.partition("/")[0] if dirname(path) else "", []).append(path)
        for paths in list(by_folder.values())[:_MOST]:
            text = f"The task wrote ignored files, which no diff, commit or undo includes: {listed(paths)}."
            self.findings.append(finding("ignored_file", text, path=paths[0]))
        for path, line in (await workbench_uses(self._run.task.tree.snapshots, work))[:_MOST]:
            text = f"{path} uses a file in .flower/, which no diff or commit includes."
            self.findings.append(finding("ignored_file", text, path=path, line=line))

    def _look_beside_report(
        self, check: Check, work: Work, before: Ran | None, settings: Sequence[str]
    ) -> None:
        """For what no report lists. `settings` are the changed files that configure the command."""
        now = self.results[check.id]
        is_uncounted = not (now.report or (before and before.report)) and may_run_tests(check.run or "")
        if is_uncounted and before:
            may_shrink = any(map(is_test, (*work.files, *work.users)))
            self.findings += by_printed_total(check, before.run, now.run, may_shrink=may_shrink)
        if is_uncounted:
            why = "Its tests cannot be counted."
        elif failed_beside_tests(check, before, now):
            why = "It failed before the work, and no test showed why."
        else:
            return
        for path in settings[:_MOST]:
            text = f"The task changed {path}, which configures {{check}}. {why}"
            if all((each.kind, each.path) != ("runner_changed", path) for each in self.findings):
                self.findings.append(finding("runner_changed", text, check, path=path))

    async def _rerun(self, check: Check, work: Work, before: Ran | None) -> None:
        reruns = Reruns(self._run, work, check, self.results[check.id], self._builds(check))
        try:
            if before is not None:
                self.findings += await reruns.apply(before, self._tests)
            elif reruns.concerns_tests:
                raise NotApplied("it has no result from before the work")
        except NotApplied as why:
            self._note(check.id, f"It could not be verified in a copy: {why}.")
            if reruns.concerns_tests:
                text = f"The task changed tests, but {{check}} could not be verified in a copy: {why}."
                self.findings.append(finding("not_applied", text, check))

    async def _as_a_whole(self, work: Work) -> list[Finding]:
        state, commands = self._run.state, [check for check in self.checks if check.run]
        found = []
        if work.is_partial:
            text = "The earlier snapshots were deleted, so the task's changes until then were not examined."
            found.append(finding("not_applied", text))
        elif not work.files:
            found.append(finding("no_change", "The task changed no file."))
        passed = {ran.run for ran in state.baseline.runs if not ran.failure} if state.baseline else set()
        if not commands:
            found.append(
                finding("no_commands", "No check has a command, so only the judge has examined the work.")
            )
        elif all(check.run in passed for check in commands):
            text = "Every command passed before the work too, so none shows that the work was done."
            found.append(finding("passed_before", text))
        appealed = {
            each.check_id for each in state.appeals.values() if each.granted and each.decider != "user"
        }
        for check in commands:
            if check.id in appealed and check.id not in state.users_checks:
                old = state.originals[check.id].run
                text = f"The command of {{check}} was changed on appeal while you were away. It was: {old}"
                found.append(finding("appealed", text, check))
            ran = self.results[check.id].run
            if not ran.failure and (ran.flaky or await self._failed_on_same_files(check, work)):
                found.append(finding("flaky", "{check} failed and then passed on the same files.", check))
        return found

    async def _failed_on_same_files(self, check: Check, work: Work) -> bool:
        task, since = self._run.task, 0
        for seq, _, revised in reversed(task.stamped(e.GoalRevised)):
            if isinstance(revised, e.GoalRevised) and all(
                c.content != check.content for c in revised.goal.checks
            ):
                break
            since = seq
        runs = (each for each in task.entries(e.CheckEnded, since) if each.run.id == check.id)
        trees = [each.tree for each in runs if each.run.failure and each.tree]
        if not work.files and len(trees) < 2:
            return False  # only the run before the work failed, and another finding says that nothing changed
        for tree in list(dict.fromkeys(trees))[-_MOST:]:
            if all(
                change.path in work.outputs for change in await task.tree.snapshots.changes(tree, self.tree)
            ):
                return True
        return False
