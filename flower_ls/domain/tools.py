"""Defines a session's tools: the SDK's by name, and ours by their typed input."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec

from flower_ls.domain.entries import Intent
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.record import Json, Record

OUR_PREFIX = "mcp__flower__"
SUBMIT_HANDOFF = "submit_handoff"
UPDATE_PLAN = "update_plan"
READ_TOOLS = ("Read", "Glob", "Grep")
WEB_TOOLS = ("WebFetch", "WebSearch")
FILE_WRITERS = ("Write", "Edit", "NotebookEdit")
WORKER_TOOLS = SDK_TOOLS = (*READ_TOOLS, *FILE_WRITERS, "Bash", *WEB_TOOLS, "Skill")
"""The SDK tools that an agent can be given. The others start subagents or wait for a terminal."""

Input = TypeVar("Input", bound=Record)


def has_effects(tool: str) -> bool:
    """Whether a call of `tool` may change something, so that it must never be repeated silently."""
    return tool not in (*READ_TOOLS, *WEB_TOOLS, "Skill") and not tool.startswith(OUR_PREFIX)


@dataclass(frozen=True)
class Tool(Generic[Input]):
    """One of our tools. Without an `effect`, a valid call ends the turn, and the runtime then acts on it."""

    name: str
    description: str
    input: type[Input]
    check: Callable[[Input, Sequence[Intent]], None] = lambda _input, _earlier: None
    """Raises InvalidInput. It is given the valid calls that came earlier in the same message."""

    effect: Callable[[Input], Awaitable[str | None]] | None = None
    """If set, a valid call takes effect and returns its text, and the turn continues. It must be quick."""

    def read(self, arguments: Json) -> Input:
        try:
            return msgspec.convert(arguments, self.input, strict=False)
        except msgspec.ValidationError as error:
            raise InvalidInput(str(error)) from None

    @property
    def schema(self) -> Json:
        """The input's JSON Schema, flattened and minimal, because it costs tokens in every request."""
        return _schema_of(self.input)


@cache
def _schema_of(kind: type) -> Json:
    (root,), definitions = msgspec.json.schema_components([kind])
    return _flatten(root, definitions)


def _flatten(schema: Json, definitions: dict[str, Any]) -> Json:
    lean = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "default", "title")}
    if "$ref" in schema:
        definition = _flatten(definitions[schema["$ref"].rpartition("/")[2]], definitions)
        definition.pop("description", None)
        return {**definition, **lean}
    if "anyOf" in schema:  # optional: a model leaves the field out
        return {**_flatten(schema["anyOf"][0], definitions), **lean}
    if "properties" in lean:
        lean["properties"] = {name: _flatten(each, definitions) for name, each in lean["properties"].items()}
    if "items" in lean:
        lean["items"] = _flatten(lean["items"], definitions)
    if "enum" in lean:
        lean["type"] = "string"
    return lean
