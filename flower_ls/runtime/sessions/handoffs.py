"""Hands a full session's work to a new session through a file. This does not count as an attempt."""

import re

import msgspec

from flower_ls.domain import entries as e
from flower_ls.domain import plan
from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.faults import Fault
from flower_ls.domain.handoff import Handoff, render
from flower_ls.domain.text import one_line
from flower_ls.prompts import message
from flower_ls.runtime.sessions.lineage import Lineage, learn_window
from flower_ls.runtime.sessions.resumption import recap
from flower_ls.runtime.task.errors import SessionFailed, StepAbort
from flower_ls.runtime.task.task import Task

WRITING_TURNS = 2
DEGRADED_IN_A_ROW = 2
IDLE_GENERATIONS = 8
_OWN_CAUSES = {
    "overflow": "the context overflowed",
    "transcript": "the session could not be resumed",
    "max_turns": "writing one failed",
}
_LARGER = "Set the model's real window with --window or FLOWER_WINDOW, then resume."


def is_full(lineage: Lineage, level: int) -> bool:
    return lineage.hands_off and level >= lineage.window.threshold


def note_level(lineage: Lineage, level: int) -> None:
    """Announces, once, that a handoff is near."""
    if lineage.hands_off and not lineage.state.near and level >= lineage.window.near:
        lineage.task.record(_entry(lineage, "near", level))


def begin(lineage: Lineage, level: int, pending: str = "") -> None:
    """`pending` is the message that did not fit. The next session receives it."""
    stop_if_futile(lineage)
    near = [] if lineage.state.near else [_entry(lineage, "near", level)]
    lineage.task.record(*near, _entry(lineage, "writing", level, pending=pending))


def request(lineage: Lineage, picked_up: str) -> str:
    """The message that requests the handoff, after any notes about an interrupted turn."""
    text = message("handoff", first=lineage.state.writing_turns == 0)
    return picked_up if text in picked_up else f"{picked_up}\n\n{text}".lstrip()


async def finish_if_written(lineage: Lineage) -> bool:
    """Completes the handoff once the session has submitted it or has used up its turns."""
    session = lineage.state
    intents = session.ended.intents if session.ended and session.writing_turns else ()
    if intents:
        await _hand_over(lineage, msgspec.convert(intents[0].input, Handoff, strict=False))
    elif session.writing_turns >= WRITING_TURNS:
        await _hand_over(lineage, _from_journal(lineage), degraded="the session did not write one")
    return lineage.state.handoff is None


async def replace_session(lineage: Lineage, fault: Fault, pending: str) -> None:
    """Starts a new session from the journal, when a fault prevents both continuing and a handoff."""
    run, role = lineage.run, lineage.spec.name
    if fault.kind == "overflow":
        learn_window(fault.text, lineage.model, run.settings)
        if not lineage.state.floor:
            problem = f"The {role}'s very first request is too large for the model: {fault.text}"
            raise StepAbort(
                f"{problem}\nUse a model with a larger window, or shorten the request.",
                reason="startup_floor",
            )
        if not run.state.options.handoff:
            raise SessionFailed(f"The {role}'s context is full, and handoffs are off: {fault.text}")
    else:
        notice = f"The {role}'s session cannot continue ({one_line(fault.text, 500)}). A new one takes over."
        run.task.record(e.Warned(code="session_lost", text=notice))
    cause = _OWN_CAUSES.get(fault.kind)
    refused = None if cause else fault.kind
    await _hand_over(
        lineage, _from_journal(lineage, refused), cause or "the service refused the session", pending, refused
    )


def stop_if_futile(lineage: Lineage) -> None:
    """Stops a lineage that would keep paying for handoffs without making progress."""
    session, role = lineage.state, lineage.spec.name
    if is_full(lineage, session.floor):
        window = lineage.window
        raise StepAbort(
            f"The {role} starts at {session.floor} tokens, which is over the handoff threshold of "
            f"{window.threshold} for a window of {window.size} ({window.source}). {_LARGER}",
            reason="startup_floor",
        )
    if session.degraded_in_a_row >= DEGRADED_IN_A_ROW:
        raise StepAbort(
            f"{DEGRADED_IN_A_ROW} handoffs of the {role} in a row were degraded, so it is losing context. "
            f"The window is assumed to be {lineage.window}. {_LARGER}",
            reason="degraded_handoffs",
        )
    if session.idle_generations >= IDLE_GENERATIONS:
        problem = f"The {role} has filled its context {IDLE_GENERATIONS} times without a change to any file."
        if session.predecessor and session.predecessor.fault:
            problem = (
                f"The {role} has had {IDLE_GENERATIONS} sessions without a change to any file. "
                "The model's service refused the last one."
            )
        raise StepAbort(f"{problem} Resume with a message that gives it guidance.", reason="no_progress")


def document_on_disk(task: Task, handoff: e.HandoffChanged) -> str:
    """Reads the handoff file, which the user may have edited. Falls back to the journal's copy."""
    try:
        return decode((task.notes.folder(task.state) / handoff.file).read_bytes())
    except (OSError, InvalidInput):
        return handoff.markdown


async def _hand_over(
    lineage: Lineage,
    handoff: Handoff,
    degraded: str | None = None,
    pending: str = "",
    fault: str | None = None,
) -> None:
    task, session = lineage.task, lineage.state
    tree = await lineage.snapshot()
    markdown = render(
        handoff,
        document_on_disk(task, session.predecessor) if session.predecessor else "",
        degraded=degraded,
        plan=plan.render(task.state.plan) if lineage.spec.plans else "",
    )
    name = re.sub(r"\W+", "-", f"{lineage.spec.name}-{lineage.key}")
    file = f"handoffs/{name}-{len(session.retired) + 1}.md"
    if not lineage.run.aside:  # the oracle's text must not reach other roles through the workbench
        task.notes.write(task.state, file, markdown)
    done = _entry(
        lineage,
        "done",
        session.level,
        pending=session.handoff.pending if session.handoff else pending,
        file=file,
        path=None if lineage.run.aside else str(task.notes.folder(task.state) / file),
        markdown=markdown,
        degraded=degraded is not None,
        tree=tree,
        fault=fault,
    )
    task.record(done, lineage.new_session())


def _from_journal(lineage: Lineage, fault: str | None = None) -> Handoff:
    """Builds a handoff from the journal. After a decline, omits activity that would be declined again."""
    task, earlier = lineage.task, lineage.state.predecessor
    before = document_on_disk(task, earlier) if earlier and not earlier.degraded else ""
    return Handoff(
        doing=recap(task, lineage.key, activity=fault != "declined"),
        decided=before.partition("\n## Decided\n")[2].partition("\n## Next\n")[0],
        next=message("look_first", fault=fault),
    )


def _entry(lineage: Lineage, phase: e.HandoffPhase, level: int, **more: object) -> e.HandoffChanged:
    window = lineage.window
    entry = e.HandoffChanged(
        key=lineage.key,
        role=lineage.spec.name,
        job_id=lineage.job_id,
        phase=phase,
        context=level,
        window=window.size,
        window_source=window.source,
    )
    return msgspec.structs.replace(entry, **more)
