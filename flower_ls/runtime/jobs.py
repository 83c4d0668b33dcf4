"""Gives the jobs of one message to workers: side by side, but in turn where their paths overlap."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import anyio
import msgspec

from flower_ls.domain import entries as e
from flower_ls.domain.plan import overlap
from flower_ls.domain.state import Job
from flower_ls.domain.tools import FILE_WRITERS
from flower_ls.runtime.endings import SessionFailed
from flower_ls.runtime.files import isolation
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.session import Act, Session
from flower_ls.runtime.spec import AgentSpec
from flower_ls.runtime.tools import Delegate
from flower_ls.runtime.wording import message


class Batch:
    def __init__(self, parent: Lineage, intents: Sequence[e.Intent], act: Act) -> None:
        self._parent, self._act, self._task = parent, act, parent.run.task
        self._calls = {
            intent.call_id: msgspec.convert(intent.input, Delegate, strict=False) for intent in intents
        }
        self._over = {call_id: anyio.Event() for call_id in self._calls}

    async def run(self, intent: e.Intent) -> str:
        """Returns the job's report, as the coordinator is told it."""
        call_id, call = intent.call_id, self._calls[intent.call_id]
        if not (job := self._job(call_id)) or not job.ended:
            for earlier in list(self._calls)[: list(self._calls).index(call_id)]:
                if overlap(self._paths(call), self._paths(self._calls[earlier])):
                    await self._over[earlier].wait()
            async with self._parent.run.worker_slots:
                await self._work(job.started if job else await self._start(call_id), call)
        self._over[call_id].set()
        job = self._job(call_id)
        assert job is not None
        assert job.ended is not None
        # All the reports of one message must fit, with room to spare, into a session that has just begun.
        share = replace(
            self._parent.run.spill, limit=max(600, self._parent.window.headroom * 3 // 2 // len(self._calls))
        )
        return message(
            "report",
            job=job,
            folder=isolation.conflicts_folder(self._task),
            report=job.ended.report and share.shorten(job.ended.report),
        )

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
        copy = await isolation.copy_for(run, job.job_id) if self._is_isolated(job, spec) else None
        text = message(
            "job",
            job=call.job,
            paths=call.paths,
            others=list(dict.fromkeys(others)),
            copy=copy and copy.folder,
            unmerged=[each for each in run.state.unmerged if each.started.job_id in job.unmerged],
            folder=isolation.conflicts_folder(self._task),
        )
        lineage = Lineage(run=run, spec=spec, key=job.key, step=parent.step, job_id=job.job_id, copy=copy)
        try:
            result = await Session(lineage, lambda: text, self._act).converse(job.attempt, text)
            report = parent.run.spill.shorten(result.text)
        except SessionFailed:  # the journal has the cause; the coordinator learns only the fact
            report = None
        merged = [await isolation.merge_back(run, job.job_id)] if copy else []
        tree = await self._task.snapshot()
        files = merged[0].files if merged else await self._files_of(job, tree)
        self._task.record(*merged, e.JobEnded(job_id=job.job_id, report=report, files=files, tree=tree))
        await isolation.clear_away(self._task)

    def _is_isolated(self, job: e.JobStarted, spec: AgentSpec) -> bool:
        """A job that has begun stays where it is, whatever the options have become."""
        state = self._task.state
        session = state.sessions.get(job.key)
        if state.jobs[job.job_id].copy or (session and session.turn_seq > state.jobs[job.job_id].seq):
            return state.jobs[job.job_id].copy is not None
        return spec.writes and (spec.isolate or state.options.isolate)

    async def _files_of(self, job: e.JobStarted, tree: str) -> tuple[str, ...]:
        """What changed while the job ran, less what only the user or the jobs beside it wrote."""
        task = self._task
        journal, since = task.site.journal, task.state.jobs[job.job_id].seq
        calls = journal.of_kind(task.id, e.ToolCalled, since)
        saved = {path for each in journal.of_kind(task.id, e.Saved, since) for path in each.files}
        writes = [call for call in calls if call.tool in FILE_WRITERS]
        theirs = {*saved, *(call.path for call in writes)} - {
            call.path for call in writes if call.job_id == job.job_id
        }
        return tuple(
            change.path
            for change in await task.tree.snapshots.changes(job.tree, tree)
            if change.path not in theirs
        )
