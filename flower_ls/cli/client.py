"""Makes the command line's flower/* requests, and delivers one task's notifications in order."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar, get_args

import msgspec

from flower_ls.cli.connection import Connection, Notification, Refused, Unsupported
from flower_ls.cli.exits import Failure
from flower_ls.domain.questions import ORACLE_MARKS, Question
from flower_ls.domain.record import Json, Record
from flower_ls.protocol import messages as m
from flower_ls.protocol import notifications as n
from flower_ls.protocol.messages import StateResult
from flower_ls.protocol.methods import NOTIFICATIONS
from flower_ls.protocol.notifications import EventKind, StatusNotice

R = TypeVar("R", bound=Record)
Attachments = tuple[m.Attachment, ...]


def decode(value: object, kind: type[R]) -> R:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise Failure(
            f"The server sent a {kind.__name__} that this flower-ls cannot read ({error}). "
            "Use the same version for the editor and the command line."
        ) from None


def is_for_oracle(text: str | None) -> bool:
    return (text or "").startswith(ORACLE_MARKS)


def without_mark(question: str) -> str:
    return question.strip().lstrip("?？").strip()


def is_live(task: m.TaskSummary | n.StatusNotice) -> bool:
    return task.status in ("running", "waiting")


class Client:
    """One method for each request."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    async def describe(self) -> m.DescribeResult:
        return await self._call("flower/describe", m.Empty(), m.DescribeResult)

    async def prepare(self) -> None:
        """Returns at once. The server loads the SDK while the user types."""
        await self.connection.post("flower/prepare")

    async def current(self, named: str | None = None, *, measure: bool = False) -> m.StateResult | None:
        """The task with the id `named`, or the workspace's current task if no id is given."""
        try:
            return await self._call(
                "flower/state", m.StateParams(task_id=named, measure=measure), m.StateResult, slow=measure
            )
        except Refused as refusal:
            if refusal.code != "no_task":
                raise
        if named is None:
            return None
        raise Failure(f"There is no task {named} in this workspace. `flower-ls status --all` lists the ids.")

    async def listing(self) -> m.TasksResult:
        return await self._call("flower/tasks", m.Empty(), m.TasksResult)

    async def prompt(self, task_id: str) -> str | None:
        """The task's original prompt, from its first journal entry."""
        params = m.HistoryParams(task_id=task_id, before_seq=2, limit=1)
        [first] = await self.history(params)
        return decode(first.params, n.EventNotice).text

    async def tasks(self) -> tuple[m.TaskSummary, ...]:
        return (await self.listing()).tasks

    async def state(self, task_id: str) -> m.StateResult:
        return await self._call("flower/state", m.TaskParams(task_id=task_id), m.StateResult)

    async def cost(self, task_id: str) -> m.CostResult:
        return await self._call("flower/getCost", m.TaskParams(task_id=task_id), m.CostResult)

    async def changes(self, params: m.ChangesParams) -> m.ChangesResult:
        return await self._call("flower/changes", params, m.ChangesResult, slow=True)

    async def file(self, task_id: str, path: str, snapshot: str) -> bytes | None:
        params = m.FileParams(task_id=task_id, path=path, snapshot=snapshot)
        return (await self._call("flower/file", params, m.FileResult, slow=True)).content

    async def goal(self, task_id: str) -> m.GoalResult:
        return await self._call("flower/getGoal", m.TaskParams(task_id=task_id), m.GoalResult)

    async def history(self, params: m.HistoryParams) -> tuple[m.PastEntry, ...]:
        return (await self._call("flower/history", params, m.HistoryResult)).entries

    async def report(self, task_id: str, *, html: bool = False) -> m.ReportResult:
        params = m.ReportParams(task_id=task_id, html=html)
        return await self._call("flower/report", params, m.ReportResult, slow=True)

    async def commit(self, params: m.CommitParams) -> m.CommitResult:
        return await self._call("flower/commit", params, m.CommitResult, slow=True)

    async def pull_request(self, params: m.PullRequestParams) -> m.PullRequestResult:
        return await self._call("flower/pullRequest", params, m.PullRequestResult, slow=True)

    async def revert(self, params: m.RevertParams) -> m.RevertResult:
        return await self._call("flower/revert", params, m.RevertResult, slow=True)

    async def apply(self, params: m.ApplyParams) -> m.ApplyResult:
        return await self._call("flower/apply", params, m.ApplyResult, slow=True)

    async def verify(self, params: m.VerifyParams) -> m.VerifyResult:
        return await self._call("flower/verify", params, m.VerifyResult, slow=True)

    async def enqueue(self, params: m.EnqueueParams) -> m.EnqueueResult:
        return await self._call("flower/enqueue", params, m.EnqueueResult, slow=True)

    async def queue(self, after_revision: int | None = None) -> m.QueueResult:
        params = m.QueueParams(after_revision=after_revision)
        return await self._call("flower/queue", params, m.QueueResult, slow=after_revision is not None)

    async def dequeue(self, named: str) -> m.DequeueResult:
        return await self._call("flower/dequeue", m.DequeueParams(task_id=named), m.DequeueResult, slow=True)

    async def run_queue(self, params: m.RunQueueParams) -> m.QueueResult:
        return await self._call("flower/runQueue", params, m.QueueResult)

    async def top_of_report(self, task_id: str) -> str:
        """The outcome and what needs the user. It is empty from a daemon that has no reports."""
        with suppress(Unsupported):
            return (await self.report(task_id)).top
        return ""

    async def stop_queue(self) -> m.QueueResult:
        return await self._call("flower/stopQueue", m.Empty(), m.QueueResult)

    async def start(self, prompt: str, options: Json, *, new: bool, attachments: Attachments = ()) -> str:
        params = m.StartParams(prompt=prompt, options=options, attachments=attachments)
        return (await self._call("flower/new" if new else "flower/start", params, m.TaskRef)).task_id

    async def resume(
        self, task_id: str | None, message: str | None, options: Json, *, attachments: Attachments = ()
    ) -> str:
        params = m.ResumeParams(task_id=task_id, message=message, options=options, attachments=attachments)
        return (await self._call("flower/resume", params, m.TaskRef)).task_id

    async def subscribe(self, task_id: str, after_seq: int) -> None:
        await self._call(
            "flower/subscribe", m.SubscribeParams(task_id=task_id, after_seq=after_seq), m.Newest
        )

    async def stop(self, task_id: str) -> None:
        await self._call("flower/stop", m.TaskParams(task_id=task_id), m.Empty)

    async def answer(self, params: m.AnswerParams) -> None:
        await self._call("flower/answer", params, m.Empty)

    async def send(
        self, task_id: str, text: str, *, interrupt: bool, attachments: Attachments = ()
    ) -> m.MessageRef:
        params = m.SendParams(task_id=task_id, text=text, interrupt=interrupt, attachments=attachments)
        return await self._call("flower/send", params, m.MessageRef)

    async def oracle(self, task_id: str, question: str) -> m.OracleResult:
        params = m.OracleParams(task_id=task_id, question=question)
        return await self._call("flower/oracle", params, m.OracleResult, slow=True)

    @contextmanager
    def streaming(self, role: str, show: Callable[[n.DeltaNotice], None]) -> Iterator[None]:
        """Passes the text that `role` streams to `show` while the block runs."""

        def tap(notification: Notification) -> None:
            if notification.method == "flower/delta" and notification.params.get("role") == role:
                show(decode(notification.params, n.DeltaNotice))

        self.connection.taps.append(tap)
        try:
            yield
        finally:
            self.connection.taps.remove(tap)

    async def _call(self, method: str, params: Record, result: type[R], *, slow: bool = False) -> R:
        if self.connection.server_version == "0.1.0" and _needs_newer_than_first_release(method, params):
            raise Failure(
                "Version 0.1.0 still runs a task here, and cannot do this. "
                "Wait for that task to end, or run `flower-ls stop`, and try again."
            )
        return decode(await self.connection.request(method, params, slow=slow), result)


def _needs_newer_than_first_release(method: str, params: Record) -> bool:
    """0.1.0 would ignore these params, and would run a new task without proof or the sandbox."""
    later = {"attachments", "between", "followUp", "round", "uncommitted"}
    return method in ("flower/start", "flower/new") or not later.isdisjoint(msgspec.to_builtins(params))


class Feed:
    """Passes every notification to `show`, raw and (where this version knows it) decoded."""

    def __init__(
        self,
        client: Client,
        task_id: str,
        after_seq: int,
        show: Callable[[Notification, Record | None], None],
    ) -> None:
        self.task_id = task_id
        self._client = client
        self._seq = after_seq
        self._show = show

    async def subscribe(self) -> None:
        """Subscribes to every entry not yet shown. Call it after a resume, which subscribes to fewer."""
        await self._client.subscribe(self.task_id, self._seq)

    async def present(self) -> StateResult:
        """The task's current state, after every entry up to that state has been shown."""
        state = await self._client.state(self.task_id)
        await self._catch_up(state.seq)
        return state

    async def until_idle(self, note: Callable[[Question], None] = lambda _: None) -> StateResult:
        """Shows notifications until the task ends. Calls `note` with each question."""
        while True:
            notice = await self._next()
            if isinstance(notice, Question):
                note(notice)
            elif isinstance(notice, StatusNotice) and not is_live(notice):
                state = await self._client.state(self.task_id)
                if not is_live(state):  # otherwise another client has already resumed it
                    await self._catch_up(state.seq)
                    return state

    async def _next(self) -> Record | None:
        while True:
            notification = await self._client.connection.notification()
            seq = notification.params.get("seq")
            # Two subscriptions overlap briefly; the later one repeats the entries skipped here.
            if notification.params.get("taskId") == self.task_id and seq in (None, self._seq + 1):
                break
        self._seq = seq or self._seq
        notice = decoded(notification)
        self._show(notification, notice)
        return notice

    async def _catch_up(self, seq: int) -> None:
        while self._seq < seq:
            await self._next()


def decoded(notification: Notification) -> Record | None:
    method, params = notification
    if method not in NOTIFICATIONS or (
        method == "flower/event" and params["kind"] not in get_args(EventKind)
    ):
        return None
    return decode(params, NOTIFICATIONS[method])
