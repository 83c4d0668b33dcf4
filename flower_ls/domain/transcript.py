"""Reads and repairs the SDK's transcript entries, and finds where an interrupted turn can continue."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import takewhile

from flower_ls.domain.record import Json
from flower_ls.domain.tools import OUR_PREFIX, SUBMIT_HANDOFF, UPDATE_PLAN, has_effects


def entries_to_keep(turn: Sequence[Json], called: Container[str], returned: Container[str]) -> int:
    """Returns how many entries of an interrupted turn to keep. With 0, its message is sent again.

    `called` and `returned` are the ids that the journal has. What comes after them happened while the
    session was being ended, and is misleading: a killed command's exit code, or a blocked call.

    The last replies that would have ended the turn are dropped too, since the runtime never acted on them
    and the model would assume that it had. A reply that also changed something is kept.
    """
    end = next(
        (index for index, entry in enumerate(turn) if not _journaled(entry, called, returned)), len(turn)
    )
    replies: dict[str, list[int]] = {}
    for index, entry in enumerate(turn[:end]):
        if is_response(entry):
            replies.setdefault(entry["message"].get("id", ""), []).append(index)
    failed = _failed(turn[:end])
    for reply in reversed(replies.values()):
        calls = list(blocks([turn[index] for index in reply], "tool_use"))
        ends_turn = not calls or any(_is_intent(call) and call["id"] not in failed for call in calls)
        if not ends_turn or any(has_effects(call["name"]) for call in calls):
            return end
        end = reply[0]
    return 0


def unacted(kept: Sequence[Json]) -> list[str]:
    """Names our tools that returned "Recorded" in an interrupted turn, but were never acted on."""
    failed = _failed(kept)
    calls = (call for call in blocks(kept, "tool_use") if _is_intent(call) and call["id"] not in failed)
    names = dict.fromkeys(call["name"].removeprefix(OUR_PREFIX) for call in calls)
    return [name for name in names if name != SUBMIT_HANDOFF]


class CallIds:
    """Makes call ids unique. Some gateways restart the numbering in each response."""

    def __init__(self, entries: Sequence[Json] = ()) -> None:
        self._taken = {call["id"] for call in blocks(entries, "tool_use")}
        self._last_number: dict[str, int] = {}

    def unique(self, call_id: str) -> str:
        unique = call_id
        while unique in self._taken:
            self._last_number[call_id] = number = self._last_number.get(call_id, 1) + 1
            unique = f"{call_id}_{number}"
        self._taken.add(unique)
        return unique


def with_unique_ids(entries: Sequence[Json]) -> list[Json]:
    """The binary drops a call whose id it has seen before, with its result."""
    ids, result = CallIds(), []
    renamed: dict[tuple[str | None, str], str] = {}

    def rename(entry: Json, block: Json) -> Json:
        if block.get("type") == "tool_use":
            renamed[entry.get("uuid"), block["id"]] = unique = ids.unique(block["id"])
            return {**block, "id": unique}
        call = entry.get("sourceToolAssistantUUID"), block.get("tool_use_id", "")
        return {**block, "tool_use_id": renamed[call]} if call in renamed else block

    for entry in entries:
        content = content_of(entry)
        result.append(with_content(entry, [rename(entry, block) for block in content]) if content else entry)
    return result


def with_neutral_stop_notes(entries: Sequence[Json]) -> list[Json]:
    """The binary notes that a hook ended the turn, and would send that after the next turn's message.

    Without the note it would insert "No response requested." as the model's reply. So the note stays, as a
    neutral remark before the message.
    """
    neutral = {"rendered": [{"content": "(End of tool results.)"}], "renderedRole": "user"}
    return [
        entry | neutral if entry.get("attachment", {}).get("type") == "hook_stopped_continuation" else entry
        for entry in entries
    ]


def new_images(entries: Sequence[Json]) -> list[str]:
    """The calls that have returned an image since the model last responded."""
    unanswered = list(takewhile(lambda entry: not is_response(entry), reversed(entries)))
    return [result["tool_use_id"] for result in blocks(unanswered, "tool_result") if has_image(result)]


def has_image(result: Json) -> bool:
    content = result.get("content")
    return isinstance(content, list) and any(each["type"] in ("image", "document") for each in content)


def is_response(entry: Json) -> bool:
    """The binary also writes its own errors as assistant entries."""
    return entry.get("type") == "assistant" and entry["message"].get("model") != "<synthetic>"


def is_call_in_text(text: str, tools: Iterable[str]) -> bool:
    """Whether `text` has a tool call that the model or its gateway failed to send as one.

    Code in backticks is a quotation, unless the text ends with it as a block.
    """
    text = re.sub(r"(?s)```(?:(?!```).)*```(\s*\S)?", lambda block: block[1] or block[0], text)
    text = re.sub(r"(?<!`)`[^`\n]+`(?!`)", "", text)
    names = "|".join(map(re.escape, tools)) or "(?!)"
    name = rf"(?:{OUR_PREFIX}|functions\.)?(?:{names})\b"
    forms = (
        # The markers of a chat template, followed by any tool's name or input.
        r"<[|｜]tool[_▁]call|\[TOOL_CALLS\]\S|\bto=functions\.\w|<tool_(call|use)>\s*([{<]|\w+\s*[{<(])",
        rf"<[^<>\s]{{0,20}}?(?:invoke|function|tool_?(?:call|use))(?:=|\s+name=)\W*{name}",
        rf"\[tool[ _]?call:\W*{name}|<{name}>\s*<\w+>|```tool_code\s+{name}",
        rf'"(?:name|tool)":\s*"{name}",\s*"(?:arguments|input|parameters|args)"',
    )
    return re.search("|".join(forms), text, re.IGNORECASE) is not None


def _is_intent(call: Json) -> bool:
    return bool(call["name"].startswith(OUR_PREFIX) and call["name"] != OUR_PREFIX + UPDATE_PLAN)


def _failed(entries: Sequence[Json]) -> set[str]:
    return {result["tool_use_id"] for result in blocks(entries, "tool_result") if result.get("is_error")}


def _journaled(entry: Json, called: Container[str], returned: Container[str]) -> bool:
    calls, results = blocks([entry], "tool_use"), blocks([entry], "tool_result")
    return all(call["id"] in called for call in calls) and all(
        each["tool_use_id"] in returned for each in results
    )


def blocks(entries: Sequence[Json], kind: str) -> Iterator[Json]:
    """The content blocks of type `kind` in `entries`."""
    for entry in entries:
        yield from (block for block in content_of(entry) if block.get("type") == kind)


def content_of(entry: Json) -> list[Json]:
    content = entry["message"].get("content") if entry.get("type") in ("user", "assistant") else None
    return content if isinstance(content, list) else []


def with_content(entry: Json, content: list[Json]) -> Json:
    return {**entry, "message": {**entry["message"], "content": content}}
