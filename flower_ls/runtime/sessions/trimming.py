"""Decides how a transcript is edited as it is loaded. Each edit is journaled, so every load is the same."""

from collections.abc import Mapping, Sequence

from flower_ls.domain import entries as e
from flower_ls.domain.record import Json
from flower_ls.domain.transcript import with_neutral_stop_notes, with_unique_ids
from flower_ls.domain.trimming import (
    has_signed_thinking,
    old_and_large,
    old_denials,
    precedes_thinking,
    trimmed,
)
from flower_ls.domain.window import tokens_in
from flower_ls.prompts import message
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.store.transcripts import WAS_MASKED


def loaded(lineage: Lineage) -> list[Json]:
    """The session's transcript as it is passed to the binary."""
    cuts, entries = lineage.state.cuts, with_unique_ids(lineage.transcript.read())
    if cuts:
        pointers = {call_id: text for cut in cuts for call_id, text in cut.pointers.items()}
        dropped = {call_id for cut in cuts for call_id in cut.dropped}
        entries = trimmed(entries, pointers, dropped, max(cut.thinking_before for cut in cuts))
    return with_neutral_stop_notes(entries)


def trim_if_due(lineage: Lineage, prompt_hash: str) -> None:
    """Trimming invalidates cached prompts and signed thinking, so by default it runs only without them."""
    session, run = lineage.state, lineage.run
    if _prefix_has_changed(lineage, prompt_hash) and has_signed_thinking(loaded(lineage)):
        _record(lineage, {}, (), saved=0, drops_thinking=True)
    is_cold = lineage.idle_s > session.cache_s
    if (wanted := run.state.options.trim) or (wanted is None and is_cold):
        entries = loaded(lineage)
        if wanted or not has_signed_thinking(entries):
            _cut(lineage, entries, old_and_large(entries), old_denials(entries, run.settings.keep_denials))
    if session.handoff:
        _make_room_to_write(lineage)


def remove_images(lineage: Lineage, call_ids: Sequence[str]) -> None:
    """Only for results that the model has not responded to, so no thinking depends on them."""
    _record(lineage, dict.fromkeys(call_ids, message("no_images")), (), saved=0, drops_thinking=False)


def _prefix_has_changed(lineage: Lineage, prompt_hash: str) -> bool:
    """Whether the next request will differ from the last one in what comes before a thinking block."""
    if (turn := lineage.state.turn) is None:
        return lineage.state.started.joined
    return (turn.model, turn.prompt_hash) != (lineage.model or "", prompt_hash) or any(
        WAS_MASKED in each for each in lineage.transcript.read(turn.mark)
    )


def _make_room_to_write(lineage: Lineage) -> None:
    """Large reads can overflow the window in one round. Cutting the newest keeps most of the cache."""
    window = lineage.window
    excess = lineage.state.level - (window.size - window.headroom // 2)
    if excess > 0:
        entries, newest = loaded(lineage), {}
        for call_id, text in reversed(old_and_large(entries, 0).items()):
            if excess > 0:
                newest[call_id], excess = text, excess - tokens_in(text)
        _cut(lineage, entries, newest, [])


def _cut(lineage: Lineage, entries: list[Json], large: Mapping[str, str], denials: Sequence[str]) -> None:
    pointers = {
        call_id: message("pointer", size=len(text), path=lineage.run.spill.save(text))
        for call_id, text in large.items()
    }
    if pointers or denials:
        # Count half of the estimate, which runs high, so that the handoff is not late.
        saved = sum(map(tokens_in, large.values())) // 2
        drops_thinking = precedes_thinking(entries, {*pointers, *denials})
        _record(lineage, pointers, denials, saved=saved, drops_thinking=drops_thinking)


def _record(
    lineage: Lineage, pointers: dict[str, str], dropped: Sequence[str], *, saved: int, drops_thinking: bool
) -> None:
    lineage.task.record(
        e.Trimmed(
            key=lineage.key,
            role=lineage.spec.name,
            pointers=pointers,
            dropped=tuple(dropped),
            saved=saved,
            thinking_before=len(lineage.transcript) if drops_thinking else 0,
        )
    )
