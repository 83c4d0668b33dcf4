"""Formats the overview of the queue, and the changes of its tasks."""

from collections import Counter
from collections.abc import Iterator

from flower_ls.cli.exits import is_stale, to_review
from flower_ls.cli.terminal.text import GAP, Line, line, styled
from flower_ls.cli.views.formatting import paragraphs, warning
from flower_ls.cli.views.next_steps import listed
from flower_ls.cli.views.summary import fact, short_status, style_of
from flower_ls.domain.endings import status_in_words
from flower_ls.domain.prices import dollars
from flower_ls.domain.text import count, one_line
from flower_ls.protocol.messages import QueuedTask, QueueResult

_MOST_FINDINGS = 3


def outcome(task: QueuedTask) -> str:
    if is_stale(task) or to_review(task):
        return short_status(task)
    if task.needs_you:
        return f"done, {count(task.needs_you, 'check')} for you"
    return status_in_words(task.status, task.reason)


def change(task: QueuedTask) -> Line:
    result = [(outcome(task), style_of(task)), (f" · {dollars(task.cost_usd, task.estimated)}", "dim")]
    return line(*result, lead=(f"{task.branch}  ", "bold"))


def entry(task: QueuedTask, earlier: str | None) -> Iterator[Line]:
    yield line(task.title, lead=(f"{task.task_id}  ", "dim"), style="bold", clip=True)
    where = f"{task.branch} ({task.commit[:9]})" if task.commit else f"{task.branch} (no commit yet)"
    facts = [dollars(task.cost_usd, task.estimated), where, earlier and f"after {earlier}"]
    yield line(styled((outcome(task), style_of(task)), *(f" · {each}" for each in facts if each)), indent=2)
    if task.status in ("stopped", "failed") and task.message:
        yield line(one_line(task.message, 300), indent=2, style="dim")
    for question in task.questions:
        text = "Approve the goal?" if question.proposal else one_line(question.text, 300)
        yield line(text, lead=("? ", "cyan"), indent=2)
    yield from (warning(one_line(text, 300)) for text in task.warnings)
    for finding in task.findings[:_MOST_FINDINGS]:
        yield line(one_line(finding.text, 300), lead=("! ", "red" if finding.blocks else "yellow"), indent=2)
    if more := task.findings[_MOST_FINDINGS:]:
        yield line(f"and {count(len(more), 'more finding')} in its report", indent=4, style="dim")


def limits(queue: QueueResult) -> Iterator[Line]:
    tally = Counter(task.status for task in queue.tasks)
    counts = ", ".join(f"{number} {status}" for status, number in tally.items())
    yield fact("Queue", f"{queue.status} · {counts} · {queue.parallel} at a time", "bold")
    if queue.message:
        yield from paragraphs(queue.message, 9)
    cost = dollars(queue.cost_usd, any(task.estimated for task in queue.tasks))
    budget = (
        ", with no budget for the whole queue"
        if queue.budget_usd is None
        else f" of {dollars(queue.budget_usd)}"
    )
    yield fact("Cost", cost + budget)


def overview(queue: QueueResult, program: str | None) -> Iterator[Line]:
    if not queue.tasks:
        yield line(f'The queue is empty. Add a task: {program} queue add "…"')
        return
    branches = {task.task_id: task.branch for task in queue.tasks}
    for task in queue.tasks:
        yield from (GAP, *entry(task, branches.get(task.after or "")))
    yield from (GAP, *limits(queue))
    if suggestions := dict(_suggestions(queue)):
        yield from listed(str(program), suggestions)


def _suggestions(queue: QueueResult) -> Iterator[tuple[str, str]]:
    if queue.status in ("preparing", "running"):
        verb = "prepare" if queue.status == "preparing" else "run"
        yield f" queue {verb}", "follows the queue, and asks its questions"
        yield " queue stop", "pauses it"
    elif queue.status == "paused" or any(t.status == "queued" and t.reason != "blocked" for t in queue.tasks):
        if any(task.status == "queued" and task.reason is None for task in queue.tasks):
            yield " queue prepare", "asks each task's questions now, and does no work"
        yield " queue run --detach", "works through the queue in the background"
    if any(task.report for task in queue.tasks):
        yield " report --task ID", "says what a task did, and what needs you"
    if any(task.status in ("stopped", "failed") for task in queue.tasks) and queue.status != "paused":
        yield " --task ID", "continues a task that is not done"
