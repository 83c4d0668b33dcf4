"""The base of every value that is journaled or sent."""

import json
from typing import Any

import msgspec

Json = dict[str, Any]


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel", gc=False):
    """Immutable, so never in a reference cycle. Its JSON is camelCase and omits default values."""


def doc(description: str) -> msgspec.Meta:
    """Describes a field in the generated schema, TypeScript and protocol page."""
    return msgspec.Meta(description=description)


def encode(value: object) -> bytes:
    """`value` as JSON. Half a surrogate pair, which UTF-8 cannot hold, becomes a question mark."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).encode("utf-8", "replace")
