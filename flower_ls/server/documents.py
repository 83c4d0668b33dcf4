"""Keeps one client's view of goal.md current, and takes a saved goal or brief as the user's edit."""

import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from anyio.abc import TaskGroup
from lsprotocol import types

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.runtime import revisions
from flower_ls.runtime.notes import EDITABLE
from flower_ls.runtime.runtime import Runtime
from flower_ls.runtime.task import Task
from flower_ls.server.annotations import Annotations
from flower_ls.server.lsp import Lsp
from flower_ls.server.opening import path_of

log = logging.getLogger(__name__)

_SHOWN = (e.GoalRevised, e.VerdictChanged, e.StatusChanged, e.ArchiveChanged)


class Documents:
    def __init__(self, lsp: Lsp, runtime: Runtime, group: TaskGroup) -> None:
        self._lsp, self._runtime, self._group = lsp, runtime, group
        self._tasks: dict[str, Task] = {}
        """By the URI of their goal."""
        self._published: dict[str, list[types.Diagnostic]] = {}

        @lsp.feature(types.TEXT_DOCUMENT_DID_OPEN)
        def opened(params: types.DidOpenTextDocumentParams) -> None:
            self._soon(lambda: self._opened(params.text_document.uri))

        @lsp.feature(types.TEXT_DOCUMENT_DID_CHANGE)
        def changed(params: types.DidChangeTextDocumentParams) -> None:
            if task := self._tasks.get(params.text_document.uri):
                self.show(task)

        @lsp.feature(types.TEXT_DOCUMENT_DID_CLOSE)
        def closed(params: types.DidCloseTextDocumentParams) -> None:
            if task := self._tasks.get(params.text_document.uri):
                self.show(task)

        @lsp.feature(types.TEXT_DOCUMENT_DID_SAVE, types.SaveOptions(include_text=True))
        def saved(params: types.DidSaveTextDocumentParams) -> None:
            self._soon(lambda: self._saved(params.text_document.uri, params.text))

        @lsp.feature(types.TEXT_DOCUMENT_INLAY_HINT)
        def hints(params: types.InlayHintParams) -> list[types.InlayHint]:
            task = self._tasks.get(params.text_document.uri)
            return self._annotations(task, params.text_document.uri).hints() if task else []

    def watch(self, task: Task, entry: e.Entry) -> None:
        if isinstance(entry, _SHOWN) and self.show(task) in self._lsp.workspace.text_documents:
            self._lsp.refresh_hints()

    def show(self, task: Task) -> str | None:
        """Publishes what has changed about the diagnostics of `task`'s goal, and returns that file's URI."""
        if task.state.goal is None:
            return None
        uri = self._uri_of(task.notes.folder(task.state) / "goal.md")
        for moved in [other for other, known in self._tasks.items() if known is task and other != uri]:
            del self._tasks[moved]
            self._publish(moved, [])
        self._tasks[uri] = task
        self._publish(uri, [] if task.state.archived else self._annotations(task, uri).diagnostics())
        return uri

    def _publish(self, uri: str, diagnostics: list[types.Diagnostic]) -> None:
        if diagnostics != self._published.get(uri, []):
            self._published[uri] = diagnostics
            self._lsp.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(uri=uri, diagnostics=diagnostics)
            )

    def _annotations(self, task: Task, uri: str) -> Annotations:
        assert task.state.goal is not None
        document = self._lsp.workspace.text_documents.get(uri)
        text = document.source if document else task.state.goal.markdown
        return Annotations(task.state, text, self._lsp.workspace.position_codec)

    def _uri_of(self, path: Path) -> str:
        """As the client spells it."""
        opened = (
            uri
            for uri in self._lsp.workspace.text_documents
            if uri.endswith(path.name) and _real(uri) == path
        )
        root = self._lsp.root or self._runtime.workspace
        return next(opened, (root / path.relative_to(self._runtime.workspace)).as_uri())

    async def _task_of(self, uri: str) -> Task | None:
        """The task whose brief or goal `uri` is."""
        path = _real(uri)
        if (
            path is None
            or path.name not in EDITABLE
            or not path.is_relative_to(self._runtime.workspace / ".flower")
        ):
            return None
        if path.parent.name not in await self._runtime.outlines():
            return None
        task = await self._runtime.task(path.parent.name)
        return task if task.notes.folder(task.state) == path.parent else None

    async def _opened(self, uri: str) -> None:
        if (task := await self._task_of(uri)) and self.show(task) == uri:
            self._lsp.refresh_hints()

    async def _saved(self, uri: str, text: str | None) -> None:
        if task := await self._task_of(uri):
            name = next(name for name in EDITABLE if uri.endswith(name))
            if (text := task.notes.edit_on_disk(task.state, name) if text is None else text) is not None:
                revisions.edit(task, name, text)
        else:
            for known in tuple(self._tasks.values()):
                await self._runtime.freshen(known)

    def _soon(self, action: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            try:
                await action()
            except Refusal as refusal:
                self._lsp.warn(str(refusal))
            except Exception:
                log.exception("a document's event could not be handled")

        self._group.start_soon(run)


def _real(uri: str) -> Path | None:
    path = path_of(uri)
    return path.parent.resolve() / path.name if path else None
