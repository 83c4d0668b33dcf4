"""Shrinks a transcript as it is loaded. The stored copy is unchanged, and calls keep their results."""

from collections.abc import Collection, Mapping, Sequence
from itertools import dropwhile

from flower_ls.domain.record import Json
from flower_ls.domain.transcript import blocks, content_of, with_content

KEEP_RECENT = 8
"""This many of the latest results are never replaced by pointers."""
LARGE = 2_000
_THINKING = ("thinking", "redacted_thinking")
_DENIALS = ("PreToolUse:", "<tool_use_error>Error: No such tool available")


def text_of(result: Json) -> str | None:
    """Returns None for a result that contains anything other than text, such as an image."""
    content = result.get("content", "")
    if isinstance(content, str):
        return content
    return (
        "\n".join(each["text"] for each in content)
        if all(each["type"] == "text" for each in content)
        else None
    )


def old_and_large(entries: Sequence[Json], keep_recent: int = KEEP_RECENT) -> dict[str, str]:
    """The texts that may become pointers, by the id of their call."""
    texts = (
        (result["tool_use_id"], text_of(result))
        for result in list(blocks(entries, "tool_result"))[: -keep_recent or None]
    )
    return {call_id: text for call_id, text in texts if text and len(text) > LARGE}


def old_denials(entries: Sequence[Json], keep: int) -> list[str]:
    """Many denials make a model give up on allowed actions, but the latest keeps it from retrying."""
    denied = [
        result["tool_use_id"]
        for result in blocks(entries, "tool_result")
        if result.get("is_error") and (text_of(result) or "").startswith(_DENIALS)
    ]
    # The service requires the last reply to be sent back unchanged.
    last = next((_reply_id(entry) for entry in reversed(entries) if _reply_id(entry)), None)
    in_last = {
        call["id"] for call in blocks([each for each in entries if _reply_id(each) == last], "tool_use")
    }
    return [call_id for call_id in denied[: max(0, len(denied) - keep)] if call_id not in in_last]


def has_signed_thinking(entries: Sequence[Json]) -> bool:
    """Claude's signature on a thinking block covers all that comes before it, so that must not change."""
    return any(map(_is_signed, entries))


def precedes_thinking(entries: Sequence[Json], call_ids: Collection[str]) -> bool:
    """Whether changing the result of one of these calls would invalidate a signature."""
    later = dropwhile(
        lambda entry: not any(b.get("tool_use_id") in call_ids for b in content_of(entry)), entries
    )
    return any(map(_is_signed, later))


def trimmed(
    entries: Sequence[Json], pointers: Mapping[str, str], dropped: Collection[str], thinking_before: int = 0
) -> list[Json]:
    """`entries` with the results in `pointers` replaced by that text, and the calls in `dropped` gone.

    Signed thinking before the position `thinking_before` is gone too, which the API allows.
    """
    calls: dict[str | None, set[str]] = {}
    for entry in entries:
        calls.setdefault(_reply_id(entry), set()).update(call["id"] for call in blocks([entry], "tool_use"))
    # A reply that loses all its calls is dropped entirely, to avoid two consecutive replies.
    emptied = {reply for reply, ids in calls.items() if ids and ids <= set(dropped)}
    kept, parents = [], {}
    for position, entry in enumerate(entries):
        unsigned = position < thinking_before and _is_signed(entry)
        edited = None if _reply_id(entry) in emptied else _edited(entry, pointers, dropped, unsigned)
        if edited is None:
            parents[entry.get("uuid")] = entry.get("parentUuid")
        else:
            kept.append(edited)

    def surviving(parent: str | None) -> str | None:
        while parent is not None and parent in parents:
            parent = parents[parent]
        return parent

    return [{**e, "parentUuid": surviving(e["parentUuid"])} if "parentUuid" in e else e for e in kept]


def _reply_id(entry: Json) -> str | None:
    return entry["message"].get("id") if entry.get("type") == "assistant" else None


def _edited(
    entry: Json, pointers: Mapping[str, str], dropped: Collection[str], unsigned: bool
) -> Json | None:
    if not (content := content_of(entry)):
        return entry
    left = [
        {**block, "content": pointers[block["tool_use_id"]]}
        if block.get("tool_use_id") in pointers
        else block
        for block in content
        if block.get("tool_use_id", block.get("id")) not in dropped
        and not (unsigned and block["type"] in _THINKING)
    ]
    return with_content(entry, left) if left else None


def _is_signed(entry: Json) -> bool:
    """Other vendors' models do not sign their thinking, and some require it to be sent back."""
    has_thinking = any(block["type"] in _THINKING for block in content_of(entry))
    return has_thinking and "claude" in entry["message"].get("model", "").lower()
