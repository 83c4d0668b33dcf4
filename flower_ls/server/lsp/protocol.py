"""Extends pygls's protocol for a daemon: every request gets a reply, and handlers run in a task group.

It overrides private methods of pygls, whose version is therefore pinned.
"""

import inspect
import logging
import re
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any

import cattrs
from anyio.abc import TaskGroup
from lsprotocol import types
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, LanguageServerProtocol, lsp_method
from pygls.protocol import default_converter as new_converter

from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.protocol.framing import BadFrame
from flower_ls.protocol.messages import validated
from flower_ls.protocol.methods import REFUSED, REQUESTS, VERSION
from flower_ls.server import jsonrpc
from flower_ls.server.jsonrpc import Message, RpcError, read_message
from flower_ls.server.outbox import Outbox
from flower_ls.service import Cancelled

log = logging.getLogger(__name__)
_USED_CAPABILITIES = (
    "positionEncodings", "publishDiagnostics", "hover", "codeAction", "inlayHint", "codeLens",
    "showMessage", "showDocument", "workDoneProgress",
)  # fmt: skip


@cache  # shared by all connections, because it compiles a function for each type
def converter() -> cattrs.Converter:
    """Some editors mean "the end" by a position over LSP's maximum."""
    made: cattrs.Converter = new_converter()  # type: ignore[no-untyped-call]
    made.register_structure_hook(
        types.Position, lambda at, _: types.Position(*(min(at[n], 2**31 - 1) for n in ("line", "character")))
    )
    return made


class Protocol(LanguageServerProtocol):
    """The server sets `outbox`, `group` and `on_cancel` before the first frame."""

    outbox: Outbox
    group: TaskGroup
    on_cancel: Callable[[int | str], None]
    exit_code: int | None = None

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.after_reply: dict[int | str | None, Callable[[], None]] = {}

    @property
    def is_serving(self) -> bool:
        """Between `initialize` and `shutdown`."""
        return hasattr(self, "server_capabilities") and not self._shutdown

    def receive(self, body: bytes | BadFrame) -> None:
        message = None
        try:
            self._dispatch(message := read_message(body))
        except Exception as failure:  # noqa: BLE001  (it becomes the reply)
            error = _as_rpc_error(failure)
            if message is None or message.expects_reply:
                self._send_data(error.reply(message.id if message else None))
            elif error.code == jsonrpc.INVALID_PARAMS:
                log.warning("%s is ignored: %s", message.method, error)

    def _dispatch(self, message: Message) -> None:
        request_id, method, params, failed, expects_reply = message
        if method is None:
            if request_id is not None and self.is_serving:
                self._handle_response(request_id, params, types.ResponseError(0, "") if failed else None)
        elif method == types.EXIT:
            self.exit_code = 0 if self._shutdown else 1  # pygls would end the whole process
        elif expects_reply and request_id is None and self._knows(method, is_request=True):
            raise RpcError(jsonrpc.INVALID_REQUEST, f"{method} needs an `id` that is an integer or a string.")
        elif self._shutdown:
            raise RpcError(jsonrpc.INVALID_REQUEST, "The server has been shut down. Send `exit`.")
        elif method == types.INITIALIZE and self.is_serving:
            raise RpcError(jsonrpc.INVALID_REQUEST, "`initialize` may be sent only once.")
        elif method != types.INITIALIZE and not self.is_serving:
            raise RpcError(jsonrpc.NOT_INITIALIZED, f"Send `initialize` before {method}.")
        elif not self._knows(method, is_request=request_id is not None):
            raise RpcError(jsonrpc.METHOD_NOT_FOUND, f"Unknown method: {method}.")
        elif request_id is None:
            self.handle_message(JsonRPCNotification(method, self.VERSION, self._typed(method, params)))
        else:
            self.handle_message(
                JsonRPCRequestMessage(request_id, method, self.VERSION, self._typed(method, params))
            )

    def _knows(self, method: str, *, is_request: bool) -> bool:
        has_handler = method in (*self.fm.features, *self.fm.builtin_features, types.CANCEL_REQUEST)
        return has_handler and is_request == (method in REQUESTS or self.get_result_type(method) is not None)

    def _typed(self, method: str, params: Any) -> Any:
        """Validates flower/* params strictly. lsprotocol's converter would turn a null into "None"."""
        if method in REQUESTS:
            return validated(params, REQUESTS[method].params)
        kind: Any = types.METHOD_TO_TYPES[method][2]
        if kind is None:
            return None
        match method, params:  # a field that we do not use must not fail the message
            case types.INITIALIZE, dict():
                used = {name: params.get(name) for name in ("rootUri", "initializationOptions")}
                params = used | {"capabilities": self._readable(params.get("capabilities"))}
            case types.TEXT_DOCUMENT_CODE_ACTION, {"context": dict(context)}:
                params["context"] = {"diagnostics": [], "only": context.get("only")}
            case types.TEXT_DOCUMENT_DID_OPEN | types.TEXT_DOCUMENT_DID_CHANGE, {"textDocument": dict(item)}:
                item.update(version=0, languageId="")
            case _, dict():
                pass
            case _:
                raise InvalidInput("Bad params: they must be an object.")
        try:
            return self._converter.structure(params, kind)
        except Exception as error:  # noqa: BLE001  (its hooks can raise any exception)
            found = (each.rpartition(" @ ") for each in cattrs.transform_error(error))
            problems = (f"{problem} - at `{_as_sent(path)}`" for problem, _, path in found)
            raise InvalidInput(f"Bad params: {'; '.join(problems)}") from None

    def _readable(self, capabilities: Any) -> dict[str, Any]:
        """Drops capabilities that fail to parse, such as those from a newer protocol version."""
        kept: dict[str, Any] = {}
        for section in ("general", "textDocument", "window", "workspace"):
            for name in _USED_CAPABILITIES:
                with suppress(Exception):
                    self._converter.structure(
                        {section: {name: capabilities[section][name]}}, types.ClientCapabilities
                    )
                    kept.setdefault(section, {})[name] = capabilities[section][name]
        return kept

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result: types.InitializeResult = yield from super().lsp_initialize(params)
        offered = result.capabilities
        offered.experimental, offered.workspace = {"flower": {"version": VERSION}}, None
        # pygls splits lines differently from LSP, so ask for whole texts. Ranges still apply if they come.
        offered.text_document_sync = types.TextDocumentSyncOptions(
            open_close=True, change=types.TextDocumentSyncKind.Full, save=types.SaveOptions(include_text=True)
        )
        offered.execute_command_provider = types.ExecuteCommandOptions(list(self.fm.commands), True)
        options = params.initialization_options
        if isinstance(options, dict) and options.get("ownUi") is True:
            offered.execute_command_provider = None  # they would clash with the VS Code extension's own
        return result

    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(self, params: types.ExecuteCommandParams) -> Any:  # type: ignore[override]
        """Passes the complete params to the command, because pygls would drop the progress token."""
        if params.command not in self.fm.commands:
            raise InvalidInput(
                f"Unknown command: {params.command}. Available commands: {', '.join(self.fm.commands)}."
            )
        return await self.fm.commands[params.command](params)

    def _execute_handler(
        self, msg_id: int | str, handler: Any, callback: Any, args: Any = None, kwargs: Any = None
    ) -> None:
        """Runs an async handler in the connection's task group, where pygls cannot cancel it halfway."""
        if not inspect.iscoroutinefunction(handler):
            super()._execute_handler(msg_id, handler, callback, args, kwargs)
            return

        async def run() -> None:
            try:
                outcome.set_result(await handler(*args))
            except Exception as failure:  # noqa: BLE001  (it becomes the reply)
                self._send_data(_as_rpc_error(failure).reply(msg_id))
            self.after_reply.pop(msg_id, lambda: None)()

        outcome: Future[Any] = Future()
        outcome.add_done_callback(callback)
        self.group.start_soon(run)

    def _handle_cancel_notification(self, msg_id: int | str) -> None:
        self.on_cancel(msg_id)

    def _send_data(self, data: Any) -> None:
        """Queues `data` in the outbox without blocking. After `shutdown`, only replies are sent."""
        message = self._converter.unstructure(data)
        if "method" not in message or not self._shutdown:
            self.outbox.put_masked(message)


def _as_sent(path: str) -> str:
    """cattrs reports the Python names of fields."""
    return re.sub("_([a-z])", lambda match: match[1].upper(), path)


def _as_rpc_error(failure: Exception) -> RpcError:
    match failure:
        case RpcError():
            return failure
        case Refusal():
            paths = {"paths": failure.paths} if failure.paths else {}
            return RpcError(REFUSED, str(failure), {"code": failure.code, **paths})
        case InvalidInput():
            return RpcError(jsonrpc.INVALID_PARAMS, str(failure))
        case Cancelled():
            return RpcError(jsonrpc.CANCELLED, str(failure))
        case _:
            log.error("a request failed", exc_info=failure)
            return RpcError(
                jsonrpc.INTERNAL_ERROR, f"The request failed: {type(failure).__name__}: {failure}"
            )
