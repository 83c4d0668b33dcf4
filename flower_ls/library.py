"""The Python API: runs a workflow to completion, reports its events, and answers its questions."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

import anyio
import msgspec

from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.questions import Question
from flower_ls.domain.record import Record
from flower_ls.domain.state import TaskState
from flower_ls.domain.verdict import CheckResult
from flower_ls.protocol import messages as m
from flower_ls.runtime.flow.loader import once
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.task.errors import StepAbort
from flower_ls.runtime.task.task import Task
from flower_ls.runtime.workflow.steps import Context, MaybeAsync, StepResult, Workflow, resolved
from flower_ls.service import Call, Service, Subscriptions, delivery, files, goals, queue, tasks
from flower_ls.task_groups import in_background

Channel = Callable[[Question], MaybeAsync[str | None]]
"""Answers a question with an option's id or with free text. None skips it."""
Paths = Sequence[str | Path] | None
_TRIES = 3


class Event(NamedTuple):
    """One entry of the journal, as the protocol's notification."""

    method: str
    params: dict[str, Any]


class Runtime:
    """Hosts a workspace's tasks. Use it with `async with`. On exit, tasks stop and can be resumed later.

    Settings are read from `environ`, and commands run in it. It defaults to `os.environ`.
    """

    def __init__(self, workspace: Path | str = ".", environ: Mapping[str, str] | None = None) -> None:
        self._environ = os.environ if environ is None else environ
        self._service = Service(workspace, self._environ)
        self._loop: asyncio.AbstractEventLoop | None = None

    async def __aenter__(self) -> Self:
        await self._service.__aenter__()
        self._loop = asyncio.get_running_loop()
        return self

    async def __aexit__(self, *failure: Any) -> bool | None:
        self._loop = None
        return await self._service.__aexit__(*failure)

    @overload
    async def run(
        self,
        what: Workflow,
        prompt: str,
        options: Mapping[str, object] | None = None,
        *,
        channel: Channel | None = None,
        on_event: Callable[[Event], None] | None = None,
    ) -> Context: ...

    @overload
    async def run(
        self,
        what: AgentSpec,
        prompt: str,
        options: Mapping[str, object] | None = None,
        *,
        channel: Channel | None = None,
        on_event: Callable[[Event], None] | None = None,
    ) -> StepResult: ...

    async def run(
        self,
        what: Workflow | AgentSpec,
        prompt: str,
        options: Mapping[str, object] | None = None,
        *,
        channel: Channel | None = None,
        on_event: Callable[[Event], None] | None = None,
    ) -> Context | StepResult:
        """Runs a task until it stops. Resumes an unfinished task with the same workflow and prompt.

        Without a `channel` the task is unattended. Raises StepAbort if a single agent gives no result.
        """
        given = {"timeoutS": None if channel else 0, **(options or {})}
        if isinstance(what, Workflow):
            return await self._run(what, prompt, given, channel, on_event)
        ctx = await self._run(once(what), prompt, {**given, "workflow": "once"}, channel, on_event)
        if "once" not in ctx:
            raise StepAbort(ctx.run.state.status.message or ctx.status, reason=ctx.reason or ctx.status)
        return ctx.results["once"]

    def total_cost(self) -> float:
        """Total cost in dollars of the tasks that ran in this block, including their earlier runs."""
        return tasks.total_cost(self._service)

    def interrupt(self, message: str = "") -> None:
        """Interrupts the running tasks, which then continue with `message`. Thread-safe."""
        if self._loop:
            self._loop.call_soon_threadsafe(tasks.interrupt_all, self._service, message)

    async def verify(
        self, check_ids: Sequence[str] | None = None, *, task_id: str | None = None
    ) -> tuple[CheckResult, ...]:
        """Runs the goal's commands, without a model or a verdict. `task_id` defaults to the current task."""
        params = m.validated({"taskId": task_id, "checkIds": check_ids}, m.VerifyParams)
        return (await goals.verify(self._call(), params)).checks

    async def changes(
        self, paths: Paths = None, *, patch: bool = False, task_id: str | None = None
    ) -> m.ChangesResult:
        """Returns the task's changes, as `flower/changes` does."""
        return await files.changes(
            self._call(),
            m.validated({"taskId": task_id, "paths": _names(paths), "patch": patch}, m.ChangesParams),
        )

    async def revert(
        self,
        paths: Paths = None,
        *,
        to_round: int | None = None,
        redo: bool = False,
        dry_run: bool = False,
        task_id: str | None = None,
    ) -> m.RevertResult:
        """Reverts the task's changes and keeps the user's, as `flower/revert` does."""
        params = m.validated(
            {"taskId": task_id, "paths": _names(paths), "toRound": to_round, "redo": redo, "dryRun": dry_run},
            m.RevertParams,
        )
        return await files.revert(self._call(), params)

    async def apply(self, *, update: bool = False, task_id: str | None = None) -> m.ApplyResult:
        """Merges a task's worktree into the workspace and runs its checks, as `flower/apply` does."""
        return await files.apply(
            self._call(), m.validated({"taskId": task_id, "update": update}, m.ApplyParams)
        )

    async def report(self, *, html: bool = False, task_id: str | None = None) -> m.ReportResult:
        """Returns the task's report, as `flower/report` does."""
        return await delivery.report(
            self._call(), m.validated({"taskId": task_id, "html": html}, m.ReportParams)
        )

    async def commit(
        self, *, branch: str | None = None, message: str | None = None, task_id: str | None = None
    ) -> m.CommitResult:
        """Commits the task's changes and none of the user's, as `flower/commit` does."""
        params = m.validated({"taskId": task_id, "branch": branch, "message": message}, m.CommitParams)
        return await delivery.commit(self._call(), params)

    async def enqueue(
        self,
        prompt: str = "",
        options: Mapping[str, object] | None = None,
        *,
        document: str | None = None,
        name: str | None = None,
        after: str | None = None,
    ) -> m.EnqueueResult:
        """Adds a task to the queue, or those in the text `document`, as `flower/enqueue` does."""
        params = {"prompt": prompt, "options": options, "document": document, "name": name, "after": after}
        return await queue.enqueue(self._call(), m.validated(params, m.EnqueueParams))

    async def queue(self) -> m.QueueResult:
        """Returns each queued task's outcome, findings, cost and branch, as `flower/queue` does."""
        return await queue.overview(self._call(), m.QueueParams())

    async def dequeue(self, task_id: str) -> m.DequeueResult:
        """Removes a task from the queue, as `flower/dequeue` does. Its branch stays."""
        return await queue.dequeue(self._call(), m.validated({"taskId": task_id}, m.DequeueParams))

    async def run_queue(
        self,
        options: Mapping[str, object] | None = None,
        *,
        parallel: int | None = None,
        budget_usd: float | msgspec.UnsetType | None = msgspec.UNSET,
        prepare: bool = False,
        channel: Channel | None = None,
        on_event: Callable[[Event], None] | None = None,
    ) -> m.QueueResult:
        """Runs the queue until it ends or pauses. Without a `channel` its tasks are unattended."""
        given = {"timeoutS": None if channel else 0, **(options or {})}
        params: dict[str, object] = {"options": given, "parallel": parallel, "prepare": prepare}
        params |= {} if budget_usd is msgspec.UNSET else {"budgetUsd": budget_usd}
        call = self._call(on_event)
        result = await queue.run(call, m.validated(params, m.RunQueueParams))
        try:
            with call.subscriptions.attached_to(self._service):
                call.after_reply()
                async with in_background(partial(self._answer_queue, channel)):
                    while result.status in ("preparing", "running"):
                        result = await queue.overview(call, m.QueueParams(after_revision=result.revision))
        except BaseException:
            with anyio.CancelScope(shield=True):  # the caller is gone, so the tasks must stop spending
                await self._service.queue.stop()
            raise
        return result

    async def _answer_queue(self, channel: Channel | None) -> None:
        """Asks one question at a time, headed by its task's title."""
        scheduler = self._service.queue

        def titled(title: str, question: Question) -> MaybeAsync[str | None]:
            assert channel is not None
            return channel(msgspec.structs.replace(question, text=f"{title}\n\n{question.text}"))

        while channel:
            if task := next((t for t in scheduler.tasks if t.state.active and t.state.open_questions), None):
                await self._answer_first(task, partial(titled, task.state.title))
            else:
                await scheduler.until_changed(scheduler.revision)

    def _call(self, on_event: Callable[[Event], None] | None = None) -> Call:
        if self._loop is None:
            raise RuntimeError("Use the Runtime in an `async with` block.")
        return Call(self._service, Subscriptions(_Events(on_event)), self._environ)

    async def _run(
        self,
        workflow: Workflow,
        prompt: str,
        given: dict[str, object],
        channel: Channel | None,
        on_event: Callable[[Event], None] | None,
    ) -> Context:
        call = self._call(on_event)
        run = await tasks.run_workflow(call, workflow, prompt, given)
        try:
            with call.subscriptions.attached_to(self._service):
                call.after_reply()
                async with in_background(partial(self._answer, run.task, channel)):
                    await run.over.wait()
        except BaseException:
            run.scope.cancel()  # the caller is gone, so the task must stop spending
            with anyio.CancelScope(shield=True):
                await run.over.wait()
            raise
        return Context(run, workflow)

    async def _answer(self, task: Task, channel: Channel | None) -> None:
        while channel:
            await task.until(lambda state: state.open_questions)
            await self._answer_first(task, channel)

    async def _answer_first(self, task: Task, channel: Channel) -> None:
        question = task.state.open_questions[0]
        async with in_background(partial(self._ask, task, question, channel)):
            await task.until(partial(_has_changed, question))

    async def _ask(self, task: Task, question: Question, channel: Channel) -> None:
        """Asks again after an invalid answer, or after a question for the oracle."""
        asked, tries = question, 0
        while not _has_changed(question, task.state):
            reply = await resolved(channel(asked))
            if not isinstance(reply, str | None):
                raise InvalidInput(f"A channel must return text or None, not {type(reply).__name__}.")
            if _has_changed(question, task.state):
                return
            chosen = next((each.id for each in question.options if reply in (each.id, each.label)), None)
            answer = m.AnswerParams(
                task_id=task.id,
                question_id=question.question_id,
                text=None if chosen else reply,
                option=chosen,
                skip=not (reply or "").strip(),
            )
            tries += 1
            try:
                result = await tasks.answer(self._call(), answer)
                if isinstance(result, m.OracleResult) and tries >= _TRIES:
                    raise InvalidInput(f"Question {question.question_id} got {_TRIES} replies and no answer.")
                remark = result.answer if isinstance(result, m.OracleResult) else ""
            except InvalidInput as problem:
                if tries >= _TRIES:
                    raise
                remark = str(problem)
            asked = msgspec.structs.replace(question, text=f"{question.text}\n\n{remark}")


class _Events:
    """Passes journal entries to `on_event`."""

    has_room = True

    def __init__(self, on_event: Callable[[Event], None] | None) -> None:
        self._on_event = on_event

    def notify(self, method: str, params: Record) -> None:
        if self._on_event and method != "flower/delta":
            self._on_event(Event(method, msgspec.to_builtins(params)))


def _names(paths: Paths) -> object:
    """A value that is no list of paths is left for validation to refuse."""
    if not isinstance(paths, list | tuple):
        return paths
    return [str(path) if isinstance(path, Path) else path for path in paths]


def _has_changed(question: Question, state: TaskState) -> bool:
    return state.questions[question.question_id] != question
