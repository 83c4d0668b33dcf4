"""Divides a task's journal into its requests (the first, and each follow-up) and its rounds."""

import sys
from typing import NamedTuple

from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput
from flower_ls.runtime.task.task import Task


class Request(NamedTuple):
    number: int
    """0 for the first."""
    texts: tuple[str, ...]
    """The prompt, or the messages that reopened the task. An edit of the goal has none."""
    added: tuple[str, ...]
    """The messages that came while it ran."""
    seqs: range
    done: e.StatusChanged | None


def requests(task: Task) -> list[Request]:
    found = [Request(0, (task.state.prompt,), (), range(1, sys.maxsize), None)]
    waiting: list[str] = []
    for seq, _, entry in sorted([*task.stamped(e.StatusChanged), *task.stamped(e.MessageQueued)]):
        last = found[-1]
        if isinstance(entry, e.MessageQueued) and entry.message_id in task.state.withdrawn:
            continue
        if isinstance(entry, e.MessageQueued) and last.done:
            waiting.append(entry.text)
        elif isinstance(entry, e.MessageQueued):
            found[-1] = last._replace(added=(*last.added, entry.text))
        elif isinstance(entry, e.StatusChanged) and entry.status == "done":
            found[-1] = last._replace(done=entry, seqs=range(last.seqs.start, seq))
        elif last.done:
            found.append(Request(len(found), tuple(waiting), (), range(last.seqs.stop, sys.maxsize), None))
            waiting.clear()
    return found


def seqs_of_follow_up(task: Task, number: int) -> range:
    if number >= len(found := requests(task)):
        known = ", ".join(map(str, range(len(found))))
        raise InvalidInput(f"There is no follow-up {number}. The task has: {known} (0 is the first request).")
    return found[number].seqs


def seqs_of_round(task: Task, number: int) -> range:
    starts = [
        (entry.attempt, seq)
        for seq, _, entry in task.stamped(e.AttemptStarted)
        if isinstance(entry, e.AttemptStarted)
        and entry.step == (task.state.work_step or task.state.judged_step)
    ]
    if (start := dict(starts).get(number)) is None:
        known = ", ".join(str(attempt) for attempt, _ in starts) or "none yet"
        raise InvalidInput(f"There is no round {number}. The task's rounds are: {known}.")
    request = next(each for each in requests(task) if start in each.seqs)
    return range(start, min([request.seqs.stop, *(seq for _, seq in starts if seq > start)]))


def verdict_seqs(task: Task) -> dict[int, int]:
    """Each round's first verdict in the task's present tree. Rounds are those of the latest judged step."""
    step, repeat, seqs = None, None, dict[int, int]()
    for seq, _, entry in sorted([*task.stamped(e.AttemptStarted), *task.stamped(e.VerdictChanged)]):
        if isinstance(entry, e.AttemptStarted) and entry.is_work:
            step = entry.step
        elif isinstance(entry, e.VerdictChanged) and entry.verdict != repeat:
            repeat = replace(entry.verdict, stale=True)  # it may be recorded during the next step
            if step == task.state.work_step and seq > task.state.tree_seq:
                seqs.setdefault(entry.verdict.round, seq)
    return seqs


def quick_edits(task: Task) -> list[Task]:
    """Those that build on the task, and that `gc` has not removed."""
    return [task.peers[id_] for id_ in task.state.quick_edits if id_ in task.peers]
