"""Files that are taken back, merged or in conflict."""

from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from flower_ls.cli.terminal.text import GAP, Line, exact, line
from flower_ls.cli.views.next_steps import listed
from flower_ls.domain.text import count
from flower_ls.protocol.messages import ApplyResult, RevertResult


def name(path: str) -> Text:
    """On one line, whatever is in it."""
    return exact(path, shown="")


def to_revert(plan: RevertResult, *, redo: bool) -> Iterator[Line]:
    if plan.reverted:
        yield line(f"To {'redo' if redo else 'undo'}: {_many(plan.reverted)}", style="bold")
        yield from _names(plan.reverted)
    elif not plan.conflicts:
        yield line(f"There is nothing to {'redo' if redo else 'undo'}.")
    yield from _left_alone(plan.conflicts)
    yield GAP


def reverted(result: RevertResult, plan: RevertResult, program: str, *, redo: bool) -> Iterator[Line]:
    yield line(f"{'Redone' if redo else 'Undone'}: {_many(result.reverted)}", lead="✓ ", style="bold green")
    if result != plan:  # the files have changed since they were listed
        yield from (*_names(result.reverted), *_left_alone(result.conflicts))
    if result.reverted and not redo:
        yield from listed(program, {" undo --redo": "takes this back"})


def applied(result: ApplyResult, program: str, *, update: bool) -> Iterator[Line]:
    where = "the copy" if update else "the workspace"
    if result.applied:
        yield line(f"Merged into {where}: {_many(result.applied)}", lead="✓ ", style="bold green")
        yield from _names(result.applied)
    elif not result.conflicts:
        yield line(f"There was nothing to merge into {where}.")
    if result.conflicts:
        effect = "The task has a message about it." if update else "Nothing was changed."
        problem = f"You and the task changed the same lines in {_many(result.conflicts)}. {effect}"
        yield from (line(problem, lead="✗ ", style="bold red"), *_names(result.conflicts), GAP)
        ways = {} if update else {" apply --update": "merges your changes into the copy"}
        yield from listed(program, ways | {"": "has the task settle the conflicts", " apply": "tries again"})
    yield GAP


def _left_alone(conflicts: Sequence[str]) -> Iterator[Line]:
    if conflicts:
        problem = f"Left alone, since you changed the same lines: {_many(conflicts)} in conflict"
        yield from (line(problem, lead="✗ ", style="bold red"), *_names(conflicts))


def _names(paths: Iterable[str]) -> Iterator[Line]:
    return (line(name(path), indent=2) for path in paths)


def _many(paths: Sequence[str]) -> str:
    return count(len(paths), "file")
