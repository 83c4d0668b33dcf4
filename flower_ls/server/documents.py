"""Follows the files that one client has open, and takes a saved goal or brief as the user's edit."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio

from flower_ls.domain.errors import Refusal
from flower_ls.runtime import revisions
from flower_ls.runtime.notes import EDITABLE
from flower_ls.runtime.supervisor import Supervisor
from flower_ls.runtime.task import Task
from flower_ls.server.lsp import params as p
from flower_ls.server.lsp.board import Board
from flower_ls.server.lsp.chores import Chores
from flower_ls.server.lsp.peer import Peer
from flower_ls.server.lsp.texts import Texts, file_of, real

_FRESHEN_EVERY_S = 5


class Documents:
    def __init__(
        self, peer: Peer, supervisor: Supervisor, chores: Chores, learn_secrets: Callable[[], None]
    ) -> None:
        self._supervisor, self._chores, self._learn_secrets = supervisor, chores, learn_secrets
        self.texts = Texts(supervisor.workspace, peer.abilities.root)
        self.board = Board(peer, self.texts)
        self._freshened = float("-inf")
        self._freshening = self._freshen_again = False

    def show(self, task: Task) -> None:
        self.board.show(task)

    def opened(self, params: p.Opened) -> None:
        if path := file_of(params.text_document.uri):
            self.texts.put(path, params.text_document.uri, params.text_document.text)
            self.board.redraw(path)
            self._chores.in_order(partial(self._opened, path))

    def changed(self, params: p.Changed) -> None:
        if (path := file_of(params.text_document.uri)) and params.content_changes:
            text = params.content_changes[-1].text
            self.texts.put(path, params.text_document.uri, text)
            self._chores.in_order(partial(self._supervisor.buffers.typed, self, _target(path), text))
            if task := self.board.task_at(path):
                self.board.draw(task, refresh=False)

    def saved(self, params: p.Saved) -> None:
        if path := file_of(params.text_document.uri):
            self._chores.in_order(partial(self._saved, path, params.text))

    def closed(self, params: p.InDocument) -> None:
        if path := file_of(params.text_document.uri):
            self.texts.drop(path)
            self._chores.in_order(partial(self._closed, path))
            self.board.redraw(path)

    def left(self) -> None:
        """Call when all that the client did has been taken in."""
        self._supervisor.buffers.left(self)

    async def task_of(self, path: Path) -> Task | None:
        """The task whose brief or goal `path` is."""
        if task := self.board.task_at(path):
            return task
        if path.name not in EDITABLE or path.parent.name not in await self._supervisor.outlines():
            return None
        task = await self._supervisor.task(path.parent.name)
        if real(task.notes.folder(task.state) / path.name) != path:
            return None
        self.show(task)
        return task

    def freshen(self) -> None:
        """Finds out whether the verdicts still hold. However many files change at once, it looks twice."""
        self._freshen_again = True
        if not self._freshening:
            self._freshening = True
            self._chores.meanwhile(self._freshen)

    def freshen_now_and_then(self) -> None:
        """Files also change behind the editor's back, as by `git switch`."""
        if anyio.current_time() - self._freshened > _FRESHEN_EVERY_S:
            self.freshen()

    async def _freshen(self) -> None:
        try:
            while self._freshen_again:
                self._freshen_again, self._freshened = False, anyio.current_time()
                for task in tuple(self.board.tasks):
                    await self._supervisor.freshen(task)
                    self.show(task)
        finally:
            self._freshening = False

    async def _opened(self, path: Path) -> None:
        with suppress(Refusal):  # to open a file is to ask for nothing; the first request says what is wrong
            await self._supervisor.buffers.opened(_target(path))
            if await self.task_of(path):
                self.freshen_now_and_then()

    async def _saved(self, path: Path, text: str | None) -> None:
        try:
            if task := await self.task_of(path):
                self._revise(task, path, text)
        finally:
            await self._supervisor.buffers.saved(self, _target(path))
        if task is None:
            for known in tuple(self.board.tasks) if path.is_relative_to(self._supervisor.workspace) else ():
                self.board.outdate_trials(known)
            self.freshen()

    def _revise(self, task: Task, path: Path, text: str | None) -> None:
        self._learn_secrets()
        name = next(name for name in EDITABLE if name == path.name)
        if (text := task.notes.edit_on_disk(task.state, name) if text is None else text) is not None:
            try:
                revisions.edit(task, name, text)
            except Refusal as refusal:
                raise Refusal(refusal.code, f"{refusal} The last good revision stays in force.") from None
            finally:
                self.show(task)

    async def _closed(self, path: Path) -> None:
        self._supervisor.buffers.closed(self, _target(path))


def _target(path: Path) -> Path:
    """The file that a save writes."""
    return Path(os.path.realpath(path))
