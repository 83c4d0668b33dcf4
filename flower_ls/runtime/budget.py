"""One budget for a task, over all its roles and runs. No request starts once it is spent."""

from flower_ls.domain.prices import dollars
from flower_ls.domain.questions import options
from flower_ls.domain.state import TaskState
from flower_ls.runtime.endings import StepAbort
from flower_ls.runtime.questions import ask, draft
from flower_ls.runtime.run import Run

_CHOICES = options(**{"raise": "Raise the budget", "stop": "Stop"})


def is_spent(state: TaskState) -> bool:
    return state.options.budget_usd is not None and state.cost_usd >= state.options.budget_usd


async def require_budget(run: Run) -> None:
    """Returns when there is money for a request, which may take the user's word."""
    while is_spent(run.state):
        # Sessions that run out side by side share one question.
        key = f"budget:{run.state.options.budget_usd}"
        question = await ask(run, key, lambda: draft("budget", _standing(run.state), _CHOICES))
        if question.state != "withdrawn" and key == f"budget:{run.state.options.budget_usd}":
            raise StepAbort(f"{_standing(run.state)} Resume with a higher budget to go on.", reason="budget")


def _standing(state: TaskState) -> str:
    cost, budget = dollars(state.cost_usd), dollars(state.options.budget_usd or 0)
    return f"The task has cost {cost} of its budget of {budget}."
