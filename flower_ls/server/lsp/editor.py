"""One client as an editor: hands each standard method, and each entry of a journal, to its part."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any

from anyio.abc import TaskGroup

from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.record import Json
from flower_ls.protocol import messages as m
from flower_ls.protocol.methods import REQUESTS
from flower_ls.runtime.supervisor import Supervisor
from flower_ls.runtime.task import Task
from flower_ls.server.documents import Documents
from flower_ls.server.handlers import Call
from flower_ls.server.jsonrpc import METHOD_NOT_FOUND, RpcError
from flower_ls.server.lsp import inline
from flower_ls.server.lsp import params as p
from flower_ls.server.lsp.chores import Chores
from flower_ls.server.lsp.commands import METHODS, Commands, argument_of, perform
from flower_ls.server.lsp.drafts import Drafts
from flower_ls.server.lsp.peer import Level, Peer
from flower_ls.server.lsp.progress import Progresses
from flower_ls.server.lsp.prompts import Prompts
from flower_ls.server.lsp.reports import Reports, cost_report
from flower_ls.server.lsp.texts import file_of

COMMANDS = (*METHODS, "flower.ask", "flower.write", "flower.showCost")
_CANCEL, _TRUST = {"title": "Cancel"}, {"title": "Trust this endpoint"}
_DRIVING = ("flower.start", "flower.new", "flower.resume", "flower.ask", "flower.write")


class Editor:
    def __init__(
        self,
        peer: Peer,
        supervisor: Supervisor,
        environ: Mapping[str, str],
        group: TaskGroup,
        calling: Callable[[], AbstractContextManager[Call]],
    ) -> None:
        """`calling` gives a call for what the user asks in a way that is no request, such as by a reply."""
        self.peer, self._supervisor, self._calling = peer, supervisor, calling
        self._chores, self._progresses = Chores(peer, group), Progresses(peer)
        self.documents = Documents(peer, supervisor, self._chores, self._learn_secrets)
        self._inline = inline.Inline(self.documents, markdown=peer.abilities.markdown)
        self._commands = Commands(peer, self._progresses)
        self._drafts = Drafts(peer, self._chores, environ.get("TMPDIR") or None)
        self._prompts = Prompts(peer, self._chores, self.documents, self._drafts, self._perform)
        self._reports = Reports(peer, self._progresses, self._stop)
        self._prompted = peer.abilities.prompts and not peer.abilities.own_ui
        """Whether questions and endings are shown. A plain flower/* client would leave them unanswered."""
        self._greeted = False
        self._chores.meanwhile(self.documents.board.keep_current)

    async def requested(self, call: Call, method: str, params: Any) -> Any:
        await self._chores.caught_up()
        if method in REQUESTS:
            return await perform(call, method, params)
        if method == "workspace/executeCommand":
            return await self._execute(call, p.typed(params, p.Execute))
        if method not in inline.REQUESTS:
            raise RpcError(METHOD_NOT_FOUND, f"There is no request {method}.")
        kind, answer = inline.REQUESTS[method]
        return self._supervisor.secrets.mask_all(await answer(self._inline, p.typed(params, kind)))

    def notified(self, method: str, params: Any) -> None:
        abilities = self.peer.abilities
        match method:
            case "initialized" if abilities.diagnostics or abilities.progress or self._prompted:
                self._greet_once()
            case "textDocument/didOpen":
                self.documents.opened(p.typed(params, p.Opened))
                self._greet_once()
            case "textDocument/didChange":
                self.documents.changed(p.typed(params, p.Changed))
            case "textDocument/didSave":
                self.documents.saved(saved := p.typed(params, p.Saved))
                self._drafts.saved(file_of(saved.text_document.uri), saved.text)
            case "textDocument/didClose":
                self.documents.closed(p.typed(params, p.InDocument))
            case "workspace/didChangeWatchedFiles":
                self.documents.freshen()
            case "window/workDoneProgress/cancel":
                self._progresses.cancel(p.typed(params, p.Token).token)
            case _:
                pass

    def watch(self, task: Task, entry: e.Entry) -> None:
        self.documents.board.watch(task, entry)
        if self.peer.abilities.progress and not self.peer.abilities.own_ui:
            self._reports.progress(task)
        if self._prompted:
            self._reports.announce(task, entry)
            if isinstance(entry, e.QuestionChanged | e.StatusChanged):
                self._prompts.follow(task)

    def leave(self) -> None:
        """The client has gone. What it has set off still ends."""
        self._drafts.last_look()
        self._chores.leave()

    def close(self) -> None:
        self._drafts.remove()
        self.documents.left()

    def _greet_once(self) -> None:
        if not self._greeted:
            self._greeted = True
            self._chores.in_order(self._greet)

    async def _greet(self) -> None:
        """Shows what was there before the client came."""
        with suppress(Refusal):  # nothing was asked for; the first request says what is wrong
            for task_id, outline in (await self._supervisor.outlines()).items():
                if outline.active or not outline.archived:
                    self.documents.show(task := await self._supervisor.task(task_id))
                    if not self.peer.abilities.own_ui:
                        self._reports.progress(task)
                    if self._prompted:
                        put = self._prompts.follow if task.state.active else self._prompts.ask
                        put(task)
        while self._supervisor.notices:
            self.peer.tell(self._supervisor.notices.pop(0), Level.WARNING)
        self.documents.freshen()

    async def _execute(self, call: Call, params: p.Execute) -> Any:
        command, argument = params.command, argument_of(params)
        if command not in COMMANDS:
            raise InvalidInput(f"There is no command {command}. There are: {', '.join(COMMANDS)}.")
        self._prompted |= command in _DRIVING and not self.peer.abilities.own_ui
        if command in METHODS:
            with self._offering_consent(METHODS[command], argument):
                result = await self._commands.execute(
                    call, METHODS[command], argument, params.work_done_token
                )
            if isinstance(result, m.TaskRef) and self._prompted:  # it may have been waiting all along
                self._prompts.follow(await self._supervisor.task(result.task_id))
            return result
        own: dict[str, Callable[[Call, m.TaskParams], Awaitable[None]]] = {
            "flower.ask": self._ask,
            "flower.write": self._write,
            "flower.showCost": self._show_cost,
        }
        await own[command](call, p.typed(argument, m.TaskParams))
        return m.Empty()

    async def _ask(self, call: Call, params: m.TaskParams) -> None:
        if not (task := await call.task(params)).state.open_questions:
            raise Refusal("question_closed", "No question is open.")
        if self._prompted:
            self._prompts.ask(task)

    async def _write(self, call: Call, params: m.TaskParams) -> None:
        """Opens a file for the words that are due: a task, an answer, or a message."""
        task = await (call.task(params) if params.task_id else self._supervisor.current(or_copy=True))
        if task is None:
            purpose = "What should be done? This starts a task."
            self._drafts.open(
                "task.md", purpose, lambda text: self._perform("flower/start", {"prompt": text})
            )
        elif question := next((each for each in task.state.open_questions if each.free_text), None):
            self._prompts.write(task, question)
        else:
            purpose = f"A message for the task “{task.state.title}”. If it is at rest, it goes on."
            resume = partial(self._perform, "flower/resume")
            self._drafts.open(
                "message.md", purpose, lambda text: resume({"taskId": task.id, "message": text})
            )

    async def _show_cost(self, call: Call, params: m.TaskParams) -> None:
        self.peer.tell(cost_report((await call.task(params)).state))

    def _learn_secrets(self) -> None:
        with self._calling() as call:
            call.learn_secrets()

    def _stop(self, task: Task) -> None:
        self._chores.soon(partial(self._perform, "flower/stop", {"taskId": task.id}))

    async def _perform(self, method: str, params: Json) -> None:
        with self._calling() as call, self._offering_consent(method, params):
            await self._commands.perform(call, method, params)
            call.after_reply()

    @contextmanager
    def _offering_consent(self, method: str, params: Json) -> Iterator[None]:
        """The request is refused all the same, and made again if the user agrees."""

        def replied(choice: Any, succeeded: bool) -> None:
            if succeeded and choice == _TRUST:
                options = {**(params.get("options") or {}), "consent": True}
                self._chores.soon(partial(self._perform, method, {**params, "options": options}))

        try:
            yield
        except Refusal as refusal:
            if refusal.code == "needs_consent" and self._prompted and method != "flower/oracle":
                question = {"type": int(Level.WARNING), "message": str(refusal), "actions": [_CANCEL, _TRUST]}
                self.peer.request("window/showMessageRequest", question, replied)
            raise
