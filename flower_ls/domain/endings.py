"""Names a task's status and suggests the commands to run next, for the terminal and for the report."""

import math
from typing import NamedTuple

UNHEARD = "Your last message or edit has not been acted on."
_ANOTHER = {' --new "…"': "archives it and starts another"}
_APPLYING = {" diff": "shows its changes", " apply": "merges them into the workspace"}


class Situation(NamedTuple):
    status: str
    reason: str | None
    round: int
    cost_usd: float
    is_stale: bool
    in_copy: bool
    is_archived: bool
    is_committed: bool
    is_final: bool
    has_news: bool


def next_steps(task: Situation) -> dict[str, str]:
    """Maps the arguments of each command to its effect."""
    suggestions = _suggestions(task)
    if task.in_copy and task.status not in ("queued", "running", "waiting"):
        suggestions = _APPLYING | suggestions if task.status == "done" else suggestions | _APPLYING
    if task.is_final:
        suggestions.pop(' go "…"', None)
    elif task.has_news:
        suggestions = {"": "continues with your last message or edit"} | suggestions
    if task.in_copy or task.is_archived:
        suggestions = {
            arguments: effect for arguments, effect in suggestions.items() if "--new" not in arguments
        }
    return suggestions


def _suggestions(task: Situation) -> dict[str, str]:
    commit = {" commit": f"commits them{' to a new branch' if task.in_copy else ', and none of your own'}"}
    deliver = {" pr": "pushes the branch and opens a draft pull request"} if task.is_committed else commit
    match task.status, task.reason:
        case "running" | "waiting", _:
            return {"": "attaches to the task", " status": "shows its status", " stop": "stops it"}
        case "queued", _:
            return {" status": "shows its status"}
        case "done", _ if task.is_stale:
            again = {' go "…"': "continues with your message, and judges the work again"}
            verify = {" verify": "runs the checks on the files as they are now"}
            return verify | {" diff": "shows its changes"} | deliver | again | _ANOTHER
        case "done", _:
            undo = {} if task.in_copy or task.is_committed else {" undo": "reverts them"}
            further = {' go "…"': "follows up on this task", ' --new "…"': "starts another"}
            return {" diff": "shows its changes"} | deliver | undo | further
        case _, "rounds":
            return {f" --rounds {task.round + 2}": "continues for two more rounds"}
        case _, "budget":
            return {f" --budget {math.ceil(task.cost_usd * 2)}": "continues with a higher budget"}
        case _, "max_time":
            return {"": "continues for the same time again", " --max-time none": "continues without a limit"}
        case _, "no_progress":
            return {' go "…"': "continues with your advice"} | _ANOTHER
        case _, "startup_floor" | "degraded_handoffs":
            return {" --window TOKENS": "retries with another window", " --model NAME": "with another model"}
        case _, "model":
            return {" --model NAME": "continues with another model"}
        case _:
            return {"": "continues from here"} | _ANOTHER


_CAUSES = {
    "user": "at your request",
    "clarify_only": "the brief is written",
    "not_approved": "the goal was not approved",
    "rounds": "out of rounds",
    "budget": "out of budget",
    "queue_budget": "the queue is out of budget",
    "blocked": "its predecessor is not done",
    "slot": "for its turn in the queue",
    "max_time": "out of time",
    "no_progress": "no progress",
    "degraded_handoffs": "its handoffs keep failing",
    "startup_floor": "the window is too small",
    "auth": "the credentials were rejected",
    "quota": "out of quota",
    "question": "for an answer",
}


def status_in_words(status: str, reason: str | None) -> str:
    return f"{status}: {_CAUSES.get(reason, reason.replace('_', ' '))}" if reason else status
