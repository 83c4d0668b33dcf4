"""Tells a client without a view of its own how the tasks are going: by progress, and by messages."""

from collections.abc import Callable

from flower_ls.domain import entries as e
from flower_ls.domain.prices import dollars
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import one_line
from flower_ls.runtime.task import Task
from flower_ls.server.lsp.peer import Level, Peer
from flower_ls.server.lsp.progress import Progress, Progresses
from flower_ls.server.lsp.sheet import cost_and_budget, cost_of

_STEPS = {"clarify": "clarifying", "goal": "setting the goal"}
_IN_THE_APPROVAL = ("unverifiable", "too_many_checks", "check_dropped")


class Reports:
    def __init__(self, peer: Peer, progresses: Progresses, stop: Callable[[Task], None]) -> None:
        self._peer, self._progresses, self._stop = peer, progresses, stop
        self._running: dict[Task, Progress] = {}
        self._undelivered: set[tuple[Task, str]] = set()

    def progress(self, task: Task) -> None:
        if task.state.active:
            if task not in self._running:
                title = one_line(task.state.title, 40)
                self._running[task] = self._progresses.begin("task", title, lambda: self._stop(task), None)
            if self._peer.outbox.has_room:
                self._running[task].report(_standing(task.state))
        elif progress := self._running.pop(task, None):
            progress.end(_standing(task.state))

    def announce(self, task: Task, entry: e.Entry) -> None:
        match entry:
            case e.StatusChanged() if entry.status not in ("running", "waiting"):
                level = {"done": Level.INFO, "failed": Level.ERROR}.get(entry.status, Level.WARNING)
                ending = f"{_status(entry).capitalize()} · {cost_of(task.state)}. {entry.message or ''}"
                self._peer.tell(ending.strip(), Level.INFO if entry.reason == "user" else level)
            case e.Warned() if entry.code not in _IN_THE_APPROVAL:
                self._peer.tell(entry.text, Level.WARNING)
            case e.MessageQueued():
                self._undelivered.add((task, entry.message_id))
                self._peer.tell(f"Queued: {one_line(entry.text, 60)}")
            case e.MessageDelivered() if (task, entry.message_id) in self._undelivered:
                self._undelivered.remove((task, entry.message_id))
                self._peer.tell(f"Your message has reached the {entry.role.replace('_', ' ')}.")
            case _:
                pass


def cost_report(state: TaskState) -> str:
    shares = sorted(state.cost_by("role").items(), key=lambda share: -share[1])
    roles = ", ".join(f"{role.replace('_', ' ')} {dollars(cost)}" for role, cost in shares)
    oracle = f" The oracle has cost {dollars(state.oracle_cost_usd)} more." if state.oracle_cost_usd else ""
    return f"This task has cost {cost_and_budget(state)}{f': {roles}' if roles else ''}.{oracle}"


def _standing(state: TaskState) -> str:
    if state.status.status != "running":
        doing = "waiting for your answer" if state.status.reason == "question" else _status(state.status)
    elif state.step and state.step == state.work_step:
        doing = f"round {state.round}"
    else:
        doing = _STEPS.get(state.step or "", state.step or "starting")
    return f"{doing} · {cost_of(state)}"


def _status(status: e.StatusChanged) -> str:
    return status.status + (f" ({status.reason.replace('_', ' ')})" if status.reason else "")
