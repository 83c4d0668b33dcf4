"""Reads the SDK's transcript entries, to decide where a turn that was cut short can go on from."""

from collections.abc import Container, Iterator, Sequence

from flower_ls.domain.record import Json
from flower_ls.domain.tools import OUR_PREFIX, has_effects


def worth_keeping(turn: Sequence[Json], called: Container[str], returned: Container[str]) -> int:
    """How many of a cut turn's entries to keep. With 0, its message is sent again.

    `called` and `returned` are the ids that the journal has. What comes after them happened while the
    session was being ended, and misleads: a killed command's exit code, a call that was blocked.

    A last reply that would have ended the turn is dropped too, since the runtime never acted on it and
    the model would take it for done. One that also changed something stays.
    """
    end = next(
        (index for index, entry in enumerate(turn) if not _journaled(entry, called, returned)), len(turn)
    )
    replies: dict[str, list[int]] = {}
    for index, entry in enumerate(turn[:end]):
        if entry.get("type") == "assistant" and entry["message"].get("model") != "<synthetic>":
            replies.setdefault(entry["message"].get("id", ""), []).append(index)
    if not replies:
        return 0
    last = list(replies.values())[-1]
    tools = [block["name"] for block in blocks([turn[index] for index in last], "tool_use")]
    ends_turn = not tools or any(tool.startswith(OUR_PREFIX) for tool in tools)
    if ends_turn and not any(map(has_effects, tools)):
        return last[0] if len(replies) > 1 else 0
    return end


def _journaled(entry: Json, called: Container[str], returned: Container[str]) -> bool:
    calls, results = blocks([entry], "tool_use"), blocks([entry], "tool_result")
    return all(call["id"] in called for call in calls) and all(
        each["tool_use_id"] in returned for each in results
    )


def blocks(entries: Sequence[Json], kind: str) -> Iterator[Json]:
    """The content blocks of type `kind` in `entries`."""
    for entry in entries:
        content = entry["message"].get("content") if entry.get("type") in ("user", "assistant") else None
        if isinstance(content, list):
            yield from (block for block in content if block.get("type") == kind)
