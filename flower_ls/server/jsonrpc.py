"""Parses a frame as a JSON-RPC message, and builds error replies. Uses only the standard library."""

import json
import re
from typing import Any, NamedTuple

from flower_ls.domain.text import head_and_tail
from flower_ls.protocol.framing import BadFrame

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
NOT_INITIALIZED = -32002
CANCELLED = -32800

_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_MAX_CONTAINERS = 1_000_000
"""A parsed array or object uses about 30 times its size in the frame."""
_MAX_ERROR = 4000


class Message(NamedTuple):
    """A request, a notification (no id), or a reply (no method; `params` holds the result)."""

    id: int | str | None
    method: str | None
    params: Any
    failed: bool = False
    expects_reply: bool = False
    """It has a method and an `id`, even a null one."""


class RpcError(Exception):
    def __init__(
        self, code: int, message: str, data: object = None, request_id: int | str | None = None
    ) -> None:
        super().__init__(message)
        self.code, self.data, self.request_id = code, data, request_id

    def reply(self, request_id: int | str | None = None) -> dict[str, Any]:
        message = head_and_tail(str(self), _MAX_ERROR)  # it may quote an input of any size
        error = {"code": self.code, "message": message, **({"data": self.data} if self.data else {})}
        return {"jsonrpc": "2.0", "id": self.request_id if request_id is None else request_id, "error": error}


def read_message(body: bytes | BadFrame) -> Message:
    if isinstance(body, BadFrame):
        raise RpcError(PARSE_ERROR, body.problem)
    if _containers(body) > _MAX_CONTAINERS and _containers(_STRING.sub(b"", body)) > _MAX_CONTAINERS:
        raise RpcError(PARSE_ERROR, f"The frame holds over {_MAX_CONTAINERS:,} arrays and objects.")
    try:
        message = json.loads(body.decode())
        if _SURROGATE.search(body):  # JavaScript can send a lone surrogate, which cannot be stored
            message = json.loads(json.dumps(message, ensure_ascii=False).encode("utf-8", "replace"))
    except RecursionError:
        raise RpcError(PARSE_ERROR, "The frame is nested too deeply.") from None
    except ValueError as error:
        problem = f"The frame is not JSON in UTF-8 ({error}). Does its Content-Length count bytes?"
        raise RpcError(PARSE_ERROR, problem) from None
    if not isinstance(message, dict):
        raise RpcError(INVALID_REQUEST, "A message is one JSON object; batches are not supported.")
    request_id, method, params = message.get("id"), message.get("method"), message.get("params")
    if request_id is not None and type(request_id) not in (int, str):
        raise RpcError(INVALID_REQUEST, "`id` must be an integer or a string.")
    is_reply = method is None and ("result" in message or "error" in message)
    if message.get("jsonrpc") != "2.0" or not (is_reply or isinstance(method, str)):
        raise RpcError(
            INVALID_REQUEST, 'A message needs `jsonrpc: "2.0"` and a `method`.', request_id=request_id
        )
    if is_reply:
        return Message(request_id, None, message.get("result"), failed=message.get("error") is not None)
    params = {} if params in (None, []) else params  # Lua's empty table is []
    return Message(request_id, method, params, expects_reply="id" in message)


def _containers(body: bytes) -> int:
    return body.count(b"[") + body.count(b"{")
