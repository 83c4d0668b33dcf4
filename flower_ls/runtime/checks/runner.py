"""Runs a goal's commands: for a verdict, for the coordinator's `run_checks`, and for `verify`."""

import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.goal import Check, Goal
from flower_ls.domain.options import Options
from flower_ls.domain.secrets import Secrets
from flower_ls.domain.verdict import CheckResult, CommandRun, Evidence, by_command
from flower_ls.runtime.task.errors import Outdated
from flower_ls.runtime.task.guards import guarded_shell
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.task import Delta
from flower_ls.workspace.processes.checks import CheckRunner, check_runner

_DELTA_CHARS_PER_S = 20_000
_DEFERRED = "It is slow, so it was not run while a quick check fails."


async def run_checks(
    runner: CheckRunner,
    checks: Sequence[Check],
    *,
    record: Callable[[e.CheckStarted | e.CheckEnded], None],
    show: Callable[[Delta], None],
    evidence_folder: Callable[[Check], Path | None],
    slow: Collection[str] = (),
    defer: bool = False,
) -> dict[str, CommandRun]:
    """Runs checks one at a time in their shared tree, `slow` last (with `defer`, only if the rest pass)."""
    runs: dict[str, CommandRun] = {}
    for check in sorted(checks, key=lambda check: check.id in slow):
        command = check.run or check.serve or ""
        if defer and check.id in slow and any(ran.failure for id_, ran in runs.items() if id_ not in slow):
            ran = CommandRun(
                id=check.id, run=command, output="", duration_s=0, failure=_DEFERRED, deferred=True
            )
        else:
            record(e.CheckStarted(check_id=check.id, run=command))
            ran = await runner.run(check, evidence_folder(check), _throttled(show, check.id))
        runs[check.id] = ran
        record(e.CheckEnded(run=ran))
    return runs


def goal_of(run: Run) -> Goal:
    assert run.state.goal is not None
    return run.state.goal


def runner_for(run: Run) -> AbstractAsyncContextManager[CheckRunner]:
    return check_runner(run.shell, run.settings.check_timeout_s)


async def gather_evidence(
    run: Run, checks: Sequence[Check] | None = None, *, defer: bool = False, runner: CheckRunner | None = None
) -> Evidence:
    """Runs and journals `checks`, or all of the approved goal's. A given `runner` keeps their services up."""
    if runner is None:
        async with runner_for(run) as own:
            return await gather_evidence(run, checks, defer=defer, runner=own)
    task, goal = run.task, goal_of(run)
    checks = [check for check in (goal.checks if checks is None else checks) if check.is_run]
    with run.interruptible() as scope:
        async with run.writing():
            with run.working(writes=True):
                runs = await run_checks(
                    runner,
                    checks,
                    record=task.record,
                    show=run.show,
                    evidence_folder=lambda check: (
                        task.notes.folder(task.state) / "evidence" / f"{task.seq}-{check.id}"
                    ),
                    slow={check.id for check in checks if _is_slow(run, check)},
                    defer=defer,
                )
    if scope.cancelled_caught:
        raise Outdated
    in_order = tuple(runs[check.id] for check in checks)
    return Evidence(goal_revision=goal.revision, tree=await task.snapshot(), runs=in_order)


async def verify(
    folders: Sequence[Path],
    settings: Settings,
    options: Options,
    goal: Goal,
    ids: Sequence[str] | None,
    evidence: Path | None,
    show: Callable[[Delta], None],
) -> tuple[CheckResult, ...]:
    """Runs the checks' commands on demand: no model, no cost, no verdict, and nothing journaled."""
    if unknown := set(ids or ()) - {check.id for check in goal.checks}:
        raise InvalidInput(f"checkIds has ids that are not in the goal: {', '.join(sorted(unknown))}.")
    checks = [check for check in goal.checks if ids is None or check.id in ids]

    def announce(entry: e.CheckStarted | e.CheckEnded) -> None:
        if isinstance(entry, e.CheckStarted):  # shows that a silent command has started
            show(Delta("check", None, "", entry.check_id))

    with tempfile.TemporaryDirectory(prefix="flower-verify-", ignore_cleanup_errors=True) as scratch:
        shell = guarded_shell(folders, Path(scratch), settings, options, Secrets(settings.secrets))
        async with check_runner(shell, settings.check_timeout_s) as runner:
            runs = await run_checks(
                runner,
                [check for check in checks if check.command],
                record=announce,
                show=show,
                evidence_folder=lambda check: evidence and evidence / check.id,
            )
    return tuple(by_command(check, runs.get(check.id)) for check in checks)


def _is_slow(run: Run, check: Check) -> bool:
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
