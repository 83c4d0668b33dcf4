"""Formats a question, an approval, and how each was closed."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from flower_ls.cli.terminal.text import GAP, Line, Piece, exact, line
from flower_ls.cli.views.checks import exactly, output_tail, suite_command, with_commands
from flower_ls.cli.views.formatting import BULLET, paragraphs, speaker
from flower_ls.domain.prices import dollars
from flower_ls.domain.questions import Permission, Proposal, Question
from flower_ls.domain.text import one_line

_HEADING = re.compile(r"(#{1,6}) +(.*)")
_RUN_ONCE = (
    "When you approve, the checks run once now, before the work. "
    "You are asked again only if a command then has to change."
)


def proposed(
    proposal: Proposal, goal_path: str, *, after: Proposal | None, before_work: bool
) -> Iterator[Line]:
    """`after` is the proposal shown last. If only the budget changed, only the budget is shown."""
    if _only_budget_differs(proposal, after):
        return iter((_term("Budget", _budget(proposal)), GAP))
    return _repairs(proposal) if proposal.repairs else _proposal(proposal, goal_path, before_work)


def _repairs(proposal: Proposal) -> Iterator[Line]:
    yield line("Changed after the run before the work", style="bold underline")
    for repair in proposal.repairs:
        yield line(repair.text, lead=(f"{repair.check_id:<3} ", "bold"), indent=2)
        yield from exactly(repair.before, 6, "before: ")
        summary, _, output = repair.error.partition("\n")
        yield line(summary, lead=("error:  ", "dim"), indent=6)
        yield from output_tail(output, 14)
        yield from exactly(repair.after, 6, "after:  ")
    yield from _warnings(proposal)


def _warnings(proposal: Proposal) -> Iterator[Line]:
    yield from (GAP, *(line(warning, lead="! ", style="yellow") for warning in proposal.warnings), GAP)


def _brief(markdown: str) -> Iterator[Line]:
    """Shows every line, since a Markdown renderer would hide comments and link targets."""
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


def _proposal(proposal: Proposal, goal_path: str, before_work: bool) -> Iterator[Line]:
    yield from _brief(proposal.brief)
    yield line("Goal", style="bold underline")
    yield line(proposal.statement, indent=2)
    yield from with_commands(proposal.checks)
    if proposal.suite:
        yield from suite_command(proposal.suite)
        yield line("You can edit or remove it in goal.md.", indent=6, style="dim")
    yield from _warnings(proposal)
    yield _term("Paid by", proposal.payer)
    yield _term("Budget", _budget(proposal))
    if proposal.permissions:
        yield _term("Agents", proposal.permissions)
    if proposal.confinement:
        yield _term("Sandbox", proposal.confinement)
    if proposal.project_tools:
        loaded = "loaded for the workers" if proposal.loads_project_tools else "loaded only if you allow it"
        yield _term("Tools", f"The project's own, {loaded}:")
        for tool in proposal.project_tools:
            yield line(exact(tool, shown=""), lead="- ", indent=11, style="cyan")
    yield _term("Goal file", goal_path)
    yield GAP
    if before_work and (proposal.suite or any(check.is_run for check in proposal.checks)):
        yield from (line(_RUN_ONCE), GAP)


def _only_budget_differs(proposal: Proposal, before: Proposal | None) -> bool:
    return before is not None and before != proposal == replace(before, budget_usd=proposal.budget_usd)


def _budget(proposal: Proposal) -> str:
    return "no limit" if proposal.budget_usd is None else dollars(proposal.budget_usd)


def _term(label: str, value: Piece) -> Line:
    return line(value, lead=(f"{label:<11}", "dim"))


_FENCE = re.compile(r"(`{3,})\w*")
_APPROVE = "Start the work on this goal?"
UNANSWERED = {
    "skipped": "Skipped.",
    "timeout": "Nobody answered.",
    "withdrawn": "The question was withdrawn.",
}
_TEXT_MEANS = {
    "approval": "say what to change",
    "unachievable": "say how to amend the goal",
    "stuck": "give the task advice",
}


def asked(
    question: Question, goal_path: str, *, after: Question | None, before_work: bool = True
) -> Iterator[Line]:
    """`after` is the question that was asked last."""
    yield GAP
    if question.proposal:
        last = after.proposal if after else None
        yield from proposed(question.proposal, goal_path, after=last, before_work=before_work)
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
    hints = [
        f"1-{last} picks an option" if last > 1 else "1 picks the option" if last else "",
        _TEXT_MEANS.get(question.kind, "type an answer") if question.free_text else "",
        "1 allows twice the cost so far" if question.kind == "budget" else "",
        "$40 or $none sets the budget" if question.kind in ("approval", "budget") else "",
        "Enter skips" if question.kind == "clarify" else "",
        "?text asks the oracle",
    ]
    return " · ".join(filter(None, hints))


def in_full(question: Question) -> Iterator[Line]:
    """The question's text, without the options or the proposal."""
    if question.permission:
        return _permission(question.permission)
    if question.kind in ("appeal", "edit", "permission"):
        return _verbatim(question.text, commands=question.kind != "edit")
    return menu(_APPROVE if question.proposal else question.text, [])


def _permission(wanted: Permission) -> Iterator[Line]:
    who, is_command = speaker(f"the {wanted.role}", wanted.job_id), wanted.tool == "Bash"
    what = "run this command" if is_command else f"call {wanted.tool} with this"
    yield line(f"May {who} {what}?", lead=("? ", "bold cyan"), style="bold")
    yield from exactly(wanted.input, 2, mark="$ " if is_command else "  ")
    if wanted.grants:
        yield line("“Always” allows, for the rest of the task:", indent=2, style="dim")
        yield from (line(exact(grant, shown=""), lead="- ", indent=2) for grant in wanted.grants)
    yield GAP


def _verbatim(text: str, *, commands: bool) -> Iterator[Line]:
    """Shows every character, including fences: a model wrote the reason, which may contain a fence."""
    first, *rest = text.strip("\n").split("\n")
    yield line(exact(first), lead=("? ", "bold cyan"), style="bold")
    fence, mark = None, "$ "
    for row in rest:
        opening = None if fence else _FENCE.fullmatch(row)
        if opening or row == fence:
            fence, mark = opening[1] if opening else None, "$ "
            yield line(row, indent=2, style="dim")
        elif fence:
            yield line(exact(row), lead=(mark if commands else "", "dim"), indent=2, style="cyan")
            mark = "> "
        else:
            yield line(exact(row), indent=2) if row else GAP
    yield GAP


def in_short(question: Question) -> Line:
    if wanted := question.permission:
        return line(f"{wanted.tool}: ", exact(wanted.input, shown=""), lead=("? ", "cyan"), clip=True)
    text = _APPROVE if question.proposal else question.text.strip().partition("\n\n")[0].removesuffix(":")
    return line(one_line(text, 300), lead=("? ", "cyan"))


def settled(question: Question, *, was_shown: bool) -> Iterator[Line]:
    if not was_shown:
        yield in_short(question)
    yield line(UNANSWERED.get(question.state) or question.reply or "Answered.", lead=("→ ", "bold cyan"))
    yield GAP
