"""Formats a task's summary, its cost, and a workspace's list of tasks."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from rich.cells import cell_len

from flower_ls.cli.client import is_live
from flower_ls.cli.exits import is_stale, objection, to_review
from flower_ls.cli.terminal.text import GAP, Line, line, styled
from flower_ls.cli.views import checks, milestones
from flower_ls.cli.views.files import name, warnings
from flower_ls.cli.views.formatting import next_try, paragraphs, share, tokens, words
from flower_ls.domain.endings import UNHEARD, status_in_words
from flower_ls.domain.prices import dollars
from flower_ls.domain.text import count
from flower_ls.protocol.messages import ChangesResult, CostResult, DescribeResult, StateResult, TaskSummary

FROM_FLOWER = (
    "flower, which was used here. The task continues from its brief and goal; their files are not changed."
)
STYLES = {"done": "green", "stopped": "yellow", "interrupted": "yellow", "failed": "red"}


def fact(label: str, value: str, style: str = "") -> Line:
    return line(value, lead=(f"{label:<9}", "dim"), style=style)


def banner(state: StateResult) -> Iterator[Line]:
    yield fact("Task", state.title, "bold")
    where = [
        f"round {state.round}" if state.round else None if state.status == "done" else state.step,
        next_try(state.retry_at) if state.retry_at else None,
    ]
    yield fact("Status", " · ".join(filter(None, [status(state), *where])), style_of(state))
    if state.copy:
        yield fact("Copy", state.copy)._replace(whole=True)
    if state.options.sandbox:
        yield fact("Sandbox", "on")
    budget = "" if state.budget_usd is None else f" of {dollars(state.budget_usd)}"
    yield fact("Cost", f"{dollars(state.cost_usd, state.estimated)}{budget} so far")
    threshold = f" · hands off at {tokens(state.threshold)}" if state.threshold else ""
    yield fact("Context", tokens(state.context) + threshold)
    if state.window:
        yield fact("Window", f"{state.window:,} tokens ({state.window_source})")
    if state.unattended:
        yield fact("Mode", "unattended: it asks no questions. --timeout none changes that", "yellow")
    yield from checks.with_states(state.checks, state.verdict)
    if state.verdict and state.verdict.stale and not is_stale(state):  # otherwise the status says so
        yield checks.stale(state.verdict)
    if state.milestones:
        yield fact("Plan", milestones.tally(state.milestones))
        yield from milestones.listed(state.milestones, 2)
    yield GAP


def status(state: StateResult) -> str:
    return short_status(state) if _is_in_doubt(state) else status_in_words(state.status, state.reason)


def _is_in_doubt(task: TaskSummary) -> bool:
    return is_stale(task) or to_review(task) > 0


def short_status(task: TaskSummary) -> str:
    if is_stale(task):
        return "done, but stale"
    if task.follow_up and task.status != "done":
        return f"done, follow-up {task.status}"
    return f"Done, {count(to_review(task), 'thing')} to review" if to_review(task) else task.status


def style_of(task: TaskSummary) -> str:
    return "yellow" if _is_in_doubt(task) else STYLES.get(task.status, "")


def ending(state: StateResult) -> Iterator[Line]:
    mark = (
        "✓" if state.status == "done" and not objection(state) else "✗" if state.status == "failed" else "!"
    )
    yield line(f"{mark} {status(state).capitalize()}", style=f"bold {style_of(state)}")
    yield from explanation(state, 2)


def explanation(state: StateResult, indent: int = 0) -> Iterator[Line]:
    """What the status means, and what the user must look at."""
    if state.message and not is_stale(state):  # a stale task's message still reports the pass
        yield from paragraphs(state.message.removeprefix(f"{status(state)}. "), indent)
    if problem := objection(state):
        yield line(problem, indent=indent, style="bold red")
    if state.has_news:
        yield line(UNHEARD, indent=indent, style="bold yellow")
    if state.verdict and state.reason != "unjudged":
        yield from checks.findings(state.verdict)
    yield GAP


def outcome(state: StateResult, cost: CostResult, changes: ChangesResult | None = None) -> Iterator[Line]:
    yield from (GAP, *ending(state), GAP)
    yield from by_hand(state)
    if state.copy:
        yield fact("Copy", state.copy, "bold")._replace(whole=True)
        where = f"on the branch {state.committed}" if state.branch and state.committed else "there"
        yield fact("", f"The work is {where}. The workspace is unchanged until you apply it.", "yellow")
    if changes:
        yield from _changed(changes)
    yield fact("Cost", dollars(cost.cost_usd, cost.estimated), "bold")
    for role, amount in sorted(cost.by_role.items(), key=lambda item: -item[1]):
        yield line(dollars(amount), lead=(f"{words(role):<12} ", "dim"), indent=9)
    if cost.oracle_cost_usd:
        yield line(f"and {dollars(cost.oracle_cost_usd)} for the oracle", indent=9, style="dim")
    yield fact("Cache", f"{share(cost.cache_share)} of the input was read from cache")
    yield fact("Summary", state.paths.summary)
    if state.checks:
        yield fact("Goal", state.paths.goal)
    elif state.reason == "clarify_only":
        yield fact("Brief", state.paths.brief)


def _changed(changes: ChangesResult) -> Iterator[Line]:
    yield fact("Changed", count(len(changes.files), "file") if changes.files else "nothing", "bold")
    for file in changes.files:
        yield line(name(file.path), lead=(f"{file.change:<12} ", "dim"), indent=9)
    yield from warnings(changes.warnings)


def by_hand(state: StateResult) -> Iterator[Line]:
    left = [check for check in state.checks if check.id in state.by_hand]
    if left:
        yield line("Left for you to check by hand", style="bold yellow")
    for check in left:
        why = (f" ({check.unverifiable})" if check.unverifiable else "", "dim")
        yield line(check.text, why, lead=(f"{check.id:<4}", "bold"), indent=2)
    yield GAP


def settings(described: DescribeResult) -> Iterator[Line]:
    yield fact("Server", f"flower-ls {described.version}, process {described.pid}")
    for key, setting in described.settings.items():
        yield line(f"{key}={setting.value}", (f"  from {setting.source}", "dim"), indent=9)
    yield GAP


_ESTIMATE = "This is an estimate: a model has no listed price, or a response came without its usage."


def ledger(title: str, cost: CostResult) -> Iterator[Line]:
    yield fact("Task", title, "bold")
    budget = ", with no budget"
    if cost.budget_usd is not None:
        budget = f" of {dollars(cost.budget_usd)} ({share(cost.cost_usd / cost.budget_usd)})"
    yield fact("Cost", dollars(cost.cost_usd, cost.estimated) + budget, "bold")
    if cost.estimated:
        yield fact("", _ESTIMATE, "yellow")
    if cost.oracle_cost_usd:
        yield fact("Oracle", f"{dollars(cost.oracle_cost_usd)}, counted separately")
    yield fact("Tokens", _tokens(cost))
    yield fact("Cache", f"{share(cost.cache_share)} of the input was read from cache")
    yield from _breakdowns(cost)


def _tokens(cost: CostResult) -> str:
    counts = {
        "uncached input": cost.tokens.input,
        "read from cache": cost.tokens.cache_read,
        "written to cache": cost.tokens.cache_write,
        "output": cost.tokens.output,
    }
    return " · ".join(f"{number:,} {kind}" for kind, number in counts.items())


def _breakdowns(cost: CostResult) -> Iterator[Line]:
    """Steps and rounds are in chronological order. The other tables list the most expensive first."""
    tables = {
        "By role": _by_cost({words(role): amount for role, amount in cost.by_role.items()}),
        "By step": cost.by_step,
        "By round": cost.by_round,
        "By job": _by_cost(
            {words(job) if job in cost.by_role else f"job {job}": usd for job, usd in cost.by_job.items()}
        ),
        "By model": _by_cost(cost.by_model),
    }
    width = max((cell_len(name) for table in tables.values() for name in table), default=0)
    for title, table in tables.items():
        yield GAP
        for index, (row, amount) in enumerate(table.items()):
            padding = " " * (width - cell_len(row))
            part = (f"{share(amount / (cost.cost_usd or 1)):>6}", "dim")
            label = (f"{'' if index else title:<9}", "dim")
            yield line(f"{row}{padding}{dollars(amount):>11}", part, lead=label)


def _by_cost(amounts: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(amounts.items(), key=lambda item: -item[1]))


def table(tasks: Sequence[TaskSummary]) -> Iterator[Line]:
    wide = max(len(task.task_id) for task in tasks)
    room = max(12, *(len(short_status(task)) + 1 for task in tasks))
    yield line(f"{'Id':<{wide}}  {'Status':<{room}}{'Since':<13}{'Cost':>8}  {'Where':<9}Task", style="dim")
    for task in tasks:
        since = f"{datetime.fromisoformat(task.since).astimezone():%b %d %H:%M}"
        lead = styled(
            f"{task.task_id:<{wide}}  ",
            (f"{short_status(task):<{room}}", style_of(task)),
            f"{since:<13}{dollars(task.cost_usd):>8}  {_where(task):<9}",
        )
        yield line(task.title, lead=lead, style="" if task.archived else "bold", clip=True)


def others(tasks: Sequence[TaskSummary], shown: TaskSummary | None, program: str | None) -> Iterator[Line]:
    """The tasks other than `shown` that are running or have work to apply."""
    for task in tasks:
        if (is_live(task) or task.copy) and not task.branch and not (shown and shown.task_id == task.task_id):
            yield GAP
            facts = (f" ({short_status(task)}, {_where(task)})", "dim")
            yield line(task.title, facts, lead=(f"{'Also':<9}", "dim"))
            yield line(f"{program} status --task {task.task_id}", indent=9, style="cyan")
    if queued := [task for task in tasks if task.branch]:
        live = sum(map(is_live, queued))
        yield from (GAP, fact("Queue", count(len(queued), "task") + f", {live} running" * bool(live)))
        yield line(f"{program} queue list", indent=9, style="cyan")


def _where(task: TaskSummary) -> str:
    return task.workflow if task.placement == "beside" else "queue" if task.branch else str(task.placement)
