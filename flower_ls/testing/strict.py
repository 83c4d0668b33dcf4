"""The documented rules of the Messages API that a lenient script ignores: signatures, pairing, the cache."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from flower_ls.domain.record import Json

_LIFETIMES = {"5m": timedelta(minutes=5), "1h": timedelta(hours=1)}
_MAX_BREAKPOINTS = 4
_LOOKBACK = 20
"""How many blocks before a breakpoint are searched for a cached prefix."""
_MIN_CACHED_TOKENS = 1024
_IMAGE_TOKENS = 1500
_WRITES_UPDATES = re.compile(r"claude-(fable|mythos|(opus|sonnet)-5-\d)")
"""These models return the text before a tool call as a thinking block."""


class Block(NamedTuple):
    """A tool, a part of the system prompt or a message's block, in the order that the API reads them."""

    place: str
    content: Json
    prefix: str
    """A hash of everything up to and including this block, apart from thinking and cache marks."""
    tokens: int
    """The size of the request up to and including this block."""


def blocks_of(body: Json) -> list[Block]:
    sections = [("tools", "", body.get("tools", [])), ("system", "", _listed(body.get("system", [])))]
    sections += [
        (f"messages.{index}.content", message["role"], _listed(message["content"]))
        for index, message in enumerate(body["messages"])
    ]
    digest, tokens, blocks = hashlib.sha256(), 0, []
    for section, role, contents in sections:
        for index, content in enumerate(contents):
            text = json.dumps({**content, "cache_control": None}, sort_keys=True, ensure_ascii=False)
            if content.get("type") != "thinking":
                digest.update(f"{role}{text}".encode("utf-8", "replace"))
            tokens += _tokens_in(text)
            blocks.append(Block(f"{section}.{index}", content, digest.hexdigest()[:16], tokens))
    return blocks


def violation(body: Json, blocks: Sequence[Block]) -> str | None:
    """Why the API would answer this request with a 400, if it would."""
    problems = (*_unpaired(body["messages"]), *_invalid_blocks(blocks), *_bad_breakpoints(blocks))
    return problems[0] if problems else None


def with_thinking(body: Json, blocks: Sequence[Block], content: Sequence[Json]) -> list[Json]:
    """`content` as a thinking model returns it: signed reasoning first, and a progress update for text."""
    thinking = body.get("thinking") or {}
    if thinking.get("type") not in ("adaptive", "enabled"):
        return list(content)
    updates = thinking.get("display") == "updates" and _WRITES_UPDATES.search(body["model"])
    signatures = [each.content["signature"] for each in blocks if each.content.get("type") == "thinking"]
    previous, reply = signatures[-1] if signatures else "", []
    for block, following in zip(
        [{"type": "thinking", "thinking": ""}, *content], [*content, {}], strict=True
    ):
        if updates and block["type"] == "text" and following.get("type") == "tool_use":
            block = {"type": "thinking", "thinking": block["text"]}
        if block["type"] == "thinking":
            previous = _signature(blocks[-1].prefix, block["thinking"], previous)
            block = {**block, "signature": previous}
        reply.append(block)
    return reply


class PromptCache:
    """Prefixes stay for 5 minutes or an hour after their last use."""

    def __init__(self, now: Callable[[], datetime]) -> None:
        self._now = now
        self._entries: dict[tuple[str, str], tuple[datetime, timedelta]] = {}

    def usage(self, model: str, blocks: Sequence[Block], reply: Sequence[Json]) -> Json:
        now = self._now()
        marks = [
            index
            for index, block in enumerate(blocks)
            if block.content.get("cache_control") and block.tokens >= _MIN_CACHED_TOKENS
        ]
        read = 0
        for index in sorted({each for mark in marks for each in range(max(0, mark - _LOOKBACK), mark + 1)}):
            entry = self._entries.get(key := (model, blocks[index].prefix))
            if entry and now - entry[0] <= entry[1]:
                self._entries[key], read = (now, entry[1]), blocks[index].tokens
        written, cached = dict.fromkeys(_LIFETIMES, 0), read
        for block in (blocks[mark] for mark in marks if blocks[mark].tokens > read):
            ttl = _ttl(block)
            self._entries[model, block.prefix] = now, _LIFETIMES[ttl]
            written[ttl], cached = written[ttl] + block.tokens - cached, block.tokens
        return {
            "input_tokens": blocks[-1].tokens - cached,
            "output_tokens": _tokens_in(json.dumps(reply, ensure_ascii=False)),
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": size for ttl, size in written.items()},
        }


def _listed(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _tokens_in(encoded: str) -> int:
    text, images = re.subn(r'"data": "[^"]*", "media_type"', "", encoded)
    return len(text.encode("utf-8", "replace")) // 4 + images * _IMAGE_TOKENS


def _ttl(block: Block) -> str:
    return str(block.content["cache_control"].get("ttl", "5m"))


def _signature(prefix: str, text: str, previous: str) -> str:
    """It names the thinking block before it, so that a gap in the chain shows. No state is needed."""
    own = hashlib.sha256(f"{prefix}{text}".encode("utf-8", "replace")).hexdigest()[:16]
    return own + previous[:16]


def _invalid_blocks(blocks: Sequence[Block]) -> Iterator[str]:
    """The oldest thinking blocks may be left out. Nothing else before a block may change."""
    previous = prefix = ""
    for before, block in zip(blocks, blocks[1:], strict=False):  # noqa: RUF007
        if block.place.endswith(".0"):
            prefix = before.prefix
        if block.content.get("type") == "text" and not block.content["text"].strip():
            yield f"{block.place}: text content blocks must contain non-whitespace text"
        if block.content.get("type") == "thinking":
            signature = block.content.get("signature", "")
            if signature != _signature(prefix, block.content["thinking"], previous or signature[16:]):
                yield (
                    f"{block.place}: Invalid `signature` in `thinking` block. "
                    "The block is bound to a different conversation."
                )
            previous = signature


def _unpaired(messages: Sequence[Json]) -> Iterator[str]:
    seen: set[str] = set()
    waiting: list[str] = []
    for index, message in enumerate([*messages, {"content": []}]):
        content = _listed(message["content"])
        results = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        if extra := [each for each in results if each not in waiting or results.count(each) > 1]:
            yield f"messages.{index}: unexpected `tool_use_id` found in `tool_result` blocks: {extra[0]}"
        if missing := [each for each in waiting if each not in results]:
            yield (
                f"messages.{index - 1}: `tool_use` ids were found without `tool_result` blocks "
                f"immediately after: {', '.join(missing)}"
            )
        waiting = [block["id"] for block in content if block["type"] == "tool_use"]
        if len(seen | set(waiting)) < len(seen) + len(waiting):
            yield f"messages.{index}: `tool_use` ids must be unique"
        seen.update(waiting)


def _bad_breakpoints(blocks: Sequence[Block]) -> Iterator[str]:
    ttls = [_ttl(block) for block in blocks if block.content.get("cache_control")]
    if len(ttls) > _MAX_BREAKPOINTS:
        yield f"A maximum of {_MAX_BREAKPOINTS} blocks with cache_control may be provided."
    if ttls != sorted(ttls):
        yield "A cache_control block with ttl='1h' must not come after one with ttl='5m'."
