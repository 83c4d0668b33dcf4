"""A workspace's tasks, as a list."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from flower_ls.cli.client import is_live
from flower_ls.cli.terminal.text import GAP, Line, line, styled
from flower_ls.cli.views.summary import STYLES
from flower_ls.domain.prices import dollars
from flower_ls.protocol.messages import TaskSummary


def table(tasks: Sequence[TaskSummary]) -> Iterator[Line]:
    wide = max(len(task.task_id) for task in tasks)
    yield line(f"{'Id':<{wide}}  {'Status':<12}{'Since':<13}{'Cost':>8}  {'Where':<9}Task", style="dim")
    for task in tasks:
        since = f"{datetime.fromisoformat(task.since).astimezone():%b %d %H:%M}"
        lead = styled(
            f"{task.task_id:<{wide}}  ",
            (f"{task.status:<12}", STYLES.get(task.status, "")),
            f"{since:<13}{dollars(task.cost_usd):>8}  {_where(task):<9}",
        )
        yield line(task.title, lead=lead, style="" if task.archived else "bold", clip=True)


def others(tasks: Sequence[TaskSummary], shown: TaskSummary | None, program: str | None) -> Iterator[Line]:
    """Those beside `shown` that are at work, or have work to apply."""
    for task in tasks:
        if (is_live(task) or task.copy) and not (shown and shown.task_id == task.task_id):
            yield GAP
            yield line(task.title, (f" ({task.status}, {_where(task)})", "dim"), lead=(f"{'Also':<9}", "dim"))
            yield line(f"{program} status --task {task.task_id}", indent=9, style="cyan")


def _where(task: TaskSummary) -> str:
    return task.workflow if task.placement == "beside" else task.placement
