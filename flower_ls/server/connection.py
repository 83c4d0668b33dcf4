"""One client's connection: its life cycle, and a reply to every request."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ByteStream, TaskGroup

from flower_ls.domain.entries import Stamped
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.protocol.framing import BadFrame, FrameReader
from flower_ls.protocol.methods import REFUSED
from flower_ls.runtime.supervisor import Supervisor
from flower_ls.runtime.task import Delta, Task
from flower_ls.server import jsonrpc
from flower_ls.server.handlers import Call
from flower_ls.server.jsonrpc import Message, RpcError, read_message
from flower_ls.server.lsp.editor import COMMANDS, Editor
from flower_ls.server.lsp.handshake import read_abilities, welcome
from flower_ls.server.lsp.peer import Level, Peer
from flower_ls.server.outbox import Outbox
from flower_ls.server.subscriptions import Subscriptions
from flower_ls.task_groups import meanwhile, task_group

log = logging.getLogger(__name__)


class Connection:
    _group: TaskGroup

    def __init__(
        self, stream: ByteStream, supervisor: Supervisor, environ: Mapping[str, str], notices: Sequence[str]
    ) -> None:
        self.outbox = Outbox(stream, supervisor.secrets)
        self._stream, self._supervisor, self._environ = stream, supervisor, environ
        self._notices = list(notices)
        self._subscriptions = Subscriptions(self.outbox)
        self._editor: Editor | None = None
        """There from `initialize` on."""
        self._calls: dict[object, Call] = {}
        self._shut_down = False
        self._exit_code: int | None = None

    async def serve(self) -> int:
        """Returns the exit code that LSP asks for."""
        self._supervisor.watchers.append(self._watch)
        try:
            async with meanwhile(self._write):
                async with task_group() as self._group:
                    with anyio.CancelScope() as self._reading:
                        await self._read()
                    self._wind_down()
                with anyio.move_on_after(1):
                    await self.outbox.flushed()
        finally:
            self._supervisor.watchers.remove(self._watch)
            if self._editor:
                self._editor.close()
        return self._exit_code or 0

    async def _write(self) -> None:
        await self.outbox.write(self._subscriptions.catch_up)
        self._reading.cancel()

    async def _read(self) -> None:
        frames = FrameReader()
        with suppress(anyio.BrokenResourceError):
            async for chunk in self._stream:
                for body in frames.feed(chunk):
                    self._receive(body)
                    if self._exit_code is not None:
                        return
                    await anyio.lowlevel.checkpoint()  # requests begin in the order in which they came
                    await self.outbox.within_limit()

    def _watch(self, task: Task, what: Stamped | Delta) -> None:
        self._subscriptions.watch(task, what)
        if isinstance(what, Stamped) and self._editor and not self._shut_down:
            self._editor.watch(task, what.entry)

    def _receive(self, body: bytes | BadFrame) -> None:
        message = None
        try:
            message = read_message(body)
            self._dispatch(message)
        except Exception as failure:  # noqa: BLE001  (it becomes the reply)
            error = _as_rpc_error(failure, message.method if message else None)
            if message is None or (message.id is not None and message.method):
                self.outbox.put(error.reply(message.id if message else None))
            elif error.code == jsonrpc.INVALID_PARAMS:
                log.warning("%s is ignored: %s", message.method, error)

    def _dispatch(self, message: Message) -> None:
        request_id, method, params, _ = message
        if method is None:
            if self._editor:
                self._editor.peer.replied(message)
        elif method == "exit":
            self._exit_code = 0 if self._shut_down else 1
        elif self._shut_down:
            raise RpcError(jsonrpc.INVALID_REQUEST, "The server has been shut down. Send `exit`.")
        elif method == "initialize" and request_id is not None:
            self._initialize(request_id, params)
        elif self._editor is None:
            raise RpcError(jsonrpc.NOT_INITIALIZED, f"Send `initialize` before {method}.")
        elif method == "shutdown":
            self._wind_down()
            self._shut_down, self._editor.peer.listening = True, False
            self._reply(request_id, None)
        elif method == "$/cancelRequest":
            cancelled = params.get("id") if isinstance(params, dict) else None
            if isinstance(cancelled, int | str) and cancelled in self._calls:
                self._calls[cancelled].cancellable.cancel()
        elif request_id is None:
            self._editor.notified(method, params)
        else:
            self._calls[request_id] = call = self._call()
            self._group.start_soon(self._answer, self._editor, message, call)

    def _initialize(self, request_id: int | str, params: Any) -> None:
        if self._editor:
            raise RpcError(jsonrpc.INVALID_REQUEST, "`initialize` may be sent only once.")
        peer = Peer(self.outbox, read_abilities(params), self._supervisor.secrets)
        self._editor = Editor(peer, self._supervisor, self._environ, self._group, self._calling)
        self._reply(request_id, welcome(peer.abilities, COMMANDS))
        self._tell_notices()

    def _wind_down(self) -> None:
        """Only what is cancellable ends early: a start or a stop is never left half done."""
        for call in self._calls.values():
            call.cancellable.cancel()
        if self._editor and not self._shut_down:
            self._editor.leave()

    def _call(self) -> Call:
        assert self._editor is not None
        documents, settings = self._editor.documents, self._editor.peer.abilities.settings
        return Call(self._supervisor, self._subscriptions, documents, self._environ, settings)

    @contextmanager
    def _calling(self) -> Iterator[Call]:
        key = object()
        self._calls[key] = self._call()
        try:
            yield self._calls[key]
        finally:
            del self._calls[key]
            self._tell_notices()

    async def _answer(self, editor: Editor, request: Message, call: Call) -> None:
        try:
            self._reply(request.id, await editor.requested(call, str(request.method), request.params))
        except Exception as failure:  # noqa: BLE001  (it becomes the reply)
            self.outbox.put(_as_rpc_error(failure, request.method).reply(request.id))
        else:
            call.after_reply()
        finally:
            self._calls.pop(request.id, None)
            self._tell_notices()

    def _reply(self, request_id: int | str | None, result: object) -> None:
        self.outbox.put({"jsonrpc": "2.0", "id": request_id, "result": result})

    def _tell_notices(self) -> None:
        for notices in (self._notices, self._supervisor.notices):
            while notices and self._editor and not self._shut_down:
                self._editor.peer.tell(notices.pop(0), Level.WARNING)


def _as_rpc_error(failure: Exception, method: str | None) -> RpcError:
    match failure:
        case RpcError():
            return failure
        case Refusal():
            return RpcError(REFUSED, str(failure), {"code": failure.code})
        case InvalidInput():
            return RpcError(jsonrpc.INVALID_PARAMS, str(failure))
        case _:
            log.error("%s failed", method, exc_info=failure)
            return RpcError(jsonrpc.INTERNAL_ERROR, f"{method} failed: {type(failure).__name__}: {failure}")
