"""Runs a goal's commands for a task, the slow ones last, and journals what they do."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager

from flower_ls.domain import entries as e
from flower_ls.domain.goal import Check, Goal
from flower_ls.domain.verdict import CommandRun, Evidence
from flower_ls.runtime.endings import Outdated
from flower_ls.runtime.run import Run
from flower_ls.runtime.task import Delta
from flower_ls.workspace.checks import Examiner, examining

_DELTA_CHARS_PER_S = 20_000


def goal_of(run: Run) -> Goal:
    assert run.state.goal is not None
    return run.state.goal


def examiner_for(run: Run) -> AbstractAsyncContextManager[Examiner]:
    return examining(run.shell, run.settings.check_timeout_s)


def is_slow(run: Run, check: Check) -> bool:
    """By how long its command took when it last ran, or by the longer limit that it asks for."""
    took_s = run.state.durations.get(check.run or "", 0)
    return took_s >= run.settings.slow_check_s or (check.timeout or 0) > run.settings.check_timeout_s


async def gather_evidence(
    run: Run, checks: Sequence[Check] | None = None, *, defer: bool = False
) -> Evidence:
    """Runs `checks`, or all of the goal's, and ends their services. The goal must have been approved."""
    async with examiner_for(run) as examiner:
        return await examine(run, examiner, goal_of(run).checks if checks is None else checks, defer=defer)


async def examine(run: Run, examiner: Examiner, checks: Sequence[Check], *, defer: bool) -> Evidence:
    """One after the other, since they share a tree. With `defer`, slow ones wait for the quick to pass."""
    revision = goal_of(run).revision
    with run.interruptible() as scope:
        async with run.writing():
            runs = await _run_in_order(run, examiner, checks, defer=defer)
    if scope.cancelled_caught:
        raise Outdated
    in_order = tuple(runs[check.id] for check in checks if check.id in runs)
    return Evidence(goal_revision=revision, tree=await run.task.snapshot(), runs=in_order)


async def _run_in_order(
    run: Run, examiner: Examiner, checks: Sequence[Check], *, defer: bool
) -> dict[str, CommandRun]:
    task = run.task
    slow = {check.id for check in checks if is_slow(run, check)}
    runs: dict[str, CommandRun] = {}
    for check in sorted((check for check in checks if check.is_run), key=lambda check: check.id in slow):
        command = check.run or check.serve or ""
        if defer and check.id in slow and any(ran.failure for id_, ran in runs.items() if id_ not in slow):
            why = "It is slow, so it was not run while a quick check fails."
            runs[check.id] = CommandRun(
                id=check.id, run=command, output="", duration_s=0, failure=why, deferred=True
            )
        else:
            task.record(e.CheckStarted(check_id=check.id, run=command))
            saved = task.notes.folder(task.state) / "evidence" / f"{task.seq}-{check.id}"
            with run.working(writes=True):
                runs[check.id] = await examiner.run(check, saved, progress(run.show, check.id))
        task.record(e.CheckEnded(run=runs[check.id]))
    return runs


def progress(show_delta: Callable[[Delta], None], check_id: str) -> Callable[[str], None]:
    """Shows a command's output as it comes, and drops what no person could read."""
    began, shown = time.monotonic(), 0

    def show(text: str) -> None:
        nonlocal shown
        if text and shown < _DELTA_CHARS_PER_S * (time.monotonic() - began + 1):
            shown += len(text := text[-4000:])
            show_delta(Delta("check", None, text, check_id))

    return show
