"""Suggests the commands to run next, given a task's state."""

import math
from collections.abc import Iterator, Mapping

from flower_ls.cli.terminal.text import Line, line
from flower_ls.protocol.messages import StateResult

_ANOTHER = {' --new "…"': "archives it and starts another"}
_APPLYING = {" diff": "shows its changes", " apply": "merges them into the workspace"}


def calling(task: StateResult, program: str | None, *, named: bool = False) -> str:
    """`program`, with the task named unless it is the current one."""
    return f"{program} --task {task.task_id}" if named or _is_beside(task) else f"{program}"


def next_steps(task: StateResult, program: str | None, *, named: bool = False) -> Iterator[Line]:
    if program is None:
        return
    ways = _ways(task)
    if task.copy and task.status not in ("running", "waiting"):
        ways = _APPLYING | ways if task.status == "done" else ways | _APPLYING
    if _is_beside(task):
        ways = {arguments: effect for arguments, effect in ways.items() if "--new" not in arguments}
    yield from listed(calling(task, program, named=named), ways)


def listed(program: str, ways: Mapping[str, str]) -> Iterator[Line]:
    """`ways` maps what follows `program` to its effect."""
    width = max(map(len, ways))
    for index, (arguments, effect) in enumerate(ways.items()):
        command = (f"{program}{arguments:<{width}}", "cyan")
        yield line(command, (f"  {effect}", "dim"), lead=(f"{'' if index else 'Next':<9}", "dim"))


def _is_beside(task: StateResult) -> bool:
    return task.archived or task.copy is not None


def _ways(task: StateResult) -> dict[str, str]:
    match task.status, task.reason:
        case "running" | "waiting", _:
            return {"": "attaches to the task", " status": "shows its status", " stop": "stops it"}
        case "done", _:
            review = {} if task.copy else {" diff": "shows its changes", " undo": "reverts them"}
            return review | {' go "…"': "follows up on this task", ' --new "…"': "starts another"}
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
