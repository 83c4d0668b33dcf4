"""Tracks the files that one client has open, and applies a saved goal or brief as a user edit."""

import os
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

import anyio
from msgspec.structs import replace

from flower_ls.domain.errors import Refusal
from flower_ls.domain.goal import Check
from flower_ls.domain.state import EDITABLE, Editable
from flower_ls.domain.text import same_text
from flower_ls.protocol.messages import TaskParams
from flower_ls.server.lsp.background import Background
from flower_ls.server.lsp.client import Client, file_of, real
from flower_ls.server.lsp.diagnostics import OpenGoals, goal_path
from flower_ls.service import Call, Service, TaskView
from flower_ls.service.goals import save_note

_FRESHEN_EVERY_S = 5


class Documents:
    def __init__(
        self,
        client: Client,
        service: Service,
        background: Background,
        calling: Callable[[], AbstractContextManager[Call]],
    ) -> None:
        self._client, self._service, self._background, self._calling = client, service, background, calling
        self.goals = OpenGoals(client)
        self._freshened = float("-inf")
        self._freshening = self._freshen_again = False

    def opened(self, uri: str) -> None:
        if path := file_of(uri):
            self._client.open_files[path] = uri
            self.goals.redraw(path)
            self._background.in_order(partial(self._opened, path))

    def changed(self, uri: str) -> None:
        if (path := file_of(uri)) and (text := self._client.text(path)) is not None:
            self._background.in_order(partial(self._service.buffers.typed, self, _target(path), text))
            if task := self.goals.task_at(path):
                self.goals.draw(task, refresh=False)

    def saved(self, uri: str, text: str | None) -> None:
        if path := file_of(uri):
            self._background.in_order(partial(self._saved, path, text))

    def closed(self, uri: str) -> None:
        if path := file_of(uri):
            self._client.open_files.pop(path, None)
            self._background.in_order(partial(self._closed, path))
            self.goals.redraw(path)

    async def task_of_goal(self, uri: str) -> TaskView | None:
        """Returns the task whose goal.md is at `uri`."""
        if (path := file_of(uri)) is None or path.name != "goal.md":
            return None
        await self.task_of(path)
        if task := self.goals.task_at(path):
            self.check_staleness_periodically()
        return task

    def require_seen_goal(self, task: TaskView, *, from_prompt: bool) -> None:
        """A prompt shows the goal itself, so it allows an outdated buffer, but not unsaved edits."""
        for name in EDITABLE:
            text, official = self._client.text(goal_path(task).with_name(name)), task.state.in_force(name)
            if text is None or official is None or same_text(text, official):
                continue
            if not ((from_prompt or name == "brief.md") and task.was_in_force(name, text)):
                raise _unseen(name, "approved")

    def require_seen_checks(self, task: TaskView, check_ids: Collection[str] | None) -> None:
        def asked(checks: Collection[Check]) -> list[Check]:
            return [replace(check, line=0) for check in checks if check_ids is None or check.id in check_ids]

        if (goal := task.state.goal) is None or self._client.text(goal_path(task)) is None:
            return
        if asked([row.check for row in self.goals.view(task).rows]) != asked(goal.checks):
            raise _unseen("goal.md", "run")

    async def with_edits(self, task: TaskView) -> TaskView:
        """Applies saved edits to the task's brief and goal."""
        with self._calling() as call:
            return await call.view(TaskParams(task_id=task.id))

    def left(self) -> None:
        """Call after all of the client's events have been processed."""
        self._service.buffers.left(self)

    async def task_of(self, path: Path) -> TaskView | None:
        """Returns the task whose brief or goal is at `path`."""
        if task := self.goals.task_at(path):
            return task
        if path.name not in EDITABLE or path.parent.name not in await self._service.outlines():
            return None
        task = await self._service.view(path.parent.name)
        if real(task.notes_folder / path.name) != path:
            return None
        self.goals.show(task)
        return task

    def check_staleness(self) -> None:
        """Checks whether the verdicts are stale. A burst of file changes causes at most two passes."""
        self._freshen_again = True
        if not self._freshening:
            self._freshening = True
            self._background.until_disconnect(self._freshen)

    def check_staleness_periodically(self) -> None:
        """Rechecks periodically, because files also change outside the editor, as with `git switch`."""
        if anyio.current_time() - self._freshened > _FRESHEN_EVERY_S:
            self.check_staleness()

    async def _freshen(self) -> None:
        try:
            while self._freshen_again:
                self._freshen_again, self._freshened = False, anyio.current_time()
                for task in tuple(self.goals.tasks):
                    await self._service.check_staleness(task)
                    self.goals.show(task)
        finally:
            self._freshening = False

    async def _opened(self, path: Path) -> None:
        with suppress(Refusal):  # opening a file is not a request; the first request reports the error
            await self._service.buffers.opened(_target(path))
            if await self.task_of(path):
                self.check_staleness_periodically()

    async def _saved(self, path: Path, text: str | None) -> None:
        try:
            if task := await self.task_of(path):
                await self._revise(task, path, text)
        finally:
            await self._service.buffers.saved(self, _target(path))
        if task is None:
            for known in tuple(self.goals.tasks) if path.is_relative_to(self._service.workspace) else ():
                self.goals.outdate_trials(known)
            self.check_staleness()

    async def _revise(self, task: TaskView, path: Path, text: str | None) -> None:
        try:
            with self._calling() as call:
                await save_note(call, task, next(name for name in EDITABLE if name == path.name), text)
        finally:
            self.goals.show(task)

    async def _closed(self, path: Path) -> None:
        self._service.buffers.closed(self, _target(path))


def _target(path: Path) -> Path:
    """The file that a save writes."""
    return Path(os.path.realpath(path))


def _unseen(name: Editable, verb: str) -> Refusal:
    problem = f"Nothing was {verb}: the {name} in your editor differs from the current revision."
    return Refusal("stale_revision", f"{problem} Save or reload the file, then try again.")
