"""What the user approves: the brief, the goal, who pays, and what the agents may do."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from flower_ls.cli.terminal.text import GAP, Line, Piece, exact, line
from flower_ls.cli.views.checks import with_commands
from flower_ls.cli.views.prose import BULLET
from flower_ls.domain.prices import dollars
from flower_ls.domain.questions import Proposal

_HEADING = re.compile(r"(#{1,6}) +(.*)")


def proposed(proposal: Proposal, goal_path: str, *, after: Proposal | None) -> Iterator[Line]:
    """`after` is the one that was shown last. A new budget alone does not repeat brief and goal."""
    if _only_budget_differs(proposal, after):
        return iter((_term("Budget", _budget(proposal)), GAP))
    return _proposal(proposal, goal_path)


def _brief(markdown: str) -> Iterator[Line]:
    """Every line of it: a full renderer would hide comments and the targets of links."""
    yield line("Brief", style="bold underline")
    for row in markdown.splitlines():
        if heading := _HEADING.fullmatch(row):
            if heading[0] != "# Brief":
                yield line(heading[2], indent=2, style="bold")
        elif bullet := BULLET.match(row):
            yield line(row[bullet.end() :], lead=bullet[0], indent=4)
        elif row.strip():
            yield line(row, indent=4)
    yield GAP


def _proposal(proposal: Proposal, goal_path: str) -> Iterator[Line]:
    yield from _brief(proposal.brief)
    yield line("Goal", style="bold underline")
    yield line(proposal.statement, indent=2)
    yield from with_commands(proposal.checks)
    yield GAP
    for warning in proposal.warnings:
        yield line(warning, lead="! ", style="yellow")
    yield GAP
    yield _term("Paid by", proposal.payer)
    yield _term("Budget", _budget(proposal))
    if proposal.permissions:
        yield _term("Agents", proposal.permissions)
    if proposal.project_tools:
        loaded = "loaded for the workers" if proposal.loads_project_tools else "not loaded unless you say so"
        yield _term("Tools", f"The project's own, {loaded}:")
        for tool in proposal.project_tools:
            yield line(exact(tool, shown=""), lead="- ", indent=11, style="cyan")
    yield _term("Goal file", goal_path)
    yield GAP


def _only_budget_differs(proposal: Proposal, before: Proposal | None) -> bool:
    return before is not None and before != proposal == replace(before, budget_usd=proposal.budget_usd)


def _budget(proposal: Proposal) -> str:
    return "no limit" if proposal.budget_usd is None else dollars(proposal.budget_usd)


def _term(label: str, value: Piece) -> Line:
    return line(value, lead=(f"{label:<11}", "dim"))
