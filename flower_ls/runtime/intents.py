"""Acts on what a turn asked for: puts its question to the user and gives its jobs to workers."""

from collections.abc import Sequence
from functools import partial

import anyio
import msgspec

from flower_ls.domain import entries as e
from flower_ls.domain.questions import Option
from flower_ls.domain.state import Job
from flower_ls.domain.tools import FILE_WRITERS
from flower_ls.runtime.concurrency import gather
from flower_ls.runtime.endings import SessionFailed
from flower_ls.runtime.lineage import Lineage
from flower_ls.runtime.questions import ask, draft
from flower_ls.runtime.session import Session
from flower_ls.runtime.task import Task
from flower_ls.runtime.tools import Ask, Delegate
from flower_ls.runtime.wording import message
from flower_ls.workspace.index import refresh_index


async def act(lineage: Lineage, intents: Sequence[e.Intent]) -> str:
    """Each intent is acted on once, however often this is called."""
    actions = {"ask": _ask, "delegate": _delegate}
    outcomes = await gather([partial(actions[intent.tool], lineage, intent) for intent in intents])
    await anyio.to_thread.run_sync(refresh_index, lineage.run.task.site.workbench, lineage.run.task.id)
    return "\n\n".join(outcomes)


async def _ask(lineage: Lineage, intent: e.Intent) -> str:
    call = msgspec.convert(intent.input, Ask, strict=False)
    labels = [label for label in call.options if label.strip()]
    options = tuple(Option(id=f"o{number}", label=label) for number, label in enumerate(labels, start=1))
    question = draft("clarify", call.question, options, lineage.spec.name)
    question = await ask(lineage.run, intent.call_id, lambda: question)
    return message("answer", question=question, unattended=lineage.run.state.options.unattended)


async def _delegate(parent: Lineage, intent: e.Intent) -> str:
    run, task = parent.run, parent.run.task
    call = msgspec.convert(intent.input, Delegate, strict=False)
    spec = parent.spec.workers[call.worker or next(iter(parent.spec.workers))]

    def find() -> Job | None:
        return next((job for job in task.state.jobs.values() if job.started.call_id == intent.call_id), None)

    if not (job := find()) or not job.ended:
        async with run.worker_slots:
            if job is None:
                tree, job_id = await task.snapshot(), f"j{len(task.state.jobs) + 1}"
                started = e.JobStarted(
                    job_id=job_id, call_id=intent.call_id, worker=spec.name, text=call.job, tree=tree
                )
                task.record(started)
            else:
                started = job.started
            lineage = Lineage(run=run, spec=spec, key=started.job_id, step=parent.step, job_id=started.job_id)
            worker = Session(lineage, lambda: message("job", job=call.job), act)
            try:
                report: str | None = run.spill.shorten((await worker.converse()).text)
            except SessionFailed:  # the journal has the cause; the coordinator learns only the fact
                report = None
            tree = await task.snapshot()
            files = await _files_of(task, started, tree)
            task.record(e.JobEnded(job_id=started.job_id, report=report, files=files, tree=tree))
    return message("report", job=find())


async def _files_of(task: Task, job: e.JobStarted, tree: str) -> tuple[str, ...]:
    """What changed while the job ran, less what only the file tools of the jobs beside it wrote."""
    changed = [change.path for change in await task.site.snapshots.changes(job.tree, tree)]
    since = task.state.jobs[job.job_id].seq
    writes = [
        call for call in task.site.journal.of_kind(task.id, e.ToolCalled, since) if call.tool in FILE_WRITERS
    ]
    ours = {call.path for call in writes if call.job_id == job.job_id}
    theirs = {call.path for call in writes} - ours
    return tuple(path for path in changed if path not in theirs)
