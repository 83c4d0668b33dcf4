"""The client, as something to notify and to ask. Nothing here waits, so a silent client holds nothing up."""

import itertools
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from flower_ls.domain.record import Json
from flower_ls.domain.secrets import Secrets
from flower_ls.server.jsonrpc import Message
from flower_ls.server.lsp.handshake import Abilities
from flower_ls.server.lsp.plain import printable
from flower_ls.server.outbox import Outbox

OnReply = Callable[[Any, bool], None]
"""Gets the result, and whether the request succeeded."""


class Level(IntEnum):
    """LSP numbers messages and diagnostics alike."""

    ERROR = 1
    WARNING = 2
    INFO = 3


class Peer:
    def __init__(self, outbox: Outbox, abilities: Abilities, secrets: Secrets) -> None:
        self.outbox, self.abilities, self._secrets = outbox, abilities, secrets
        self.listening = True
        """False after `shutdown`."""
        self._ids = (f"flower-{number}" for number in itertools.count(1))
        self._waiting: dict[int | str | None, OnReply] = {}

    def notify(self, method: str, params: Json) -> None:
        if self.listening:
            self.outbox.notify(method, self._secrets.mask_all(params))

    def request(self, method: str, params: Json | None = None, on_reply: OnReply | None = None) -> str:
        request_id = next(self._ids)
        if on_reply:
            self._waiting[request_id] = on_reply
        if self.listening:
            request = {"jsonrpc": "2.0", "id": request_id, "method": method}
            self.outbox.put(request if params is None else {**request, "params": params})
        return request_id

    def replied(self, reply: Message) -> None:
        if (on_reply := self._waiting.pop(reply.id, None)) and self.listening:
            on_reply(reply.params, not reply.failed)

    def tell(self, text: str, level: Level = Level.INFO) -> None:
        self.notify("window/showMessage", {"type": int(level), "message": printable(text)})

    def show_document(self, uri: str, line: int, otherwise: str) -> None:
        """Opens a file with the cursor on `line`, or says `otherwise` where the client cannot."""

        def shown(result: Any, succeeded: bool) -> None:
            if not (succeeded and isinstance(result, dict) and result.get("success")):
                self.tell(otherwise)

        if not self.abilities.shows_documents:
            self.tell(otherwise)
            return
        cursor = {"line": line - 1, "character": 0}
        params = {"uri": uri, "takeFocus": True, "selection": {"start": cursor, "end": cursor}}
        self.request("window/showDocument", params, shown)
