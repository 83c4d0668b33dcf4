"""Reads the SDK's transcript entries, to decide where a turn that was cut short can go on from."""

from collections.abc import Iterator, Sequence

from flower_ls.domain.record import Json
from flower_ls.domain.tools import OUR_PREFIX, has_effects


def worth_keeping(turn: Sequence[Json]) -> int:
    """How many of a cut turn's entries to keep. With 0, its message is sent again.

    A last reply that would have ended the turn is dropped, since the journal does not have it and the
    model would take it for done. One that also changed something stays.
    """
    replies: dict[str, list[int]] = {}
    for index, entry in enumerate(turn):
        if entry.get("type") == "assistant" and entry["message"].get("model") != "<synthetic>":
            replies.setdefault(entry["message"].get("id", ""), []).append(index)
    if not replies:
        return 0
    last = list(replies.values())[-1]
    tools = [block["name"] for block in blocks([turn[index] for index in last], "tool_use")]
    ends_turn = not tools or any(tool.startswith(OUR_PREFIX) for tool in tools)
    if ends_turn and not any(map(has_effects, tools)):
        return last[0] if len(replies) > 1 else 0
    return len(turn)


def blocks(entries: Sequence[Json], kind: str) -> Iterator[Json]:
    """The content blocks of type `kind` in `entries`."""
    for entry in entries:
        content = (
            entry.get("message", {}).get("content") if entry.get("type") in ("user", "assistant") else None
        )
        if isinstance(content, list):
            yield from (block for block in content if block.get("type") == kind)
