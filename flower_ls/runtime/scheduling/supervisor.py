"""The Supervisor: opens a workspace, finds its tasks, and starts and stops them for any number of clients."""

import os
from collections.abc import Callable, Coroutine, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import anyio

from flower_ls.config.settings import Settings, resolve
from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.fold import fold
from flower_ls.domain.options import Options
from flower_ls.domain.secrets import Secrets
from flower_ls.domain.state import TaskState
from flower_ls.runtime.changes import apply, writes
from flower_ls.runtime.changes.editor_buffers import Buffers
from flower_ls.runtime.flow import oracle
from flower_ls.runtime.flow.legacy_import import BRIEF, LegacyNotes, legacy_notes
from flower_ls.runtime.flow.loader import require_stages, workflow_for
from flower_ls.runtime.task import user_edits, validation
from flower_ls.runtime.task.diagnostics import Diagnostics, Error
from flower_ls.runtime.task.guards import require_sandbox
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.store import Store, require_folder
from flower_ls.runtime.task.task import Clock, Delta, Task, Watcher
from flower_ls.runtime.task.unsaved import Unsaved
from flower_ls.runtime.task.validation import access, options_change, options_with, require_words
from flower_ls.runtime.workflow import driver
from flower_ls.runtime.workflow.steps import Workflow, is_amendable
from flower_ls.task_groups import task_group
from flower_ls.workspace.processes import find_program

Resolver = Callable[[], Settings]
"""Returns the requesting client's settings, which may differ from the host's."""

_FRESHEN_S = 2


class Started(NamedTuple):
    task: Task
    after_seq: int
    """The last journal entry before this start."""


class StartRequest(NamedTuple):
    """The inputs for starting a task. Without a `workflow`, the options select one."""

    given: dict[str, object]
    settings: Resolver | None = None
    workflow: Workflow | None = None
    defaults: Mapping[str, object] = MappingProxyType({})
    """Options that apply only if a task is created."""


class Supervisor:
    """Use it with `async with`. On exit, every running task is interrupted and can be resumed later.

    Nothing is written, in the workspace or elsewhere, until a task is started.
    """

    def __init__(
        self, workspace: Path | str, environ: Mapping[str, str], *, clock: Clock | None = None
    ) -> None:
        self.workspace = Path(workspace).resolve()
        self._watchers: list[Watcher] = []
        self.notices: list[str] = []
        """Notices for the user from opening the workspace. The caller that shows them clears the list."""
        self.secrets = Secrets()
        self._unsaved = Unsaved()
        self.buffers = Buffers(self._unsaved, lambda: self._tasks.values())
        self.diagnostics = Diagnostics()
        self._environ = environ
        self._clock = clock or Clock()
        self._store: Store | None = None
        self._tasks: dict[str, Task] = {}
        self._opening = anyio.Lock()
        self.runs: dict[str, Run] = {}
        """The latest run of each task."""
        self.on_launch: Callable[[Run], None] = lambda _: None
        """Called with each run before it begins."""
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

    @property
    def store(self) -> Store | None:
        """None until the workspace is open."""
        return self._store

    @property
    def loaded(self) -> Iterable[Task]:
        """The tasks in memory. Once the workspace is open, they include every queued task."""
        return self._tasks.values()

    def start_soon(self, action: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._group.start_soon(action)

    @contextmanager
    def watching(self, watcher: Watcher) -> Iterator[None]:
        """Calls `watcher`, which must not block, with every entry and every piece of streamed text."""
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def release(self) -> None:
        """Closes the workspace until it is next needed. No task may be running."""
        if self._store:
            self._store.close()
        self._store, self._tasks, self.runs = None, {}, {}

    def report_errors(self, editor: Hashable, path: Path, errors: Sequence[Error]) -> None:
        if (path := (self.workspace / path).resolve()).is_relative_to(self.workspace):
            self.diagnostics.report(editor, path, errors, self._clock.now().timestamp())

    def settings(self, resolver: Resolver | None = None) -> Settings:
        settings = resolver() if resolver else resolve(self.workspace, self._environ)
        self.secrets.learn(settings.secrets)
        return settings

    async def outlines(self) -> dict[str, TaskState]:
        """Each task's title, status and cost, oldest first."""
        if (store := await self.open(create=False)) is None:
            return {}
        return {
            id_: self._tasks[id_].state if id_ in self._tasks else fold(store.journal.outline(id_))
            for id_ in store.journal.task_ids()
        }

    async def current(self, *, or_copy: bool = False) -> Task | None:
        """The task in the workspace's own tree. If there is none, `or_copy` gives the newest in a copy."""
        await self.open(create=False)
        live = [task for task in self._tasks.values() if not task.state.archived]
        live = [task for task in live if not (task.state.queued and task.state.in_copy)]
        candidates = [task for task in live if not task.state.in_copy] or (live if or_copy else [])
        return candidates[-1] if candidates else None

    async def task(self, task_id: str | None = None) -> Task:
        """The task with this id, or the current one."""
        if task_id is None and (task := await self.current(or_copy=True)):
            return task
        if task_id is not None and (task_id in self._tasks or task_id in await self.outlines()):
            return self._load(task_id)
        missing = "There is no current task" if task_id is None else f"There is no task {task_id}"
        advice = "Start one." if task_id is None else "Check its id."
        why = self._store.notices if self._store else []
        raise Refusal("no_task", " ".join([f"{missing} in {self.workspace}. {advice}", *why]))

    async def check_staleness(self, task: Task) -> None:
        """Checks whether an idle task's verdict is stale. A running task checks this itself."""
        if task.state.active or task.state.archived:
            return
        user_edits.adopt_edits(task)
        if task.staleness() and task.tree.folder.is_dir():
            with anyio.move_on_after(_FRESHEN_S):
                await task.snapshot()

    async def suspend(self) -> None:
        """Ends every run before the host exits. Each task becomes `interrupted` and can be resumed."""
        async with self._control:
            for run in self.runs.values():
                run.scope.cancel()
            for run in self.runs.values():
                await run.over.wait()

    async def start(self, prompt: str, request: StartRequest) -> Started:
        """Starts a task without waiting for it. If there is a current task, `prompt` amends it instead."""
        require_words(prompt, "prompt")
        options = options_with(Options(), request.given)
        async with self._control:
            if not (options.runs_beside or options.worktree):
                if task := await self.current():
                    return await self._resume(task, prompt, request)
                if options.workflow == "default" and (left := await self.legacy_notes()):
                    return await self._create(left.title, request, left, prompt)
            return await self._create(prompt, request)

    async def new(self, prompt: str, request: StartRequest) -> Started:
        """Starts a task without waiting. If it needs the workspace's tree, archives the current task."""
        require_words(prompt, "prompt")
        async with self._control:
            return await self._create(prompt, request)

    async def resume(self, task_id: str | None, message: str | None, request: StartRequest) -> Started:
        """Resumes a task without waiting for it."""
        text = message if message and message.strip() else None
        async with self._control:
            if task_id is None and (left := await self.legacy_notes()):
                return await self._create(left.title, request, left, text)
            return await self._resume(await self.task(task_id), text, request)

    async def stop(self, task_id: str | None = None) -> None:
        """Returns once the task's processes are gone."""
        async with self._control:
            await self._stop(await self.task(task_id))

    async def apply(self, task: Task, *, update: bool) -> apply.Outcome:
        """An applied task becomes the current task, unless there already is one."""
        async with self._control:
            current = await self.current()
            outcome = await (apply.update if update else apply.apply)(task)
            if task.state.applied and current:
                task.record(*user_edits.withdrawals(task), e.ArchiveChanged(archived=True))
            return outcome

    async def legacy_notes(self) -> LegacyNotes | None:
        """The notes that flower left in the workspace, as long as flower-ls has no task there."""
        if not (self.workspace / BRIEF).is_file() or await self.current(or_copy=True):
            return None
        beside = (state.options.runs_beside or state.queued for state in (await self.outlines()).values())
        return legacy_notes(self.workspace) if all(beside) else None

    def send(self, task: Task, text: str, *, interrupt: bool = False) -> str:
        """Stores a message for `task` and returns its id. This does not start or resume the task."""
        require_words(text, "text")
        if task.state.status.is_final:
            raise _no_follow_up(task)
        validation.refuse_git_request(task, text, task.state.options)
        user_edits.limit_rate(task)
        message_id = user_edits.add_message(task, text)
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
        self, prompt: str, request: StartRequest, left: LegacyNotes | None = None, message: str | None = None
    ) -> Started:
        # A bad option is reported before a bad setting.
        options_with(Options(), {**request.defaults, **request.given})
        user_edits.require_size(message or "", "message")
        require_folder(self.workspace)
        settings = self.settings(request.settings)
        given = {**settings.defaults, **request.defaults, **request.given}
        if edited := await self._edited(Options().updated(given)):
            confined = (
                {"sandbox": True} if edited.state.options.sandbox else {}
            )  # as its checks were approved
            given = {**confined, **given, "editOf": edited.id}
        options = Options().updated(given)
        if edited:
            validation.refuse_git_request(edited, prompt, options)
        for program in ("git", "bash"):
            find_program(program, settings.command_environ())
        workflow = self._workflow(options, settings, request)
        consent = access(settings, given, TaskState())
        await require_sandbox(options, settings, self.workspace)
        if options.fork_of:
            original = await self.task(options.fork_of)
            if options.workflow != "once" or original.state.workflow != "once":
                raise Refusal("no_task", "Only a `once` can be forked, and only into another.")
        await self.open(create=True)
        if not (options.runs_beside or options.worktree):
            await self._archive_current()
        task = self._load(self._unused_id())
        task.editor_servers = settings.editor_servers
        first = [
            e.TaskCreated(prompt=prompt, workflow=workflow.name, options=given),
            *([e.ArchiveChanged(archived=True)] if options.runs_beside else []),
            *consent,
            *validation.agreement(task.workspace, task.editor_servers, given),
            *(left.entries if left else []),
        ]
        try:
            self._launch(task, settings, workflow, *first)
        except Refusal:
            del self._tasks[task.id]
            raise
        if edited:
            edited.record(e.QuickEditStarted(task_id=task.id))
        if message:
            user_edits.add_message(task, message)
        return Started(task, 0)

    def create_idle(self, *first: e.Entry) -> Task:
        """Creates a task in the open workspace, without running it."""
        task = self._load(self._unused_id())
        try:
            task.record(*first)
        except Refusal:
            del self._tasks[task.id]
            raise
        return task

    def _unused_id(self) -> str:
        assert self._store is not None
        while True:
            task_id = f"{self._clock.now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
            if not self._store.journal.newest(task_id):
                return task_id

    async def _edited(self, options: Options) -> Task | None:
        """The task that a quick edit builds on."""
        is_quick = options.workflow == "quick" and not options.worktree
        if options.edit_of is None:
            current = await self.current() if is_quick else None
            return current if current and current.state.status.status == "done" else None
        task = await self.task(options.edit_of)
        if not is_quick or task.state.in_copy or task.state.options.runs_beside:
            raise InvalidInput(
                "options.editOf is for a quick edit, and names a full task in the workspace itself."
            )
        return task

    async def _resume(self, task: Task, message: str | None, request: StartRequest) -> Started:
        state, started, given = task.state, Started(task, task.seq), dict(request.given)
        options = validation.changed_options(task, given)
        user_edits.require_size(message or "", "message")
        if state.is_copy_removed:
            raise Refusal(
                "no_copy", f"Task {task.id} was removed from the queue, with its copy. Start a new task."
            )
        if state.active:
            if given.get("sandbox"):
                await require_sandbox(options, self.settings(request.settings), self.workspace)
            task.record(*options_change(task, given))
            if message:
                self.send(task, message)
            return started
        if request.workflow is None and state.needs_its_program:
            problem = f"Task {task.id} runs the workflow {state.workflow!r}."
            raise Refusal(
                "no_task", f"{problem} Resume it from the program that defines it, or start a new task."
            )
        user_edits.adopt_edits(task)
        if state.status.status == "done" and not (message or task.state.has_news or "goalMarkdown" in given):
            task.record(*options_change(task, given))
            return started
        validation.refuse_git_request(task, message or "", options)
        settings = self.settings(request.settings)
        workflow, consent = self._workflow(options, settings, request), access(settings, given, state)
        await require_sandbox(options, settings, self.workspace)
        is_final = state.status.status == "done" and not is_amendable(workflow)
        if is_final and (message or task.state.has_unheard_text):
            raise _no_follow_up(task)
        if state.archived and not options.runs_beside:
            if not state.in_copy:
                await self._archive_current()
            task.record(e.ArchiveChanged(archived=False))
        if state.status.reason == "clarify_only":
            given.setdefault("clarifyOnly", False)
        if message:
            user_edits.add_message(task, message)
        task.editor_servers = settings.editor_servers
        self._launch(task, settings, workflow, *options_change(task, given), *consent)
        return started

    def _workflow(self, options: Options, settings: Settings, request: StartRequest) -> Workflow:
        workflow = request.workflow or workflow_for(options, settings, self.workspace)
        require_stages(workflow, options)
        if (
            options.isolate
            or options.worktree
            or any(step.spec and step.spec.isolates for step in workflow.steps)
        ):
            validation.require_repository(self.workspace)
        return workflow

    def _launch(self, task: Task, settings: Settings, workflow: Workflow, *first: e.Entry) -> None:
        task.store.database.keep_reserve()
        run = Run(task, settings)
        notices = [e.Warned(code="workspace", text=text) for text in task.store.notices]
        notices += [e.Warned(code="settings", text=text) for text in settings.warnings]
        task.record(*first, e.StatusChanged(status="running"), *notices)
        if settings.sandbox and task.state.options.sandbox is None:  # an agent could edit the setting's file
            task.record(e.OptionsChanged(options={"sandbox": True}))
        task.store.notices.clear()
        self.runs[task.id] = run
        self.on_launch(run)
        self._group.start_soon(driver.drive, run, workflow)

    async def _stop(self, task: Task) -> None:
        if (run := self.runs.get(task.id)) and not run.over.is_set():
            run.ending = driver.STOPPED
            run.scope.cancel()
            await run.over.wait()

    async def _archive_current(self) -> None:
        if task := await self.current():
            await self._stop(task)
            user_edits.adopt_edits(task)
            task.record(*user_edits.withdrawals(task), e.ArchiveChanged(archived=True))

    async def open(self, *, create: bool) -> Store | None:
        """Without `create`, returns None and writes nothing if no task was ever started here."""
        async with self._opening:
            if self._store is None and (
                store := await Store.open(
                    self.workspace,
                    self._environ,
                    self.secrets,
                    self._unsaved,
                    self.diagnostics,
                    create=create,
                )
            ):
                self._store = store
                self.notices += store.notices
                with suppress(Refusal):  # a start reports a bad setting
                    self.settings()
                await self._recover(store)
            return self._store

    async def _recover(self, store: Store) -> None:
        """Loads the unarchived tasks, and marks those left active by a dead host as interrupted."""
        outlines = {task_id: fold(store.journal.outline(task_id)) for task_id in store.journal.task_ids()}
        for task_id in [id_ for id_ in outlines if writes.unfinished(store, id_)]:
            seq = (task := self._load(task_id)).seq
            await writes.recover(task)
            self.notices += task.warnings_after(seq)
        wanted = (
            id_ for id_, state in outlines.items() if state.active or state.queued or not state.archived
        )
        tasks = list(map(self._load, wanted))
        abandoned = [task for task in tasks if task.state.active]
        store.at_work.update(task.id for task in abandoned)
        user_edits.adopt_all_edits(tasks)
        store.at_work.clear()
        for task in tasks:
            with suppress(Refusal):  # the next snapshot reports the problem
                if task.state.snapshot and task.state.snapshot.is_open:
                    await task.snapshot()  # what changes from now on is the user's for certain
                await apply.remove_applied(task)
        for task in abandoned:
            await driver.recover(task)

    def _load(self, task_id: str) -> Task:
        assert self._store is not None
        if task_id not in self._tasks:
            self._tasks[task_id] = task = Task(task_id, self._store, self._clock, self._watchers, self._tasks)
            for related in filter(None, (*task.state.quick_edits, task.state.options.edit_of)):
                if self._store.journal.newest(related):  # `gc` may have removed it
                    self._load(related)
        return self._tasks[task_id]


def _no_follow_up(task: Task) -> Refusal:
    problem = f"The workflow {task.state.workflow!r} has finished, and none of its steps accepts a message."
    return Refusal("invalid_workflow", f"{problem} Start a new task.")
