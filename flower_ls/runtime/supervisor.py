"""The Supervisor: sets the tasks of one workspace going and stops them, for any number of clients."""

import os
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self

import anyio

from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.options import Options
from flower_ls.domain.state import TaskState
from flower_ls.runtime import admission, driver, oracle, revisions
from flower_ls.runtime.admission import access, has_news, options_change, options_with, require_words
from flower_ls.runtime.catalogue import require_stages, workflow_for
from flower_ls.runtime.clock import Clock
from flower_ls.runtime.files import applying
from flower_ls.runtime.flow.inheriting import BRIEF, Inheritance, inheritance
from flower_ls.runtime.registry import Registry, Resolver
from flower_ls.runtime.run import Run
from flower_ls.runtime.site import require_folder
from flower_ls.runtime.task import Delta, Task
from flower_ls.runtime.workflow import Workflow
from flower_ls.task_groups import task_group
from flower_ls.workspace.commands import find_program


class Started(NamedTuple):
    task: Task
    after_seq: int
    """The last entry that was there before."""


class Order(NamedTuple):
    """What a task is set going with. Without a `workflow`, the options name one."""

    given: dict[str, object]
    settings: Resolver | None = None
    workflow: Workflow | None = None


class Supervisor(Registry):
    """Use it with `async with`. Leaving it ends every running task in a way that can be resumed."""

    def __init__(
        self, workspace: Path | str, environ: Mapping[str, str], *, clock: Clock | None = None
    ) -> None:
        super().__init__(workspace, environ, clock=clock)
        self.runs: dict[str, Run] = {}
        """The latest of each task."""
        self._control = anyio.Lock()
        self._exit = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self._exit.callback(self.release)
        self._group = await self._exit.enter_async_context(task_group())
        self._exit.callback(self._group.cancel_scope.cancel)
        return self

    async def __aexit__(self, *failure: Any) -> bool | None:
        return await self._exit.__aexit__(*failure)

    @property
    def busy(self) -> bool:
        """Whether a task is running or waiting."""
        return any(not run.over.is_set() for run in self.runs.values())

    def release(self) -> None:
        super().release()
        self.runs = {}

    async def suspend(self) -> None:
        """Ends every run, for a host that is leaving. Each task is `interrupted`, and can be resumed."""
        async with self._control:
            for run in self.runs.values():
                run.scope.cancel()
            for run in self.runs.values():
                await run.over.wait()

    async def start(self, prompt: str, order: Order) -> Started:
        """Starts a task and returns at once. Where there is a current one, `prompt` amends it."""
        require_words(prompt, "prompt")
        options = options_with(Options(), order.given)
        async with self._control:
            if not (options.is_errand or options.worktree):
                if task := await self.current():
                    return await self._resume(task, prompt, order)
                if options.workflow == "default" and (left := await self.inheritance()):
                    return await self._create(left.title, order, left, prompt)
            return await self._create(prompt, order)

    async def new(self, prompt: str, order: Order) -> Started:
        """Starts a task and returns at once. One that needs the workspace's tree archives the current one."""
        require_words(prompt, "prompt")
        async with self._control:
            return await self._create(prompt, order)

    async def resume(self, task_id: str | None, message: str | None, order: Order) -> Started:
        """Goes on with a task and returns at once."""
        text = message if message and message.strip() else None
        async with self._control:
            if task_id is None and (left := await self.inheritance()):
                return await self._create(left.title, order, left, text)
            return await self._resume(await self.task(task_id), text, order)

    async def stop(self, task_id: str | None = None) -> None:
        """Returns once the task's processes are gone."""
        async with self._control:
            await self._stop(await self.task(task_id))

    async def apply(self, task: Task, *, update: bool) -> applying.Outcome:
        """An applied task becomes the current one, unless there is one already."""
        async with self._control:
            current = await self.current()
            outcome = await (applying.update if update else applying.apply)(task)
            if task.state.applied and current:
                task.record(*revisions.withdrawals(task), e.ArchiveChanged(archived=True))
            return outcome

    async def inheritance(self) -> Inheritance | None:
        """What flower has left here, until there is a task of ours."""
        if not (self.workspace / BRIEF).is_file() or await self.current(or_copy=True):
            return None
        errands = (state.options.is_errand for state in (await self.outlines()).values())
        return inheritance(self.workspace) if all(errands) else None

    def send(self, task: Task, text: str, *, interrupt: bool = False) -> str:
        """Stores a message for `task` and returns its id. It sets nothing going."""
        require_words(text, "text")
        revisions.require_pace(task)
        message_id = revisions.add_message(task, text)
        if interrupt and task.id in self.runs:
            self.runs[task.id].interrupt()
        return message_id

    async def ask_oracle(
        self, task: Task, question: str, settings: Resolver | None, show: Callable[[Delta], None]
    ) -> e.OracleAnswered:
        require_words(question, "question")
        resolved = self.settings(settings)
        task.record(*access(resolved, {}, task.state))
        return await oracle.consult(task, resolved, question, show)

    async def _create(
        self, prompt: str, order: Order, left: Inheritance | None = None, message: str | None = None
    ) -> Started:
        options_with(Options(), order.given)  # refuses a bad option before a bad setting
        revisions.require_size(message or "", "message")
        require_folder(self.workspace)
        settings = self.settings(order.settings)
        given = {**settings.defaults, **order.given}
        options = Options().updated(given)
        for program in ("git", "bash"):
            find_program(program, settings.command_environ())
        workflow = self._workflow(options, settings, order)
        consent = access(settings, given, TaskState())
        if options.fork_of:
            original = await self.task(options.fork_of)
            if options.workflow != "once" or original.state.workflow != "once":
                raise Refusal("no_task", "Only a `once` can be forked, and only into another.")
        await self._open(create=True)
        if not (options.is_errand or options.worktree):
            await self._archive_current()
        task = self._load(f"{self._clock.now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}")
        first = [
            e.TaskCreated(prompt=prompt, workflow=workflow.name, options=given),
            *([e.ArchiveChanged(archived=True)] if options.is_errand else []),
            *consent,
            *admission.agreement(self.workspace, given),
            *(left.entries if left else []),
        ]
        try:
            self._set_going(task, settings, workflow, *first)
        except Refusal:
            del self._tasks[task.id]
            raise
        if message:
            revisions.add_message(task, message)
        return Started(task, 0)

    async def _resume(self, task: Task, message: str | None, order: Order) -> Started:
        state, started, given = task.state, Started(task, task.seq), dict(order.given)
        options = admission.changed_options(task, given)
        revisions.require_size(message or "", "message")
        if state.active:
            task.record(*options_change(task, given))
            if message:
                self.send(task, message)
            return started
        if order.workflow is None and options.workflow == "default" and state.workflow != "default":
            problem = f"Task {task.id} runs the workflow {state.workflow!r}."
            raise Refusal(
                "no_task", f"{problem} Resume it from the program that defines that, or start a new task."
            )
        revisions.adopt_edits(task)
        if state.status.status == "done" and not (message or has_news(task.state) or "goalMarkdown" in given):
            task.record(*options_change(task, given))
            return started
        settings = self.settings(order.settings)
        workflow, consent = self._workflow(options, settings, order), access(settings, given, state)
        if message and state.status.status == "done" and not any(step.amendable for step in workflow.steps):
            problem = f"The workflow {workflow.name!r} has finished, and no step of it takes a message."
            raise Refusal("invalid_workflow", f"{problem} Start a new task (--new).")
        if state.archived and not options.is_errand:
            if not state.in_copy:
                await self._archive_current()
            task.record(e.ArchiveChanged(archived=False))
        if state.status.reason == "clarify_only":
            given.setdefault("clarifyOnly", False)
        if message:
            revisions.add_message(task, message)
        self._set_going(task, settings, workflow, *options_change(task, given), *consent)
        return started

    def _workflow(self, options: Options, settings: Settings, order: Order) -> Workflow:
        workflow = order.workflow or workflow_for(options, settings, self.workspace)
        require_stages(workflow, options)
        if options.isolate or options.worktree or any(step.spec.isolates for step in workflow.steps):
            admission.require_repository(self.workspace)
        return workflow

    def _set_going(self, task: Task, settings: Settings, workflow: Workflow, *first: e.Entry) -> None:
        task.site.database.keep_reserve()
        run = Run(task, settings)
        notices = [e.Warned(code="workspace", text=text) for text in task.site.notices]
        notices += [e.Warned(code="settings", text=text) for text in settings.warnings]
        task.record(*first, e.StatusChanged(status="running"), *notices)
        task.site.notices.clear()
        self.runs[task.id] = run
        self._group.start_soon(driver.drive, run, workflow)

    async def _stop(self, task: Task) -> None:
        if (run := self.runs.get(task.id)) and not run.over.is_set():
            run.ending = driver.STOPPED
            run.scope.cancel()
            await run.over.wait()

    async def _archive_current(self) -> None:
        if task := await self.current():
            await self._stop(task)
            revisions.adopt_edits(task)
            task.record(*revisions.withdrawals(task), e.ArchiveChanged(archived=True))
