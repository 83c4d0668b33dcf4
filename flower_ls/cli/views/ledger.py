"""What a task has cost, and where."""

from collections.abc import Iterator, Mapping

from rich.cells import cell_len

from flower_ls.cli.terminal.text import GAP, Line, line
from flower_ls.cli.views.figures import share, words
from flower_ls.cli.views.summary import fact
from flower_ls.domain.prices import dollars
from flower_ls.protocol.messages import CostResult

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
        yield fact("Oracle", f"{dollars(cost.oracle_cost_usd)}, counted apart")
    yield fact("Tokens", _tokens(cost))
    yield fact("Cache", f"{share(cost.cache_share)} of the input was read from it")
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
    """Steps and rounds stand in the order of time, the others with the dearest first."""
    tables = {
        "By role": _dearest_first({words(role): amount for role, amount in cost.by_role.items()}),
        "By step": cost.by_step,
        "By round": cost.by_round,
        "By job": _dearest_first(
            {words(job) if job in cost.by_role else f"job {job}": usd for job, usd in cost.by_job.items()}
        ),
        "By model": _dearest_first(cost.by_model),
    }
    width = max((cell_len(name) for table in tables.values() for name in table), default=0)
    for title, table in tables.items():
        yield GAP
        for index, (name, amount) in enumerate(table.items()):
            padding = " " * (width - cell_len(name))
            part = (f"{share(amount / (cost.cost_usd or 1)):>6}", "dim")
            label = (f"{'' if index else title:<9}", "dim")
            yield line(f"{name}{padding}{dollars(amount):>11}", part, lead=label)


def _dearest_first(amounts: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(amounts.items(), key=lambda item: -item[1]))
