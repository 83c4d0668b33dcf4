"""Resumes a turn that was interrupted by a stop, a crash, a pause or a failed request."""

from flower_ls.domain import entries as e
from flower_ls.domain.state import RECENT_JOBS
from flower_ls.domain.tools import FILE_WRITERS, SUBMIT_HANDOFF, has_effects
from flower_ls.domain.transcript import blocks, entries_to_keep, unacted, with_unique_ids
from flower_ls.prompts import message
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.task.task import Task

_RECAP_ENTRIES = 400


def pick_up(lineage: Lineage, unanswered: str, *, interrupted: bool) -> str:
    """Truncates the transcript to a point where the turn can resume, and returns the message to send.

    The message starts with `unanswered` if nothing of the turn is left.
    """
    task, session, transcript = lineage.task, lineage.state, lineage.transcript
    assert session.turn is not None
    key, since = session.started.key, session.turn_seq
    made = {call.call_id: call for call in task.entries(e.ToolCalled, since) if call.key == key}
    results = {result.call_id: result for result in task.entries(e.ToolReturned, since) if result.key == key}
    turn = with_unique_ids(transcript.read())[session.turn.mark :]
    kept = turn[: entries_to_keep(turn, made, results)]
    transcript.truncate(session.turn.mark + len(kept))

    # A call is journaled before it runs. After a power failure, the transcript may not have it.
    shown = {block["tool_use_id"] for block in blocks(kept, "tool_result")}
    calls = [
        (call, results.get(id_)) for id_, call in made.items() if id_ not in shown and _may_have_acted(call)
    ]
    return message(
        "pick_up",
        unanswered="" if kept else unanswered,
        calls=calls,
        unacted=unacted(kept),
        interrupted=interrupted,
    )


def _may_have_acted(call: e.ToolCalled) -> bool:
    is_ours = call.tool.islower() and not call.tool.startswith("mcp__")  # as the journal names them
    return not is_ours and has_effects(call.tool)


def recap(task: Task, key: str | None = None, *, activity: bool = True) -> str:
    """Summarises recent activity from the journal, for the session `key` or the whole task."""
    recent = task.store.journal.after(task.id, max(0, task.seq - _RECAP_ENTRIES), _RECAP_ENTRIES)
    doings = [
        stamped.entry
        for stamped in recent
        if isinstance(stamped.entry, e.Said | e.ToolCalled)
        and key in (None, stamped.entry.key)
        and getattr(stamped.entry, "tool", None) != SUBMIT_HANDOFF
    ]
    state = task.state
    is_worker = key is not None and state.sessions[key].started.job_id is not None
    return message(
        "recap",
        questions=[] if is_worker else [question for question in state.questions.values() if question.role],
        jobs=[] if is_worker else list(state.jobs.values())[-RECENT_JOBS:],
        verdict=None if is_worker else state.verdict,
        files=list(
            dict.fromkeys(
                each.path for each in doings if isinstance(each, e.ToolCalled) and each.tool in FILE_WRITERS
            )
        ),
        doings=doings[-60:] if activity else [],
    )
