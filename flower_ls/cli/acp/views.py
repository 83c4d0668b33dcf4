"""Formats questions, approvals and verdicts as Markdown."""

from collections.abc import Iterator, Sequence

from flower_ls.cli.acp.markdown import TEXT, as_printed, bullets, paragraphs, prose, verbatim
from flower_ls.cli.dialogue import Unclear
from flower_ls.cli.views import checks, questions
from flower_ls.cli.views.formatting import words
from flower_ls.domain.findings import Finding
from flower_ls.domain.goal import Check
from flower_ls.domain.prices import dollars
from flower_ls.domain.questions import Proposal, Question
from flower_ls.domain.verdict import CheckResult, Verdict

_WHOLE = 1_000_000
_MARKS = {"achieved": "✓", "not_achieved": "✗", "unachievable": "!", "not_run": "○"}


def question(asked: Question, goal_path: str) -> str:
    """The whole question, without its options."""
    if asked.proposal:
        return paragraphs(*_approval(asked.proposal, goal_path))
    if asked.kind in ("appeal", "edit", "permission"):
        return as_printed(questions.in_full(asked))
    return prose(asked.text)


def choices(asked: Question) -> str:
    """The numbered options, and how to answer in the next prompt."""
    numbered = (f"{number}. {TEXT.line(each.label)}" for number, each in enumerate(asked.options, 1))
    hints = questions.hint(asked).replace("Enter skips", "/skip leaves it to the agent")
    return paragraphs("\n".join(numbered), f"Answer in your next message: {TEXT.line(hints)}")


def invalid(unclear: Unclear) -> str:
    return TEXT.line(f"That is not a valid answer. {unclear}")


def in_short(asked: Question) -> str:
    return f"**Question:** {TEXT.line(questions.in_short(asked).body.plain)}"


def _approval(proposal: Proposal, goal_path: str) -> Iterator[str]:
    if proposal.repairs:
        yield as_printed(questions.proposed(proposal, goal_path, after=None, before_work=False))
    else:
        yield from ("### Brief", prose(proposal.brief.removeprefix("# Brief\n")))
        yield from ("### Goal", prose(proposal.statement), goal(proposal.checks, proposal.suite))
        yield bullets(f"**Warning:** {TEXT.line(each, _WHOLE)}" for each in proposal.warnings)
    terms = {
        "Paid by": proposal.payer,
        "Budget": "no limit" if proposal.budget_usd is None else dollars(proposal.budget_usd),
        "Agents": proposal.permissions,
        "Sandbox": proposal.confinement,
        "Goal file": goal_path,
    }
    yield bullets(f"**{name}:** {TEXT.line(value, _WHOLE)}" for name, value in terms.items() if value)
    if proposal.project_tools:
        when = "the workers get" if proposal.loads_project_tools else "the workers get only if you allow it"
        yield from (f"Tools that {when}:", verbatim("\n".join(proposal.project_tools)))
    yield "**Start the work on this goal?** The commands above then run on this machine."


def goal(listed: Sequence[Check], suite: str | None) -> str:
    return as_printed([*checks.with_commands(listed), *(checks.suite_command(suite) if suite else ())])


def verdict(judged: Verdict) -> str:
    return paragraphs(
        f"**{verdict_title(judged)}**",
        bullets([*map(_result, judged.checks), *map(_finding, judged.findings)]),
    )


def verdict_title(judged: Verdict) -> str:
    return f"Verdict of round {judged.round}: {words(judged.state)}"


def _result(result: CheckResult) -> str:
    remarks = "".join(f" ({remark})" for remark in checks.remarks(result))
    why = "" if result.state == "achieved" else f": {words(result.state)}. {TEXT.line(result.reason or '')}"
    return f"{_MARKS[result.state]} {result.id} {TEXT.line(result.text)}{remarks}{why}{_place(result)}"


def _finding(finding: Finding) -> str:
    label = "Blocking" if finding.blocks else "To review"
    excuse = f" Excused by the judge: {TEXT.line(finding.excused)}" if finding.excused else ""
    return f"**{label}, {finding.id}:** {TEXT.line(finding.text)}{excuse}{_place(finding)}"


def _place(cited: CheckResult | Finding) -> str:
    line = f":{cited.line}" if cited.line else ""
    return f" ({TEXT.code(cited.path + line)})" if cited.path else ""
