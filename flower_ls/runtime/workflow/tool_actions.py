"""Runs an agent to its result, and acts on its calls of our tools: questions, jobs, appeals and checks."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio
import msgspec

from flower_ls.domain import entries as e
from flower_ls.domain.goal import Check, Command
from flower_ls.domain.plan import overlap
from flower_ls.domain.questions import Option
from flower_ls.domain.state import Job
from flower_ls.domain.tools import FILE_WRITERS
from flower_ls.prompts import message
from flower_ls.runtime.changes import undo, worktrees
from flower_ls.runtime.checks.proof import gather_evidence
from flower_ls.runtime.checks.runner import runner_for
from flower_ls.runtime.checks.tampering import pointers
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.session import Result, Session
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.sessions.tool_inputs import AppealCheck, Ask, Delegate, RunChecks, TryCommand
from flower_ls.runtime.task.errors import Outdated, SessionFailed
from flower_ls.runtime.task.questions import ask, draft
from flower_ls.runtime.workflow import appeals
from flower_ls.task_groups import gather
from flower_ls.workspace.processes.checks import check_runner
from flower_ls.workspace.throwaway import throwaway_copy
from flower_ls.workspace.workbench import refresh_index

_TRY_S = 120


async def _always_ready() -> bool:
    return False


async def run_agent(
    lineage: Lineage,
    assignment: Callable[[], str],
    attempt: int = 1,
    told: str | None = None,
    ready: Callable[[], Awaitable[bool]] = _always_ready,
) -> Result:
    """`assignment` goes into the first message. `told` starts a later `attempt`.

    `ready` returns when the goal is up to date, and says whether it had to wait.
    """
    session, outcome = Session(lineage, assignment), None
    while True:
        await ready()
        step, outcome = await session.advance(attempt, told, outcome), None
        if not isinstance(step, Result):
            async with _without_slot(lineage):
                outcome = await _act(lineage, step, ready)
        elif not await ready():
            return step


@asynccontextmanager
async def _without_slot(lineage: Lineage) -> AsyncIterator[None]:
    """A waiting worker releases its slot; otherwise its own workers could never get one."""
    if lineage.job_id:
        lineage.run.worker_slots.release()
    yield
    if lineage.job_id:
        await lineage.run.worker_slots.acquire()


async def _act(lineage: Lineage, intents: Sequence[e.Intent], ready: Callable[[], Awaitable[bool]]) -> str:
    """Handles each intent once, even if called again. Checks run last, so they see the jobs' work."""
    task = lineage.task
    batch = Batch(lineage, [intent for intent in intents if intent.tool == "delegate"])
    concurrent: dict[str, Callable[[e.Intent], Awaitable[str]]] = {
        "ask": partial(_ask, lineage),
        "delegate": batch.run,
    }
    outcomes = await gather(
        [partial(concurrent[intent.tool], intent) for intent in intents if intent.tool in concurrent]
    )
    await ready()
    for tool, action in {
        "try_command": _try_command,
        "appeal_check": _appeal,
        "run_checks": _run_checks,
    }.items():
        outcomes += [await action(lineage, intent) for intent in intents if intent.tool == tool]
    await anyio.to_thread.run_sync(refresh_index, task.workbench, task.id)
    return "\n\n".join(outcomes)


async def _ask(lineage: Lineage, intent: e.Intent) -> str:
    call = msgspec.convert(intent.input, Ask, strict=False)
    labels = [label for label in call.options if label.strip()]
    options = tuple(Option(id=f"o{number}", label=label) for number, label in enumerate(labels, start=1))
    question = draft("clarify", call.question, options, lineage.spec.name)
    question = await ask(lineage.run, intent.call_id, lambda: question)
    return message("answer", question=question, unattended=lineage.options.unattended)


async def _try_command(lineage: Lineage, intent: e.Intent) -> str:
    """Nothing is approved yet, so the command must leave no trace: it gets a /tmp of its own too."""
    run, command = lineage.run, msgspec.convert(intent.input, TryCommand, strict=False).command
    if (sandbox := run.shell.sandbox) is None or run.state.options.permissions != "auto":
        return "The command was not run, because the user has changed the task's permissions."
    tree = await run.task.snapshot()
    with run.interruptible():
        async with throwaway_copy(run.shell, run.task.tree.snapshots, tree, ()) as copy:
            private = copy.workspace.parent.parent / "private"
            shell = copy.confined(
                has_network=False,
                writable=(),
                readable=(*sandbox.readable, *sandbox.writable),
                private=private,
            )
            async with check_runner(shell, _TRY_S, lists_tests=False) as runner:
                ran = (await runner.run(Check(id="try", text=command, line=0, run=command))).run
        return message("tried_command", ran=ran, output=run.spill.shorten(ran.output))
    return "The command was interrupted."


async def _appeal(lineage: Lineage, intent: e.Intent) -> str:
    call = msgspec.convert(intent.input, AppealCheck, strict=False)
    proposed = Command(run=call.run, expect=call.expect or None)
    appeal = await appeals.decide(
        lineage.run, intent.call_id, lineage.spec.name, lineage.step, call.id, call.reason, proposed
    )
    return message("appealed", appeal=appeal)


async def _run_checks(lineage: Lineage, intent: e.Intent) -> str:
    ids = msgspec.convert(intent.input, RunChecks, strict=False).ids
    goal = lineage.task.state.approved_goal  # it may have changed since the call
    checks = [check for check in (goal.checks if goal else ()) if not ids or check.id in ids]
    if not any(check.is_run for check in checks):
        return message("tried", evidence=None)
    try:
        async with runner_for(lineage.run) as runner:
            evidence = await gather_evidence(lineage.run, runner, checks, defer=not ids)
    except Outdated:
        return message("checks_interrupted")
    return message("tried", evidence=evidence)


class Batch:
    """`single_job` has the instructions for a job that the runtime gives out in place of `parent`."""

    def __init__(self, parent: Lineage, intents: Sequence[e.Intent], single_job: str = "") -> None:
        self._parent, self._task, self._single_job = parent, parent.task, single_job
        self._calls = {
            intent.call_id: msgspec.convert(intent.input, Delegate, strict=False) for intent in intents
        }
        self._over = {call_id: anyio.Event() for call_id in self._calls}

    async def run(self, intent: e.Intent) -> str:
        """Returns the job's report, formatted for the coordinator."""
        call_id, call = intent.call_id, self._calls[intent.call_id]
        if not (job := self._job(call_id)) or not job.ended:
            for earlier in list(self._calls)[: list(self._calls).index(call_id)]:
                if overlap(self._paths(call), self._paths(self._calls[earlier])):
                    await self._over[earlier].wait()
            await (slots := self._parent.run.worker_slots).acquire()
            try:
                await self._work(job.started if job else await self._start(call_id), call)
            finally:
                with suppress(RuntimeError):  # the job ended while its slot was released
                    slots.release()
        self._over[call_id].set()
        job = self._job(call_id)
        assert job is not None
        assert job.ended is not None
        # All reports for one message must fit, with room to spare, into a newly started session.
        share = replace(
            self._parent.run.spill, limit=max(600, self._parent.window.headroom * 3 // 2 // len(self._calls))
        )
        return message(
            "report",
            job=job,
            **await self._about_files(job.started, job.ended),
            folder=worktrees.conflicts_folder(self._task),
            report=job.ended.report and share.shorten(job.ended.report),
        )

    async def _about_files(self, started: e.JobStarted, ended: e.JobEnded) -> dict[str, object]:
        """The lines that a job added and removed in each file, and what it did to tests."""
        snapshots, goal = self._task.tree.snapshots, self._task.state.goal
        if not ended.files:
            return {"lines": {}, "pointers": []}
        stats = await snapshots.diff(started.tree, ended.tree, "--numstat", "--no-renames", "-z")
        rows = (row.split("\t", 2) for row in stats.split("\0") if row)
        changes = [
            each for each in await snapshots.changes(started.tree, ended.tree) if each.path in ended.files
        ]
        return {
            "lines": {path: f" (+{added} -{removed})" for added, removed, path in rows if added != "-"},
            "pointers": await pointers(snapshots, started.tree, ended.tree, changes, goal, of_tests=True)
            if goal
            else [],
        }

    def _job(self, call_id: str) -> Job | None:
        return next((job for job in self._task.state.jobs.values() if job.started.call_id == call_id), None)

    def _paths(self, call: Delegate) -> list[str]:
        workspace = self._task.tree.folder
        return [
            str(Path(path).relative_to(workspace)) if Path(path).is_relative_to(workspace) else path
            for path in call.paths
        ]

    async def _start(self, call_id: str) -> e.JobStarted:
        tree, call = await self._task.snapshot(), self._calls[call_id]
        jobs = self._task.state.jobs
        job_id, earlier = f"j{len(jobs) + 1}", jobs[call.continues].started if call.continues else None
        kind = earlier.worker_kind if earlier else call.worker or next(iter(self._parent.spec.workers))
        kind = kind if kind in self._parent.spec.workers else next(iter(self._parent.spec.workers))
        key = earlier.key if earlier else job_id
        started = e.JobStarted(
            job_id=job_id,
            call_id=call_id,
            key=key,
            attempt=1 + sum(job.started.key == key for job in jobs.values()),
            worker_kind=kind,
            worker=self._parent.spec.workers[kind].name,
            text=call.job,
            tree=tree,
            unmerged=tuple(
                job.started.job_id
                for job in self._task.state.unmerged
                if job.started.call_id not in self._calls
            ),
            in_place_of=self._parent.key if self._single_job else None,
            round=self._task.state.step_state(self._parent.step).attempt,
        )
        self._task.record(started)
        return started

    async def _work(self, job: e.JobStarted, call: Delegate) -> None:
        parent = self._parent
        others = [
            path for call_id, other in self._calls.items() if call_id != job.call_id for path in other.paths
        ]
        run, workers = parent.run, parent.spec.workers
        spec = workers.get(job.worker_kind) or next(iter(workers.values()))  # flower.toml may have changed
        copy = await worktrees.copy_for(run, job.job_id) if self._is_isolated(job, spec) else None
        text = message(
            "job",
            job=call.job,
            single_job=self._single_job,
            paths=call.paths,
            others=list(dict.fromkeys(others)),
            copy=copy and copy.folder,
            unmerged=[each for each in run.state.unmerged if each.started.job_id in job.unmerged],
            folder=worktrees.conflicts_folder(self._task),
        )
        lineage = Lineage(run=run, spec=spec, key=job.key, step=parent.step, job_id=job.job_id, copy=copy)
        try:
            result = await run_agent(lineage, lambda: text, job.attempt, text)
            report = parent.run.spill.shorten(result.text)
        except SessionFailed:  # the journal has the cause; the coordinator sees only the failure
            report = None
        merged = [await worktrees.merge_back(run, job.job_id)] if copy else []
        tree = await (self._task.snapshot() if copy else self._task.after_writes())
        files = merged[0].files if merged else await self._files_of(job, tree)
        self._task.record(*merged, e.JobEnded(job_id=job.job_id, report=report, files=files, tree=tree))
        await worktrees.remove_finished(self._task)

    def _is_isolated(self, job: e.JobStarted, spec: AgentSpec) -> bool:
        """A started job stays in its tree, even if the options have changed."""
        state = self._task.state
        session = state.sessions.get(job.key)
        if state.jobs[job.job_id].copy or (session and session.turn_seq > state.jobs[job.job_id].seq):
            return state.jobs[job.job_id].copy is not None
        return spec.writes and (spec.isolate or state.options.isolate)

    async def _files_of(self, job: e.JobStarted, tree: str) -> tuple[str, ...]:
        """The files changed during the job, except those written only by the user or by parallel jobs."""
        task = self._task
        since = task.state.jobs[job.job_id].seq
        calls = task.entries(e.ToolCalled, since)
        touched = await undo.touched(task, since)
        writes = [call for call in calls if call.tool in FILE_WRITERS]
        theirs = {call.path for call in writes} - {call.path for call in writes if call.job_id == job.job_id}
        return tuple(
            change.path
            for change in await task.tree.snapshots.changes(job.tree, tree)
            if change.path in touched and change.path not in theirs
        )
