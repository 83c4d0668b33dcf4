"""A question as it is asked, and how it was settled."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from flower_ls.cli.terminal.text import GAP, Line, exact, line
from flower_ls.cli.views.checks import with_commands
from flower_ls.cli.views.figures import dollars
from flower_ls.cli.views.prose import BULLET, paragraphs
from flower_ls.domain.questions import Proposal, Question
from flower_ls.domain.text import one_line
from flower_ls.protocol.messages import OracleResult

_HEADING = re.compile(r"(#{1,6}) +(.*)")
_FENCE = re.compile(r"(`{3,})\w*")
_APPROVE = "Start the work on this goal?"
_UNANSWERED = {
    "skipped": "Skipped.",
    "timeout": "Nobody answered.",
    "withdrawn": "The question was withdrawn.",
}
_TEXT_MEANS = {
    "approval": "say what to change",
    "unachievable": "say how to amend the goal",
    "stuck": "say what would help it on",
}


def asked(question: Question, goal_path: str, *, after: Question | None) -> Iterator[Line]:
    """`after` is the question that was asked last. A new budget alone does not repeat brief and goal."""
    yield GAP
    if question.proposal and after and _only_budget_differs(question.proposal, after.proposal):
        yield from (_term("Budget", _budget(question.proposal)), GAP)
    elif question.proposal:
        yield from _proposal(question.proposal, goal_path)
    yield from in_full(question)
    yield from _numbered([option.label for option in question.options])


def menu(text: str, labels: list[str]) -> Iterator[Line]:
    first, _, rest = text.strip().partition("\n")
    yield line(first, lead=("? ", "bold cyan"), style="bold")
    if rest:
        yield from (*paragraphs(rest, 2), GAP)
    yield from _numbered(labels)


def _numbered(labels: list[str]) -> Iterator[Line]:
    for number, label in enumerate(labels, 1):
        yield line(label, lead=(f"{number}  ", "bold cyan"), indent=2)


def hint(question: Question) -> str:
    """What may be typed."""
    last = len(question.options)
    ways = [
        f"1-{last} picks an option" if last > 1 else "1 picks the option" if last else "",
        _TEXT_MEANS.get(question.kind, "type an answer") if question.free_text else "",
        "$40 or $none sets the budget" if question.kind in ("approval", "budget") else "",
        "Enter skips" if question.kind == "clarify" else "",
        "?text asks the oracle",
    ]
    return " · ".join(filter(None, ways))


def in_full(question: Question) -> Iterator[Line]:
    """Its text, without the options or the proposal."""
    if question.kind == "appeal":
        return _appeal(question.text)
    return menu(_APPROVE if question.proposal else question.text, [])


def _appeal(text: str) -> Iterator[Line]:
    """Every character, the fences too: a model wrote the reason, which may hold a fence of its own."""
    first, *rest = text.strip("\n").split("\n")
    yield line(exact(first), lead=("? ", "bold cyan"), style="bold")
    fence, mark = None, "$ "
    for row in rest:
        opening = None if fence else _FENCE.fullmatch(row)
        if opening or row == fence:
            fence, mark = opening[1] if opening else None, "$ "
            yield line(row, indent=2, style="dim")
        elif fence:
            yield line(exact(row), lead=(mark, "dim"), indent=2, style="cyan")
            mark = "> "
        else:
            yield line(exact(row), indent=2) if row else GAP
    yield GAP


def in_short(question: Question) -> Line:
    text = _APPROVE if question.proposal else question.text.strip().partition("\n\n")[0].removesuffix(":")
    return line(one_line(text, 300), lead=("? ", "cyan"))


def settled(question: Question, *, was_shown: bool) -> Iterator[Line]:
    if not was_shown:
        yield in_short(question)
    yield line(_UNANSWERED.get(question.state) or question.reply or "Answered.", lead=("→ ", "bold cyan"))
    yield GAP


def oracle_answer(result: OracleResult) -> Iterator[Line]:
    yield line(result.answer, lead=("│ ", "magenta"), indent=2)
    yield line(
        f"The oracle, for {dollars(result.cost_usd)}. The task hears none of this.", indent=4, style="dim"
    )


def brief(markdown: str) -> Iterator[Line]:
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
    yield from brief(proposal.brief)
    yield line("Goal", style="bold underline")
    yield line(proposal.statement, indent=2)
    yield from with_commands(proposal.checks)
    yield GAP
    for warning in proposal.warnings:
        yield line(warning, lead="! ", style="yellow")
    yield GAP
    yield _term("Paid by", proposal.payer)
    yield _term("Budget", _budget(proposal))
    yield _term("Goal file", goal_path)
    yield GAP


def _only_budget_differs(proposal: Proposal, before: Proposal | None) -> bool:
    return before is not None and before != proposal == replace(before, budget_usd=proposal.budget_usd)


def _budget(proposal: Proposal) -> str:
    return "no limit" if proposal.budget_usd is None else dollars(proposal.budget_usd)


def _term(label: str, value: str) -> Line:
    return line(value, lead=(f"{label:<11}", "dim"))
