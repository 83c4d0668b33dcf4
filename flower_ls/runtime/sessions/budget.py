"""Enforces a task's budget across its runs, and the queue's. No request starts once one is spent."""

from flower_ls.domain.prices import dollars
from flower_ls.domain.questions import options
from flower_ls.domain.state import TaskState
from flower_ls.domain.verdict import CommandRun
from flower_ls.prompts import message
from flower_ls.runtime.checks.runner import run_in_tree
from flower_ls.runtime.task.errors import StepAbort
from flower_ls.runtime.task.questions import ask, asked, draft
from flower_ls.runtime.task.run import Run

_CHOICES = options(**{"raise": "Raise the budget", "stop": "Stop"})


def must_wait(run: Run) -> bool:
    """Whether no request may start now."""
    queue = run.queue
    return _is_spent(run.state) or bool(queue and (queue.out_of_budget() or not queue.has_slot(run)))


def _is_spent(state: TaskState) -> bool:
    return state.options.budget_usd is not None and state.cost_usd >= state.options.budget_usd


async def require_budget(run: Run) -> None:
    """Returns once there is budget for a request, asking the user for more if needed."""
    if not must_wait(run):
        return
    async with run.out_of_money:  # parallel sessions share one question
        await run.until_idle()
        while must_wait(run):
            if run.queue and (problem := run.queue.out_of_budget()):
                raise StepAbort(problem, reason="queue_budget")
            if _is_spent(run.state):
                await _ask_for_more(run)
            elif run.queue:
                try:
                    await run.queue.until_slot(run, run.queue)
                finally:
                    run.end_wait(run.queue)


async def _ask_for_more(run: Run) -> None:
    budget = run.state.options.budget_usd
    key = f"budget:{budget}:{run.state.cost_usd}"
    question = asked(run.task, key) or draft("budget", await _progress_report(run), _CHOICES)
    if run.state.options.budget_usd == budget:
        await ask(run, key, lambda: question)
    if run.state.options.budget_usd == budget and asked(run.task, key):
        raise StepAbort(f"{question.text}\n\nResume with a higher budget to continue.", reason="budget")


async def _progress_report(run: Run) -> str:
    """Describes the progress so far. The checks' commands cost nothing, so it runs them."""
    state = run.state
    runs: tuple[CommandRun, ...] = ()
    goal = state.approved_goal
    if goal:
        last = state.evidence.evidence if state.evidence else None
        if last is None or (last.goal_revision, last.tree) != (goal.revision, await run.task.snapshot()):
            results = await run_in_tree(run, goal.checks, defer=True)
            runs = tuple(results[check.id].run for check in goal.checks if check.is_run)
        else:
            runs = last.runs
    return message(
        "budget",
        cost=dollars(run.state.cost_usd),
        budget=dollars(run.state.options.budget_usd or 0),
        runs=runs,
        texts={check.id: check.text for check in goal.checks} if goal else {},
    )
