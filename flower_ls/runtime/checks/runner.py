"""Runs a goal's commands: for a verdict and its proof, the coordinator's `run_checks`, and `verify`."""

import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from types import MappingProxyType

from msgspec.structs import replace

from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.goal import Check, Goal
from flower_ls.domain.options import Options
from flower_ls.domain.secrets import Secrets
from flower_ls.domain.tampering.files import is_byproduct
from flower_ls.domain.test_results import Report, counted
from flower_ls.domain.verdict import CheckResult, CommandRun, Ran, by_command
from flower_ls.runtime.task.errors import Outdated
from flower_ls.runtime.task.guards import temporary_shell
from flower_ls.runtime.task.head import require_same_head
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.task import Delta, Task
from flower_ls.workspace.processes import Shell
from flower_ls.workspace.processes.checks import CheckRunner, check_runner
from flower_ls.workspace.throwaway import ignored_files

_DELTA_CHARS_PER_S = 20_000
_MOST_WRITES = 100
_DEFERRED = "It is slow, so it was not run while a quick check fails."


async def run_checks(
    runner: CheckRunner,
    checks: Sequence[Check],
    *,
    show: Callable[[Delta], None],
    record: Callable[[e.CheckStarted | e.CheckEnded], None] | None = None,
    evidence_folder: Callable[[Check], Path | None] = lambda _: None,
    before: Mapping[str, Report] = MappingProxyType({}),
    writes: Callable[[], Awaitable[tuple[str, tuple[str, ...]]]] | None = None,
    slow: Collection[str] = (),
    defer: bool = False,
) -> dict[str, Ran]:
    """Runs checks one at a time in their shared tree, `slow` last (with `defer`, only if the rest pass).

    `before` has each command's tests before the work. `writes` returns the tree after a command, and the
    files that the command changed.
    """

    def announce(entry: e.CheckStarted | e.CheckEnded) -> None:
        if isinstance(entry, e.CheckStarted):  # shows that a silent command has started
            show(Delta("check", None, "", entry.check_id))

    runs: dict[str, Ran] = {}
    record = record or announce
    for check in sorted(checks, key=lambda check: check.id in slow):
        command, report, tree = check.run or check.serve or "", None, None
        if defer and check.id in slow and any(ran.failure for ran, _ in runs.values() if ran.id not in slow):
            ran = CommandRun(
                id=check.id, run=command, output="", duration_s=0, failure=_DEFERRED, deferred=True
            )
        else:
            record(e.CheckStarted(check_id=check.id, run=command))
            ran, report = await runner.run(check, evidence_folder(check), _throttled(show, check.id))
            tree, wrote = await writes() if writes else (None, ())
            ran = replace(ran, tests=counted(report, before.get(command)) if report else None, wrote=wrote)
        runs[check.id] = Ran(ran, report)
        record(e.CheckEnded(run=ran, tree=tree))
    return runs


def goal_of(run: Run) -> Goal:
    assert run.state.goal is not None
    return run.state.goal


def runner_for(run: Run, shell: Shell | None = None) -> AbstractAsyncContextManager[CheckRunner]:
    return check_runner(shell or run.shell, run.settings.check_timeout_s, lists_tests=run.state.options.proof)


def tests_before(task: Task) -> dict[str, Report]:
    """The tests that each command reported before the work."""
    return {each.run: each.report for each in task.entries(e.TestsListed)}


async def run_in_tree(
    run: Run, checks: Sequence[Check], *, defer: bool = False, runner: CheckRunner | None = None
) -> dict[str, Ran]:
    """Runs and journals `checks` in the task's own files. A given `runner` keeps their services up."""
    if runner is None:
        async with runner_for(run) as own:
            return await run_in_tree(run, checks, defer=defer, runner=own)
    task, checks = run.task, [check for check in checks if check.is_run]
    if not checks:
        return {}
    await require_same_head(run)
    with run.interruptible():
        async with run.writing():
            with run.working(writes=True):
                return await run_checks(
                    runner,
                    checks,
                    record=task.record,
                    show=run.show,
                    evidence_folder=lambda check: (
                        task.notes.folder(task.state) / "evidence" / f"{task.seq}-{check.id}"
                    ),
                    before=tests_before(task),
                    writes=await _watch_writes(task) if run.state.options.proof else None,
                    slow={check.id for check in checks if is_slow(run, check)},
                    defer=defer,
                )
    raise Outdated


async def _watch_writes(task: Task) -> Callable[[], Awaitable[tuple[str, tuple[str, ...]]]]:
    """The caller has just taken the write lock, and so a snapshot."""
    snapshots = task.tree.snapshots
    tree, ignored = task.state.tree or await task.snapshot(), await ignored_files(snapshots)

    async def writes() -> tuple[str, tuple[str, ...]]:
        nonlocal tree, ignored
        earlier, times = tree, ignored
        tree, ignored = await task.snapshot(), await ignored_files(snapshots)
        paths = [change.path for change in await snapshots.changes(earlier, tree)]
        paths += sorted({path for path, _ in ignored.items() ^ times.items()})
        return tree, tuple(sorted(paths, key=is_byproduct)[:_MOST_WRITES])

    return writes


async def verify(
    folders: Sequence[Path],
    settings: Settings,
    options: Options,
    goal: Goal,
    ids: Sequence[str] | None,
    evidence: Path | None,
    show: Callable[[Delta], None],
    before: Mapping[str, Report],
) -> tuple[CheckResult, ...]:
    """Runs the checks' commands on demand: no model, no cost, no verdict, and nothing journaled."""
    known = [*goal.checks, *([goal.suite] if goal.suite and ids else [])]  # the suite runs only by name
    if unknown := set(ids or ()) - {check.id for check in known}:
        raise InvalidInput(f"checkIds has ids that are not in the goal: {', '.join(sorted(unknown))}.")
    checks = [check for check in known if ids is None or check.id in ids]

    with temporary_shell(folders, settings, options, Secrets(settings.secrets)) as shell:
        async with check_runner(shell, settings.check_timeout_s, lists_tests=options.proof) as runner:
            runs = await run_checks(
                runner,
                [check for check in checks if check.command],
                show=show,
                evidence_folder=lambda check: evidence and evidence / check.id,
                before=before,
            )
    return tuple(by_command(check, runs[check.id].run if check.id in runs else None) for check in checks)


def is_slow(run: Run, check: Check) -> bool:
    """A check is slow if its last run was, or if it sets a timeout above the default."""
    took_s = run.state.durations.get(check.run or "", 0)
    return took_s >= run.settings.slow_check_s or (check.timeout or 0) > run.settings.check_timeout_s


def _throttled(show_delta: Callable[[Delta], None], check_id: str) -> Callable[[str], None]:
    """Streams a command's output, dropping what arrives too fast to read."""
    began, shown = time.monotonic(), 0

    def show(text: str) -> None:
        nonlocal shown
        if text and shown < _DELTA_CHARS_PER_S * (time.monotonic() - began + 1):
            shown += len(text := text[-4000:])
            show_delta(Delta("check", None, text, check_id))

    return show
