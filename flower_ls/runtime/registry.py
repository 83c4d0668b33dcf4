"""A workspace's tasks: opens the workspace on first need, and finds a task by its id."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import anyio

from flower_ls.config.settings import Settings, resolve
from flower_ls.domain.errors import Refusal
from flower_ls.domain.fold import fold
from flower_ls.domain.secrets import Secrets
from flower_ls.domain.state import TaskState
from flower_ls.runtime import driver, revisions
from flower_ls.runtime.clock import Clock
from flower_ls.runtime.files.buffers import Buffers
from flower_ls.runtime.files.unsaved import Unsaved
from flower_ls.runtime.files.writing import end_after_crash
from flower_ls.runtime.site import Site
from flower_ls.runtime.task import Task, Watcher

Resolver = Callable[[], Settings]
"""Gives the settings of the client that asks, where those are not the host's own."""

_FRESHEN_S = 2


class Registry:
    """Nothing is written, in the workspace or elsewhere, until a task is started."""

    def __init__(
        self, workspace: Path | str, environ: Mapping[str, str], *, clock: Clock | None = None
    ) -> None:
        self.workspace = Path(workspace).resolve()
        self.watchers: list[Watcher] = []
        """Each is called with every entry and every piece of streamed text, and must not block."""
        self.notices: list[str] = []
        """What opening the workspace found that a user must be told. Whoever tells them empties it."""
        self.secrets = Secrets()
        self._unsaved = Unsaved()
        self.buffers = Buffers(self._unsaved, lambda: self._tasks.values())
        self._environ = environ
        self._clock = clock or Clock()
        self._site: Site | None = None
        self._tasks: dict[str, Task] = {}
        self._opening = anyio.Lock()

    def release(self) -> None:
        """Lets go of the workspace until it is next needed. No task may be running."""
        if self._site:
            self._site.close()
        self._site, self._tasks = None, {}

    def settings(self, resolver: Resolver | None = None) -> Settings:
        settings = resolver() if resolver else resolve(self.workspace, self._environ)
        self.secrets.learn(settings.secrets)
        return settings

    async def outlines(self) -> dict[str, TaskState]:
        """Each task's title, status and cost, oldest first."""
        if (site := await self._open(create=False)) is None:
            return {}
        return {
            id_: self._tasks[id_].state if id_ in self._tasks else fold(site.journal.outline(id_))
            for id_ in site.journal.task_ids()
        }

    async def current(self, *, or_copy: bool = False) -> Task | None:
        """The task of the workspace's own tree, or failing that, if asked for, the newest in a copy."""
        await self._open(create=False)
        live = [task for task in self._tasks.values() if not task.state.archived]
        candidates = [task for task in live if not task.state.in_copy] or (live if or_copy else [])
        return candidates[-1] if candidates else None

    async def task(self, task_id: str | None = None) -> Task:
        """The task with this id, or the current one."""
        if task_id is None and (task := await self.current(or_copy=True)):
            return task
        if task_id is not None and (task_id in self._tasks or task_id in await self.outlines()):
            return self._load(task_id)
        missing = "There is no current task" if task_id is None else f"There is no task {task_id}"
        why = self._site.notices if self._site else []
        raise Refusal("no_task", " ".join([f"{missing} in {self.workspace}. Start one.", *why]))

    async def freshen(self, task: Task) -> None:
        """Finds out whether the verdict of a task at rest still holds. A running one finds out itself."""
        if task.state.active or task.state.archived:
            return
        revisions.adopt_edits(task)
        if task.staleness() and task.tree.folder.is_dir():
            with anyio.move_on_after(_FRESHEN_S):
                await task.snapshot()

    async def _open(self, *, create: bool) -> Site | None:
        async with self._opening:
            if self._site is None and (
                site := await Site.open(
                    self.workspace, self._environ, self.secrets, self._unsaved, create=create
                )
            ):
                self._site, site.look_at_notes = site, self._look_at_notes
                self.notices += site.notices
                with suppress(Refusal):  # a start reports a bad setting
                    self.settings()
                await self._recover(site)
            return self._site

    async def _recover(self, site: Site) -> None:
        """Loads the tasks that are not archived, and ends those that a dead host has left active."""
        outlines = {task_id: fold(site.journal.outline(task_id)) for task_id in site.journal.task_ids()}
        tasks = [self._load(id_) for id_, state in outlines.items() if state.active or not state.archived]
        abandoned = [task for task in tasks if task.state.active]
        site.at_work.update(task.id for task in abandoned)
        self._look_at_notes()
        site.at_work.clear()
        for task in abandoned:
            with suppress(Refusal):  # the next snapshot says what is wrong
                await end_after_crash(task, site.ended_at)
            driver.recover(task)

    def _look_at_notes(self) -> None:
        for task in list(self._tasks.values()):
            if not task.state.archived and not task.state.notes_exposed:
                with suppress(Refusal):  # a full disk, which the task at work reports
                    revisions.adopt_edits(task)

    def _load(self, task_id: str) -> Task:
        assert self._site is not None
        if task_id not in self._tasks:
            self._tasks[task_id] = Task(task_id, self._site, self._clock, self.watchers)
        return self._tasks[task_id]
