"""Adds to the queue, runs it, and gives the overview of its tasks."""

from typing import Literal

from msgspec import UNSET

from flower_ls.domain import task_file
from flower_ls.domain.errors import InvalidInput
from flower_ls.protocol import messages as m
from flower_ls.runtime.scheduling import queue_membership
from flower_ls.runtime.scheduling.queue import Queue
from flower_ls.runtime.task.task import Task
from flower_ls.runtime.task.user_edits import require_size
from flower_ls.service.call import Call, operation
from flower_ls.service.tasks import summary_of


@operation("flower/enqueue")
async def enqueue(call: Call, params: m.EnqueueParams) -> m.EnqueueResult:
    call.require_user()
    if params.document is not None:
        require_size(params.document, "file")
        try:
            read = task_file.read(params.document, params.prompt.strip(), params.read_as)
        except InvalidInput as problem:
            raise InvalidInput(f"The `document` cannot be queued. {problem}") from None
    elif params.read_as:
        raise InvalidInput("`readAs` needs a `document`.")
    else:
        read = task_file.TaskFile([task_file.Described(params.prompt)])
    request = call.start_request(params.options)
    added = await queue_membership.add(call.service.queue, read.tasks, request, params.name, params.after)
    call.after_reply = lambda: _follow(call, dict.fromkeys(added.tasks, 0))
    return m.EnqueueResult(
        task_id=added.tasks[0].id,
        tasks=tuple(map(_queued, added.tasks)),
        warnings=tuple(filter(None, [read.note, *added.warnings])),
    )


@operation("flower/queue")
async def overview(call: Call, params: m.QueueParams) -> m.QueueResult:
    if params.after_revision is not None:
        with call.cancellable("Waiting for the queue"):
            await call.service.queue.until_changed(params.after_revision)
    await call.supervisor.open(create=False)
    return _overview(call.service.queue)


@operation("flower/dequeue")
async def dequeue(call: Call, params: m.DequeueParams) -> m.DequeueResult:
    call.require_user()
    task, warnings = await queue_membership.remove(call.service.queue, params.task_id, call.settings())
    return m.DequeueResult(task_id=task.id, title=task.state.title, warnings=tuple(warnings))


@operation("flower/runQueue")
async def run(call: Call, params: m.RunQueueParams) -> m.QueueResult:
    call.require_user()
    queue = call.service.queue
    limits: dict[str, object] = {"parallel": params.parallel} if params.parallel else {}
    if params.budget_usd is not UNSET:
        limits["budget_usd"] = params.budget_usd
    await queue.start(call.start_request(params.options), limits, only_prepares=params.prepare)
    seqs = {task: task.seq for task in queue.tasks}
    call.after_reply = lambda: _follow(call, seqs)
    return _overview(queue)


@operation("flower/stopQueue")
async def stop(call: Call, _params: m.Empty) -> m.QueueResult:
    await call.service.queue.stop()
    return await overview(call, m.QueueParams())


def _follow(call: Call, after_seqs: dict[Task, int]) -> None:
    for task, seq in after_seqs.items():
        call.subscriptions.follow(task, seq)


def _overview(queue: Queue) -> m.QueueResult:
    state = queue.state
    pause = None if queue.is_running or queue.is_finished else state.pause
    running: Literal["preparing", "running"] = "preparing" if queue.is_preparing else "running"
    return m.QueueResult(
        status=running if queue.is_running else "paused" if pause else "idle",
        reason=pause.reason if pause else None,
        message=pause.message if pause else None,
        tasks=tuple(map(_queued, queue.tasks)),
        cost_usd=queue.spent_usd,
        budget_usd=state.budget_usd,
        parallel=state.parallel,
        revision=queue.revision,
    )


def _queued(task: Task) -> m.QueuedTask:
    state = task.state
    has_ended = not state.active and state.status.status != "queued"
    return m.QueuedTask(
        **summary_of(task.id, state),
        estimated=state.estimated,
        message=state.status.message,
        commit=state.committed.commit if state.committed else None,
        report=str(task.notes.folder(state) / "summary.md") if has_ended else None,
        findings=state.verdict.findings if state.verdict else (),
        questions=state.open_questions,
        warnings=state.committed.warnings if state.committed else (),
        strict=state.options.strict,
    )
