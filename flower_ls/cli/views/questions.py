"""A question as it is asked, and how it was settled."""

import re
from collections.abc import Iterator

from flower_ls.cli.terminal.text import GAP, Line, exact, line
from flower_ls.cli.views.checks import exactly
from flower_ls.cli.views.proposal import proposed
from flower_ls.cli.views.prose import paragraphs
from flower_ls.cli.views.rows import speaker
from flower_ls.domain.questions import Permission, Question
from flower_ls.domain.text import one_line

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
    """`after` is the question that was asked last."""
    yield GAP
    if question.proposal:
        yield from proposed(question.proposal, goal_path, after=after.proposal if after else None)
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
    if question.permission:
        return _permission(question.permission)
    if question.kind in ("appeal", "edit", "permission"):
        return _to_the_letter(question.text, commands=question.kind != "edit")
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


def _to_the_letter(text: str, *, commands: bool) -> Iterator[Line]:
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
    yield line(_UNANSWERED.get(question.state) or question.reply or "Answered.", lead=("→ ", "bold cyan"))
    yield GAP
