"""One client's connection: its life cycle, and a reply to every request."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import anyio
import msgspec
from anyio.abc import ByteStream, TaskGroup

from flower_ls.domain.entries import Stamped
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.protocol.framing import BadFrame, FrameReader
from flower_ls.protocol.methods import REFUSED, REQUESTS
from flower_ls.runtime.concurrency import meanwhile, task_group
from flower_ls.runtime.runtime import Runtime
from flower_ls.runtime.task import Delta, Task
from flower_ls.server import jsonrpc
from flower_ls.server.documents import Documents
from flower_ls.server.handlers import HANDLERS, Call
from flower_ls.server.jsonrpc import Message, RpcError, read_message
from flower_ls.server.lsp import Lsp
from flower_ls.server.outbox import Outbox
from flower_ls.server.subscriptions import Subscriptions

log = logging.getLogger(__name__)


class Connection:
    def __init__(
        self, stream: ByteStream, runtime: Runtime, environ: Mapping[str, str], notices: Sequence[str]
    ) -> None:
        self.outbox = Outbox(stream)
        self._stream, self._runtime, self._environ = stream, runtime, environ
        self._notices = list(notices)
        self._subscriptions = Subscriptions(self.outbox)
        self._lsp = Lsp(self.outbox)
        self._calls: dict[int | str, Call] = {}
        self._shut_down = False
        self._exit_code: int | None = None

    async def serve(self) -> int:
        """Returns the exit code that LSP asks for."""
        self._runtime.watchers.append(self._watch)
        try:
            async with meanwhile(self._write):
                async with task_group() as self._group:
                    self._documents = Documents(self._lsp, self._runtime, self._group)
                    with anyio.CancelScope() as self._reading:
                        await self._read()
                    self._cancel_all()
                with anyio.move_on_after(1):
                    await self.outbox.flushed()
        finally:
            self._runtime.watchers.remove(self._watch)
        return self._exit_code or 0

    _group: TaskGroup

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
        if isinstance(what, Stamped) and self._lsp.initialized and not self._shut_down:
            self._documents.watch(task, what.entry)

    def _receive(self, body: bytes | BadFrame) -> None:
        message = None
        try:
            message = read_message(body)
            self._dispatch(message)
        except RpcError as error:
            if message is None or message.id is not None:
                self.outbox.put(error.reply(message.id if message else None))
            elif error.code == jsonrpc.INVALID_PARAMS:
                log.warning("%s is ignored: %s", message.method, error)

    def _dispatch(self, message: Message) -> None:
        request_id, method, params = message
        if method is None:
            return  # a reply to our request to refresh, which needs none
        if method == "exit":
            self._exit_code = 0 if self._shut_down else 1
        elif self._shut_down:
            raise RpcError(jsonrpc.INVALID_REQUEST, "The server has been shut down. Send `exit`.")
        elif method == "initialize" and self._lsp.initialized:
            raise RpcError(jsonrpc.INVALID_REQUEST, "`initialize` may be sent only once.")
        elif method != "initialize" and not self._lsp.initialized:
            raise RpcError(jsonrpc.NOT_INITIALIZED, f"Send `initialize` before {method}.")
        elif method == "shutdown":
            self._shut_down = True
            self._cancel_all()
            self.outbox.put({"jsonrpc": "2.0", "id": request_id, "result": None})
        elif method == "$/cancelRequest":
            cancelled = params.get("id") if isinstance(params, dict) else None
            if isinstance(cancelled, int | str) and cancelled in self._calls:
                self._calls[cancelled].cancellable.cancel()
        elif method in REQUESTS and request_id is not None:
            call = Call(
                self._runtime, self._subscriptions, self._documents, self._environ, self._lsp.settings
            )
            self._calls[request_id] = call
            self._group.start_soon(self._answer, request_id, method, params, call)
        else:
            self._lsp.handle(message)
            self._tell_notices()

    def _cancel_all(self) -> None:
        """Only what is cancellable ends early: a start or a stop is never left half done."""
        for call in self._calls.values():
            call.cancellable.cancel()

    async def _answer(self, request_id: int | str, method: str, params: Any, call: Call) -> None:
        try:
            result = await HANDLERS[method](call, _typed(params, REQUESTS[method].params))
            self.outbox.put({"jsonrpc": "2.0", "id": request_id, "result": result})
        except Exception as failure:  # noqa: BLE001  (it becomes the reply)
            self.outbox.put(_as_rpc_error(failure, method).reply(request_id))
        else:
            call.after_reply()
        finally:
            self._calls.pop(request_id, None)
            self._tell_notices()

    def _tell_notices(self) -> None:
        for notices in (self._notices, self._runtime.notices) if self._lsp.initialized else ():
            while notices:
                self._lsp.warn(notices.pop(0))


def _typed(params: Any, kind: type[Any]) -> Any:
    if isinstance(params, dict) and params.get("options", {}) in (None, []):  # [] is Lua's empty table
        params = {**params, "options": {}}
    try:
        return msgspec.convert(params, kind)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"Bad params: {error}") from None


def _as_rpc_error(failure: Exception, method: str) -> RpcError:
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
