"""The Runtime: hosts the tasks of one workspace, for any number of clients."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import anyio

from flower_ls.config.settings import Settings, resolve
from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.fold import fold
from flower_ls.domain.options import Options
from flower_ls.domain.state import TaskState
from flower_ls.runtime import driver, oracle, revisions
from flower_ls.runtime.admission import Given, access, has_news, options_change, options_with, require_words
from flower_ls.runtime.clock import Clock
from flower_ls.runtime.concurrency import task_group
from flower_ls.runtime.flow import quick_flow, starter_flow
from flower_ls.runtime.run import Run
from flower_ls.runtime.site import Site, require_folder
from flower_ls.runtime.task import Task, Watcher
from flower_ls.runtime.workflow import Context, Workflow
from flower_ls.workspace.commands import find_program

Resolver = Callable[[], Settings]
"""Gives the settings of the client that asks, where those are not the Runtime's own."""

_FRESHEN_S = 2


class Started(NamedTuple):
    task: Task
    after_seq: int
    """The last entry that was there before."""


class Runtime:
    """Use it with `async with`. Leaving it ends every running task in a way that can be resumed.

    Nothing is written, in the workspace or elsewhere, until a task is started. `run` is the public API;
    the other methods are the server's.
    """

    def __init__(
        self, workspace: Path | str, environ: Mapping[str, str], *, clock: Clock | None = None
    ) -> None:
        self.workspace = Path(workspace).resolve()
        self.watchers: list[Watcher] = []
        """Each is called with every entry and every piece of streamed text, and must not block."""
        self.notices: list[str] = []
        """What opening the workspace found that a user must be told. Whoever tells them empties it."""
        self._environ = environ
        self._clock = clock or Clock()
        self._workflows = {flow.name: flow for flow in (starter_flow(), quick_flow())}
        self._site: Site | None = None
        self._tasks: dict[str, Task] = {}
        self._runs: dict[str, Run] = {}
        self._opening = anyio.Lock()
        self._control = anyio.Lock()
        self._exit = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self._exit.callback(self.release)
        self._group = await self._exit.enter_async_context(task_group())
        self._exit.callback(self._group.cancel_scope.cancel)
        return self

    async def __aexit__(self, *failure: Any) -> bool | None:
        return await self._exit.__aexit__(*failure)

    async def run(self, workflow: Workflow, prompt: str, options: Given | None = None) -> Context:
        """Runs a task to its next ending. An unfinished one of this workflow and prompt is resumed."""
        require_words(prompt, "prompt")
        async with self._control:
            self._workflows[workflow.name] = workflow
            task, given = await self.current(), dict(options or {})
            same = task and (task.state.workflow, task.state.prompt) == (workflow.name, prompt)
            if task and same and task.state.status.status != "done":
                await self._resume(task, None, given, None)
            else:
                task, _ = await self._create(prompt, given, None, workflow)
        run = self._runs[task.id]
        await run.over.wait()
        return Context(run, workflow)

    @property
    def busy(self) -> bool:
        """Whether a task is running or waiting."""
        return any(not run.over.is_set() for run in self._runs.values())

    async def suspend(self) -> None:
        """Ends every run, for a host that is leaving. Each task is `interrupted`, and can be resumed."""
        async with self._control:
            for run in self._runs.values():
                run.scope.cancel()
            for run in self._runs.values():
                await run.over.wait()

    def release(self) -> None:
        """Lets go of the workspace until it is next needed. No task may be running."""
        if self._site:
            self._site.close()
        self._site, self._tasks, self._runs = None, {}, {}

    async def outlines(self) -> dict[str, TaskState]:
        """Each task's title, status and cost, oldest first."""
        if (site := await self._open(create=False)) is None:
            return {}
        return {
            id_: self._tasks[id_].state if id_ in self._tasks else fold(site.journal.outline(id_))
            for id_ in site.journal.task_ids()
        }

    async def current(self) -> Task | None:
        task_ids = [id_ for id_, state in (await self.outlines()).items() if not state.archived]
        return self._load(task_ids[-1]) if task_ids else None

    async def task(self, task_id: str | None = None) -> Task:
        """The task with this id, or the current one."""
        if task_id is None and (task := await self.current()):
            return task
        if task_id is not None and (task_id in self._tasks or task_id in await self.outlines()):
            return self._load(task_id)
        missing = "There is no current task" if task_id is None else f"There is no task {task_id}"
        why = self._site.notices if self._site else []
        raise Refusal("no_task", " ".join([f"{missing} in {self.workspace}. Start one.", *why]))

    async def start(
        self, prompt: str, options: Given | None = None, *, settings: Resolver | None = None
    ) -> Started:
        """Starts a task and returns at once. Where there is a current one, `prompt` amends it."""
        require_words(prompt, "prompt")
        async with self._control:
            given = dict(options or {})
            if given.get("workflow") != "quick" and (task := await self.current()):
                return await self._resume(task, prompt, given, settings)
            return await self._create(prompt, given, settings)

    async def new(
        self,
        prompt: str,
        options: Given | None = None,
        *,
        settings: Resolver | None = None,
    ) -> Started:
        """Stops and archives the current task, starts another, and returns at once."""
        require_words(prompt, "prompt")
        async with self._control:
            return await self._create(prompt, dict(options or {}), settings)

    async def resume(
        self,
        task_id: str | None = None,
        message: str | None = None,
        options: Given | None = None,
        *,
        settings: Resolver | None = None,
    ) -> Started:
        """Goes on with a task and returns at once."""
        async with self._control:
            text = message if message and message.strip() else None
            return await self._resume(await self.task(task_id), text, dict(options or {}), settings)

    async def stop(self, task_id: str | None = None) -> None:
        """Returns once the task's processes are gone."""
        async with self._control:
            await self._stop(await self.task(task_id))

    async def freshen(self, task: Task) -> None:
        """Finds out whether the verdict of a task at rest still holds. A running one finds out itself."""
        if task.state.active or task.state.archived:
            return
        revisions.adopt_edits(task)
        if task.staleness():
            with anyio.move_on_after(_FRESHEN_S):
                await task.snapshot()

    def send(self, task: Task, text: str, *, interrupt: bool = False) -> str:
        """Stores a message for `task` and returns its id. It sets nothing going."""
        require_words(text, "text")
        message_id = revisions.add_message(task, text)
        if interrupt and task.id in self._runs:
            self._runs[task.id].interrupt()
        return message_id

    async def ask_oracle(
        self, task: Task, question: str, *, settings: Resolver | None = None
    ) -> e.OracleAnswered:
        require_words(question, "question")
        resolved = self._settings(settings)
        task.record(*access(resolved, {}, task.state))
        return await oracle.consult(task, resolved, question)

    async def _create(
        self,
        prompt: str,
        given: dict[str, object],
        settings: Resolver | None,
        workflow: Workflow | None = None,
    ) -> Started:
        options = options_with(Options(), given)
        workflow = workflow or self._workflows[options.workflow]
        require_folder(self.workspace)
        resolved = self._settings(settings)
        consent = access(resolved, given, TaskState())
        for program in ("git", "bash"):
            find_program(program, resolved.command_environ())
        site = await self._open(create=True)
        assert site is not None
        # A quick edit is never the current task: it is born in the archive.
        aside = [e.ArchiveChanged(archived=True)] if workflow.name == "quick" else []
        if not aside:
            await self._archive_current()
        task = self._load(f"{self._clock.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
        try:
            created = e.TaskCreated(prompt=prompt, workflow=workflow.name, options=given)
            self._set_going(task, resolved, created, *aside, *consent)
        except Refusal:
            del self._tasks[task.id]
            raise
        return Started(task, 0)

    async def _resume(
        self, task: Task, message: str | None, given: dict[str, object], settings: Resolver | None
    ) -> Started:
        state, started = task.state, Started(task, task.seq)
        options_with(state.options, given)
        revisions.require_size(message or "", "message")
        if state.active:
            task.record(*options_change(task, given))
            if message:
                revisions.add_message(task, message)
            return started
        self._workflow_of(task)
        revisions.adopt_edits(task)
        if state.status.status == "done" and not (message or has_news(task.state) or "goalMarkdown" in given):
            task.record(*options_change(task, given))
            return started
        resolved = self._settings(settings)
        consent = access(resolved, given, state)
        if state.archived and state.workflow != "quick":
            await self._archive_current()
            task.record(e.ArchiveChanged(archived=False))
        if state.status.reason == "clarify_only":
            given.setdefault("clarifyOnly", False)
        if message:
            revisions.add_message(task, message)
        self._set_going(task, resolved, *options_change(task, given), *consent)
        return started

    def _set_going(self, task: Task, settings: Settings, *first: e.Entry) -> None:
        task.site.database.keep_reserve()
        run = Run(task, settings)
        notices = [e.Warned(code="workspace", text=text) for text in task.site.notices]
        notices += [e.Warned(code="settings", text=text) for text in settings.warnings]
        task.record(*first, e.StatusChanged(status="running"), *notices)
        task.site.notices.clear()
        self._runs[task.id] = run
        self._group.start_soon(self._drive, run)

    async def _drive(self, run: Run) -> None:
        self._look_at_the_current(run.task)
        with self._beside_the_current(run.task):
            await driver.drive(run, self._workflow_of(run.task))

    @contextmanager
    def _beside_the_current(self, task: Task) -> Iterator[None]:
        """While a quick edit runs, an edit of the current task's notes cannot be taken for the user's."""
        if task.state.workflow == "quick":
            task.site.quick_edits.add(task.id)
        try:
            yield
        finally:
            self._look_at_the_current(task)
            task.site.quick_edits.discard(task.id)

    def _look_at_the_current(self, beside: Task) -> None:
        site = beside.site
        for task_id in site.journal.task_ids() if beside.state.workflow == "quick" else ():
            with suppress(Refusal):  # a full disk, which the quick edit reports
                if not fold(site.journal.outline(task_id)).archived:
                    revisions.adopt_edits(self._load(task_id))

    async def _stop(self, task: Task) -> None:
        if (run := self._runs.get(task.id)) and not run.over.is_set():
            run.ending = driver.STOPPED
            run.scope.cancel()
            await run.over.wait()

    async def _archive_current(self) -> None:
        if task := await self.current():
            await self._stop(task)
            revisions.adopt_edits(task)
            task.record(*revisions.withdrawals(task), e.ArchiveChanged(archived=True))

    async def _open(self, *, create: bool) -> Site | None:
        async with self._opening:
            if self._site is None and (site := await Site.open(self.workspace, self._environ, create=create)):
                self._site = site
                self.notices += site.notices
                for task_id in site.journal.task_ids():
                    if fold(site.journal.outline(task_id)).active:
                        with self._beside_the_current(task := self._load(task_id)):
                            driver.recover(task)
            return self._site

    def _load(self, task_id: str) -> Task:
        assert self._site is not None
        if task_id not in self._tasks:
            self._tasks[task_id] = Task(task_id, self._site, self._clock, self.watchers)
        return self._tasks[task_id]

    def _settings(self, resolver: Resolver | None) -> Settings:
        return resolver() if resolver else resolve(self.workspace, self._environ)

    def _workflow_of(self, task: Task) -> Workflow:
        if (name := task.state.workflow) not in self._workflows:
            raise Refusal(
                "no_task",
                f"Task {task.id} runs the workflow {name!r}. Resume it from the program that defines that.",
            )
        return self._workflows[name]
