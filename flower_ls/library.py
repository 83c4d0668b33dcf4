"""The Runtime as a Python program uses it: run a workflow to its end, watch it, and answer it."""

import asyncio
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

import msgspec

from flower_ls.domain.entries import Stamped
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.questions import Question
from flower_ls.domain.state import TaskState
from flower_ls.protocol.notices import notice
from flower_ls.runtime import questions
from flower_ls.runtime.catalogue import once
from flower_ls.runtime.endings import StepAbort
from flower_ls.runtime.spec import AgentSpec
from flower_ls.runtime.supervisor import Order, Supervisor
from flower_ls.runtime.task import Delta, Task
from flower_ls.runtime.workflow import Context, MaybeAsync, StepResult, Workflow, resolved
from flower_ls.task_groups import meanwhile

Channel = Callable[[Question], MaybeAsync[str | None]]
"""Answers a question with an option's id or with free text. None skips it."""
_TRIES = 3


class Event(NamedTuple):
    """One entry of the journal, as the protocol's notification."""

    method: str
    params: dict[str, Any]


class Runtime:
    """Hosts a workspace's tasks. Use it with `async with`. Leaving it stops them, ready to be resumed.

    Settings are read from `environ`, and commands run in it. By default it is this process's.
    """

    def __init__(self, workspace: Path | str = ".", environ: Mapping[str, str] | None = None) -> None:
        self._supervisor = Supervisor(workspace, os.environ if environ is None else environ)
        self._loop: asyncio.AbstractEventLoop | None = None

    async def __aenter__(self) -> Self:
        await self._supervisor.__aenter__()
        self._loop = asyncio.get_running_loop()
        return self

    async def __aexit__(self, *failure: Any) -> bool | None:
        self._loop = None
        return await self._supervisor.__aexit__(*failure)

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
        """Runs a task to its next ending. An unfinished one of this workflow and prompt is resumed.

        Without a `channel` the task is unattended. One agent that gives no result raises StepAbort.
        """
        if self._loop is None:
            raise RuntimeError("Use the Runtime in an `async with` block.")
        given = {"timeoutS": None if channel else 0, **(options or {})}
        if isinstance(what, Workflow):
            return await self._run(what, prompt, given, channel, on_event)
        ctx = await self._run(once(what), prompt, {**given, "workflow": "once"}, channel, on_event)
        if "once" not in ctx:
            raise StepAbort(ctx.run.state.status.message or ctx.status, reason=ctx.reason or ctx.status)
        return ctx.results["once"]

    def total_cost(self) -> float:
        """In dollars, of the tasks that have run in this block, each with its earlier runs."""
        return sum(run.state.cost_usd for run in self._supervisor.runs.values())

    def interrupt(self, message: str = "") -> None:
        """Cuts in on the running tasks, which go on with `message`. Any thread may call it."""
        if self._loop:
            self._loop.call_soon_threadsafe(self._interrupt, message)

    def _interrupt(self, message: str) -> None:
        for run in [run for run in self._supervisor.runs.values() if not run.over.is_set()]:
            if message.strip():
                self._supervisor.send(run.task, message)
            run.interrupt()

    async def _run(
        self,
        workflow: Workflow,
        prompt: str,
        given: dict[str, object],
        channel: Channel | None,
        on_event: Callable[[Event], None] | None,
    ) -> Context:
        order, current = Order(given, workflow=workflow), await self._supervisor.current(or_copy=True)
        same = current and (current.state.workflow, current.state.prompt) == (workflow.name, prompt)
        if current and same and current.state.status.status != "done":
            task, seq = await self._supervisor.resume(current.id, None, order)
        else:
            task, seq = await self._supervisor.new(prompt, order)

        def tell(whose: Task, what: Stamped | Delta) -> None:
            if on_event and whose is task and isinstance(what, Stamped):
                method, params = notice(task.id, what)
                on_event(Event(method, msgspec.to_builtins(params)))

        run = self._supervisor.runs[task.id]
        for stamped in task.site.journal.after(task.id, seq, task.seq - seq):
            tell(task, stamped)
        self._supervisor.watchers.append(tell)
        try:
            async with meanwhile(partial(_answer, task, channel)):
                await run.over.wait()
        except BaseException:
            run.scope.cancel()  # nobody is left to watch it spend
            raise
        finally:
            self._supervisor.watchers.remove(tell)
        return Context(run, workflow)


async def _answer(task: Task, channel: Channel | None) -> None:
    while channel:
        await task.until(lambda state: state.open_questions)
        question = task.state.open_questions[0]
        async with meanwhile(partial(_put, task, question, channel)):
            await task.until(partial(_has_changed, question))


def _has_changed(question: Question, state: TaskState) -> bool:
    return state.questions[question.question_id] != question


async def _put(task: Task, question: Question, channel: Channel) -> None:
    """Asks again, with the reason, after an answer that the question does not take."""
    asked = question
    for tries_left in reversed(range(_TRIES)):
        reply = await resolved(channel(asked))
        if _has_changed(question, task.state):
            return
        chosen = next((each.id for each in question.options if reply in (each.id, each.label)), None)
        try:
            questions.answer(
                task,
                question.question_id,
                text=None if chosen else reply,
                option=chosen,
                skip=not (reply or "").strip(),
            )
            return
        except InvalidInput as problem:
            if not tries_left:
                raise
            asked = msgspec.structs.replace(question, text=f"{question.text}\n\n{problem}")
