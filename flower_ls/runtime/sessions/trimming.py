"""Decides when a transcript is trimmed. A cut voids the prompt cache, so it waits for that to be cold."""

from collections.abc import Callable
from datetime import datetime

from flower_ls.domain import entries as e
from flower_ls.domain.record import Json
from flower_ls.domain.trimming import old_and_large, old_denials, trimmed
from flower_ls.domain.window import tokens_in
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.wording import message


def trim_if_due(lineage: Lineage) -> None:
    session, run = lineage.state, lineage.run
    idle_s = (
        (run.task.clock.now() - datetime.fromisoformat(session.last_at)).total_seconds()
        if session.last_at
        else 0
    )
    wanted, is_cold = run.state.options.trim, idle_s > session.cache_s
    if wanted or (wanted is None and is_cold):
        entries = as_loaded(lineage)(lineage.transcript.read())
        _cut(lineage, old_and_large(entries), old_denials(entries, run.settings.keep_denials))
    if session.handoff:
        _make_room_to_write(lineage)


def _make_room_to_write(lineage: Lineage) -> None:
    """One round of large reads can pass the window itself. The newest go, which keeps most of the cache."""
    window = lineage.window
    excess = lineage.state.level - (window.size - window.headroom // 2)
    if excess > 0:
        newest = {}
        for call_id, text in reversed(
            old_and_large(as_loaded(lineage)(lineage.transcript.read()), 0).items()
        ):
            if excess > 0:
                newest[call_id], excess = text, excess - tokens_in(text)
        _cut(lineage, newest, [])


def _cut(lineage: Lineage, large: dict[str, str], denials: list[str]) -> None:
    run = lineage.run
    pointers = {
        call_id: message("pointer", size=len(text), path=run.spill.save(text))
        for call_id, text in large.items()
    }
    if pointers or denials:
        # Less than the estimate, which errs on the high side: the handoff must not come late.
        saved = sum(map(tokens_in, large.values())) // 2
        run.task.record(
            e.Trimmed(
                key=lineage.key,
                role=lineage.spec.name,
                pointers=pointers,
                dropped=tuple(denials),
                saved=saved,
            )
        )


def as_loaded(lineage: Lineage) -> Callable[[list[Json]], list[Json]]:
    """Applies every cut that the journal has for the session, so that each load gives the same bytes."""
    cuts = lineage.state.cuts
    pointers = {call_id: text for cut in cuts for call_id, text in cut.pointers.items()}
    dropped = {call_id for cut in cuts for call_id in cut.dropped}
    return lambda entries: trimmed(entries, pointers, dropped) if cuts else entries
