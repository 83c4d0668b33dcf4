"""Standard LSP, by pygls. Frames, the life cycle and the flower/* requests are ours, since pygls leaves
some requests unanswered, coerces params instead of validating them, and blocks on a slow client.

It overrides private methods of pygls, which is why that is pinned.
"""

import itertools
import logging
import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

from cattrs import transform_error
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from flower_ls.protocol.methods import VERSION
from flower_ls.server.jsonrpc import INVALID_PARAMS, METHOD_NOT_FOUND, Message, RpcError
from flower_ls.server.opening import path_of
from flower_ls.server.outbox import Outbox
from flower_ls.version import __version__

log = logging.getLogger(__name__)


class _Protocol(LanguageServerProtocol):
    outbox: Outbox

    def _send_data(self, data: Any) -> None:
        message = self._converter.unstructure(data)
        if "error" in message:
            message["error"].pop("data", None)  # a traceback, which the log has
        self.outbox.put(message)

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result: types.InitializeResult = yield from super().lsp_initialize(params)
        result.capabilities.experimental = {"flower": {"version": VERSION}}
        return result


class Lsp(LanguageServer):
    """Its features are plain functions; one that must wait starts a task in the connection's group."""

    def __init__(self, outbox: Outbox) -> None:
        # Whole texts, because pygls misplaces an incremental edit after a U+2028 or a form feed.
        super().__init__("flower-ls", __version__, types.TextDocumentSyncKind.Full, protocol_cls=_Protocol)
        assert isinstance(self.protocol, _Protocol)
        self._outbox = self.protocol.outbox = outbox
        self._request_ids = itertools.count(1)
        self.settings: dict[str, object] = {}
        """The editor's, from `initializationOptions`."""
        self.root: Path | None = None
        """The workspace as the client spells it, which a link may make differ from its real path."""

    @property
    def initialized(self) -> bool:
        return hasattr(self.protocol, "server_capabilities")

    def handle(self, message: Message) -> None:
        request_id, method, params = message
        features, kinds = self.protocol.fm, types.METHOD_TO_TYPES.get(str(method), (None, None))
        known = method in features.builtin_features or method in features.features
        if not known or (request_id is None) != (kinds[1] is None):
            raise RpcError(METHOD_NOT_FOUND, f"There is no request {method}.")
        if method == "initialize" and isinstance(params, dict):
            params = {**params, "capabilities": params.get("capabilities") or {}}
            self._take_in(params)
        raw = {"jsonrpc": "2.0", "method": method, "params": params} | (
            {} if request_id is None else {"id": request_id}
        )
        try:
            typed: Any = self.protocol._converter.structure(raw, kinds[0])  # type: ignore[arg-type]
        except Exception as error:  # noqa: BLE001  (cattrs raises whatever a hook raises)
            problems = re.sub(r"_(\w)", lambda match: match[1].upper(), "; ".join(transform_error(error)))
            raise RpcError(INVALID_PARAMS, f"Bad params: {problems}") from None
        self.protocol.handle_message(typed)
        self.protocol._request_futures.clear()  # pygls keeps one for each notification; all are done

    def warn(self, text: str) -> None:
        self.window_show_message(types.ShowMessageParams(type=types.MessageType.Warning, message=text))

    def refresh_hints(self) -> None:
        workspace = self.client_capabilities.workspace
        if workspace and workspace.inlay_hint and workspace.inlay_hint.refresh_support:
            request_id = f"refresh-{next(self._request_ids)}"
            self._outbox.put(
                {"jsonrpc": "2.0", "id": request_id, "method": types.WORKSPACE_INLAY_HINT_REFRESH}
            )

    def report_server_error(self, error: Exception, source: Any) -> None:
        if not isinstance(error, JsonRpcException) or error.code != INVALID_PARAMS:
            log.error("an LSP handler failed: %s", error)

    def _take_in(self, params: dict[str, Any]) -> None:
        options = params.get("initializationOptions") or {}
        settings = (options.get("settings") or {}) if isinstance(options, dict) else {}
        if not isinstance(settings, dict):
            raise RpcError(INVALID_PARAMS, "`initializationOptions.settings` must be an object.")
        self.settings, self.root = settings, path_of(params.get("rootUri"))
