"""Reads the SDK's transcript entries, to decide where a turn that was cut short can go on from."""

from collections.abc import Container, Iterator, Sequence

from flower_ls.domain.record import Json
from flower_ls.domain.tools import OUR_PREFIX, SUBMIT_HANDOFF, UPDATE_PLAN, has_effects


def worth_keeping(turn: Sequence[Json], called: Container[str], returned: Container[str]) -> int:
    """How many of a cut turn's entries to keep. With 0, its message is sent again.

    `called` and `returned` are the ids that the journal has. What comes after them happened while the
    session was being ended, and misleads: a killed command's exit code, a call that was blocked.

    The last replies that would have ended the turn are dropped too, since the runtime never acted on them
    and the model would take them for done. One that also changed something stays.
    """
    end = next(
        (index for index, entry in enumerate(turn) if not _journaled(entry, called, returned)), len(turn)
    )
    replies: dict[str, list[int]] = {}
    for index, entry in enumerate(turn[:end]):
        if entry.get("type") == "assistant" and entry["message"].get("model") != "<synthetic>":
            replies.setdefault(entry["message"].get("id", ""), []).append(index)
    for reply in reversed(replies.values()):
        tools = [block["name"] for block in blocks([turn[index] for index in reply], "tool_use")]
        ends_turn = not tools or any(tool.startswith(OUR_PREFIX) for tool in tools)
        if not ends_turn or any(map(has_effects, tools)):
            return end
        end = reply[0]
    return 0


def unacted(kept: Sequence[Json]) -> list[str]:
    """Our tools that said "Recorded" in what is kept of a cut turn, although its end never came."""
    failed = {result["tool_use_id"] for result in blocks(kept, "tool_result") if result.get("is_error")}
    ours = (call["name"] for call in blocks(kept, "tool_use") if call["id"] not in failed)
    names = (name.removeprefix(OUR_PREFIX) for name in ours if name.startswith(OUR_PREFIX))
    return [name for name in dict.fromkeys(names) if name not in (UPDATE_PLAN, SUBMIT_HANDOFF)]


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
