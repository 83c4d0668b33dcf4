"""Suggests the commands to run next, given a task's state."""

from collections.abc import Iterator, Mapping

from flower_ls.cli.client import is_live
from flower_ls.cli.exits import is_stale
from flower_ls.cli.terminal.text import Line, line
from flower_ls.domain import endings
from flower_ls.protocol.messages import StateResult


def calling(task: StateResult, program: str | None, *, named: bool = False) -> str:
    """`program`, with the task named unless it is the current one."""
    return f"{program} --task {task.task_id}" if named or _is_beside(task) else f"{program}"


def next_steps(task: StateResult, program: str | None, *, named: bool = False) -> Iterator[Line]:
    if program is None:
        return
    suggestions = endings.next_steps(
        endings.Situation(
            task.status,
            task.reason,
            task.round,
            task.cost_usd,
            is_stale=is_stale(task),
            in_copy=task.copy is not None,
            is_archived=task.archived,
            is_committed=task.committed is not None,
            is_final=task.is_final,
            has_news=task.has_news,
        )
    )
    if not is_live(task):
        suggestions = {" report": "says what was done, and what needs you"} | suggestions
    if task.options.edit_of:
        suggestions[" commit"] = "commits this edit alone"
    yield from listed(calling(task, program, named=named), suggestions)


def listed(program: str, suggestions: Mapping[str, str]) -> Iterator[Line]:
    """`suggestions` maps what follows `program` to its effect."""
    width = max(map(len, suggestions))
    for index, (arguments, effect) in enumerate(suggestions.items()):
        command = (f"{program}{arguments:<{width}}", "cyan")
        yield line(command, (f"  {effect}", "dim"), lead=(f"{'' if index else 'Next':<9}", "dim"))


def _is_beside(task: StateResult) -> bool:
    return task.archived or task.copy is not None or task.branch is not None
