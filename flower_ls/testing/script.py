"""The building blocks of a script: the requests that it receives and the replies that it returns."""

import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from flower_ls.domain.record import Json

_OUR_PREFIX = "mcp__flower__"
# The binary inserts this as the model's reply when it resumes an interrupted session.
_FILLER = "No response requested."


@dataclass(frozen=True)
class Reply:
    """One response of the model API."""

    blocks: Sequence[Json] = ()
    usage: Mapping[str, Any] = field(default_factory=dict)
    """Overrides the default of 100 tokens in and 10 out. If empty, a strict model simulates the cache."""
    model: str | None = None
    """The model that answers; by default the one asked for."""
    stop_reason: str | None = None
    delay: float = 0
    """Seconds before the response begins."""
    pace: float = 0
    """Seconds between the words of a text."""
    cut: str | None = None
    """Breaks the stream in the first text or call: "reset", "eof", "error", or "silence" (hangs)."""
    status: int = 200
    body: Json | str | None = None
    """What is sent when `status` is not 200."""
    headers: Mapping[str, str] = field(default_factory=dict)
    stop_details: Json | None = None
    """Goes with the stop reason "refusal", such as {"type": "refusal", "category": "cyber"}."""

    def but(self, **changes: Any) -> "Reply":
        return replace(self, **changes)


def say(text: str) -> Reply:
    """Text, which ends the turn."""
    return Reply([{"type": "text", "text": text}])


def call(tool: str, /, **arguments: Any) -> Reply:
    """One tool call. A lower-case name, such as "ask", is one of flower's own tools."""
    name = _OUR_PREFIX + tool if tool.islower() and not tool.startswith("mcp__") else tool
    return Reply([{"type": "tool_use", "name": name, "input": arguments}])


def together(*replies: Reply) -> Reply:
    """Several texts and calls in one message."""
    return Reply([block for reply in replies for block in reply.blocks])


def error(status: int, message: str, kind: str = "api_error") -> Reply:
    return Reply(status=status, body={"type": "error", "error": {"type": kind, "message": message}})


@dataclass
class Request:
    """One request that the model API received."""

    headers: Mapping[str, str]
    body: Json
    usage: Json | None = None
    """The final usage in the response; None for an error or a broken stream."""

    @property
    def system(self) -> str:
        return "\n".join(_texts(self.body.get("system", "")))

    @property
    def role(self) -> str:
        """The name of the requesting agent, or "" for a request that is not flower's."""
        named = re.search(r"^Role: (.+)$", self.system, re.MULTILINE)
        return named[1] if named else ""

    @property
    def tools(self) -> list[str]:
        return [tool["name"].removeprefix(_OUR_PREFIX) for tool in self.body.get("tools", [])]

    @property
    def messages(self) -> list[Json]:
        return [m for m in self.body["messages"] if list(_texts(m["content"])) != [_FILLER]]

    @property
    def position(self) -> int:
        """How many replies this session has had."""
        return sum(message["role"] == "assistant" for message in self.messages)

    @property
    def successes(self) -> int:
        """How many of this session's tool calls have returned without an error."""
        return sum(not block.get("is_error") for block in self._blocks("tool_result"))

    @property
    def heard(self) -> list[str]:
        """The session's input before each of its replies: messages and tool results, as text."""
        told: list[list[str]] = [[]]
        for message in self.messages:
            if message["role"] == "assistant":
                told.append([])
            else:
                told[-1].extend(_texts(message["content"]))
        return ["\n".join(texts) for texts in told]

    @property
    def opening(self) -> str:
        return self.heard[0]

    @property
    def latest(self) -> str:
        """What is new since the session's last reply."""
        return self.heard[-1]

    @property
    def calls(self) -> list[tuple[str, Json]]:
        """The session's tool calls so far, as name and input."""
        return [
            (block["name"].removeprefix(_OUR_PREFIX), block["input"]) for block in self._blocks("tool_use")
        ]

    def _blocks(self, kind: str) -> list[Json]:
        contents = (message["content"] for message in self.messages if isinstance(message["content"], list))
        return [block for content in contents for block in content if block["type"] == kind]


def _texts(content: str | list[Json]) -> Iterator[str]:
    if isinstance(content, str):
        yield content
        return
    for block in content:
        if block["type"] == "text":
            yield block["text"]
        elif block["type"] == "tool_result":
            yield from _texts(block.get("content", ""))


Responder = Callable[[Request], "Line | Awaitable[Line]"]
Line = Reply | Responder
"""A reply, or a function (sync or async) that picks one."""

Script = Mapping[str, Line | Sequence[Line]]
"""By role; "" matches any other role. A list is served in order, across the role's sessions."""


def in_session(*lines: Line) -> Responder:
    """Gives every session these lines from the start, and the last one from then on.

    It is stateless, so it suits sessions that run concurrently, or are killed and resumed.
    """
    return lambda request: lines[min(request.position, len(lines) - 1)]
