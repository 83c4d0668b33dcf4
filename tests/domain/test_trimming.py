"""The edits of a transcript keep it one that the service accepts."""

import copy
import itertools

from hypothesis import given
from hypothesis import strategies as st

from flower_ls.domain.transcript import blocks, entries_to_keep
from flower_ls.domain.trimming import KEEP_RECENT, old_and_large, old_denials, trimmed

RESULTS = {
    "small": {"content": "ok"},
    "large": {"content": [{"type": "text", "text": "x" * 3000}]},
    "image": {"content": [{"type": "text", "text": "x" * 3000}, {"type": "image", "source": {}}]},
    "failed": {"content": "Exit code 1", "is_error": True},
    "denied": {"content": "PreToolUse:Write hook error: no", "is_error": True},
}


@st.composite
def transcripts(draw):
    """As the binary writes them: one entry for each block, chained by their parents."""
    entries, numbers = [], itertools.count()

    def add(kind, **message):
        parent = next((entry["uuid"] for entry in reversed(entries) if "uuid" in entry), None)
        entries.append({"type": kind, "uuid": f"u{next(numbers)}", "parentUuid": parent, "message": message})

    add("user", content="Go")
    for reply, outcomes in enumerate(
        draw(st.lists(st.lists(st.sampled_from(list(RESULTS)), min_size=1, max_size=3), max_size=12))
    ):
        if draw(st.booleans()):
            add("assistant", id=f"m{reply}", content=[{"type": "thinking", "thinking": "Hm"}])
        ids = [f"{outcome}-{next(numbers)}" for outcome in outcomes]
        for id_ in ids:
            add("assistant", id=f"m{reply}", content=[{"type": "tool_use", "id": id_, "name": "Bash"}])
        for id_, outcome in zip(ids, outcomes, strict=True):
            add("user", content=[{"type": "tool_result", "tool_use_id": id_, **RESULTS[outcome]}])
        if draw(st.booleans()):
            add("attachment")
            entries.append({"type": "queue-operation"})
    return entries


def cut(entries, keep):
    return dict.fromkeys(old_and_large(entries), "pointer"), old_denials(entries, keep)


def ids(entries, kind, field):
    return [block[field] for block in blocks(entries, kind)]


@given(transcripts(), st.integers(0, 3))
def test_a_trimmed_transcript_is_whole(entries, keep):
    stored, (pointers, dropped) = copy.deepcopy(entries), cut(entries, keep)
    after = trimmed(entries, pointers, dropped)
    assert entries == stored

    calls = ids(after, "tool_use", "id")
    assert (
        calls
        == ids(after, "tool_result", "tool_use_id")
        == [id_ for id_ in ids(entries, "tool_use", "id") if id_ not in dropped]
    )
    chained = [entry for entry in after if "uuid" in entry]
    assert [entry["parentUuid"] for entry in chained] == [None, *(entry["uuid"] for entry in chained[:-1])]
    replies = [entry for entry in after if entry["type"] == "assistant"]
    for _, reply in itertools.groupby(replies, lambda entry: entry["message"]["id"]):
        assert ids(list(reply), "tool_use", "id"), "a reply without a call would join the next"
    assert sum(e["type"] == "attachment" for e in after) == sum(e["type"] == "attachment" for e in entries)

    assert all(id_.startswith("denied") for id_ in dropped)
    denials = [id_ for id_ in ids(entries, "tool_use", "id") if id_.startswith("denied")]
    assert not set(denials[len(denials) - keep :] if keep <= len(denials) else denials) & set(dropped)
    old = ids(entries, "tool_use", "id")[:-KEEP_RECENT]
    assert list(pointers) == [id_ for id_ in old if id_.startswith("large")]
    assert all(
        block["content"] == "pointer"
        for block in blocks(after, "tool_result")
        if block["tool_use_id"] in pointers
    )


@given(transcripts(), st.data())
def test_a_cut_gives_the_same_beginning_however_the_transcript_grows(entries, data):
    ends = [
        index + 1
        for index, entry in enumerate(entries)
        if len(ids(entries[: index + 1], "tool_use", "id"))
        == len(ids(entries[: index + 1], "tool_result", "tool_use_id"))
        and entry["type"] != "assistant"
    ]
    earlier = entries[: data.draw(st.sampled_from(ends))]
    loaded = trimmed(earlier, *cut(earlier, 1))
    assert trimmed(entries, *cut(earlier, 1))[: len(loaded)] == loaded


@given(transcripts(), st.data())
def test_what_is_kept_of_a_cut_turn_has_no_result_without_its_call_and_nothing_that_the_journal_lacks(
    entries, data
):
    calls = ids(entries, "tool_use", "id")
    called = calls[: data.draw(st.integers(0, len(calls)))]
    returned = called[: data.draw(st.integers(0, len(called)))]
    kept = entries[: entries_to_keep(entries, called, returned)]
    assert set(ids(kept, "tool_result", "tool_use_id")) <= set(returned) & set(ids(kept, "tool_use", "id"))
    assert set(ids(kept, "tool_use", "id")) <= set(called)
