"""Our tools: what each takes, and what it turns down so that the model can try again in the same turn."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from flower_ls.domain import goal_text
from flower_ls.domain.brief import Brief
from flower_ls.domain.entries import Intent
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.goal import Check, Goal
from flower_ls.domain.handoff import Handoff
from flower_ls.domain.record import Record, doc
from flower_ls.domain.tools import SUBMIT_HANDOFF, Tool
from flower_ls.domain.verdict import Ruling
from flower_ls.runtime.lineage import Lineage


class Ask(Record, frozen=True, kw_only=True):
    question: str
    options: Annotated[tuple[str, ...], doc("Two to four likely answers, the best first.")] = ()


class Delegate(Record, frozen=True, kw_only=True):
    job: Annotated[str, doc("Aim, limits, and how to tell that it is done. Paths, not contents.")]
    worker: Annotated[str | None, doc("The kind of worker; leave it out for the default.")] = None


class ProposedCheck(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    text: Annotated[str, doc("What must be true of the result, in one sentence.")]
    run: Annotated[str | None, doc("A bash command that exits 0 only if it is true.")] = None
    expect: Annotated[str | None, doc("Literal text that the command's output must contain.")] = None
    timeout: Annotated[Annotated[float, Meta(gt=0)] | None, doc("Seconds, for a slow command.")] = None
    unverifiable: Annotated[str | None, doc("Only if it cannot be checked on this machine: why.")] = None


class ProposedGoal(Record, frozen=True, kw_only=True):
    statement: Annotated[str, doc("The goal in a sentence or two.")]
    checks: tuple[ProposedCheck, ...]

    @property
    def markdown(self) -> str:
        checks = [
            Check(
                id="",
                line=0,
                text=check.text,
                run=check.run if check.run and check.run.strip() else None,
                expect=check.expect or None,
                timeout=check.timeout,
                unverifiable=(check.unverifiable or "").strip() or None,
            )
            for check in self.checks
        ]
        return goal_text.render(self.statement, checks)


class Rulings(Record, frozen=True, kw_only=True):
    checks: tuple[Ruling, ...]


def _require_text(**fields: str) -> None:
    for name, text in fields.items():
        if not text.strip():
            raise InvalidInput(f"`{name}` is empty.")


def _require_alone(earlier: Sequence[Intent]) -> None:
    if earlier:
        raise InvalidInput(f"This message has already called {earlier[0].tool}. Wait for its outcome.")


def _check_brief(brief: Brief, earlier: Sequence[Intent]) -> None:
    _require_alone(earlier)
    _require_text(goal=brief.goal, acceptance="".join(brief.acceptance))


def _check_goal(goal: ProposedGoal, earlier: Sequence[Intent]) -> None:
    _require_alone(earlier)
    _require_text(statement=goal.statement, checks="".join(check.text for check in goal.checks))
    for check in goal.checks:
        _require_text(text=check.text)
    goal_text.parse(goal.markdown)


SUBMIT_BRIEF = Tool("submit_brief", "Hand in the brief. This ends your work.", Brief, _check_brief)
SUBMIT_GOAL = Tool(
    "submit_goal", "Hand in the whole goal, for the user to approve.", ProposedGoal, _check_goal
)


def submit_verdict(goal: Goal) -> Tool[Rulings]:
    def check(rulings: Rulings, earlier: Sequence[Intent]) -> None:
        _require_alone(earlier)
        known, ruled = [check.id for check in goal.checks], [ruling.id for ruling in rulings.checks]
        if not ruled or not set(ruled) <= set(known) or len(set(ruled)) < len(ruled):
            raise InvalidInput(f"Rule once on each of the goal's checks, by these ids: {', '.join(known)}.")

    return Tool("submit_verdict", "Hand in your ruling on every check. This ends your work.", Rulings, check)


def tools_of(lineage: Lineage) -> list[Tool[Any]]:
    """Our tools for a session. Names, texts and schemas never change while it lives."""
    spec, run = lineage.spec, lineage.run

    def check_handoff(handoff: Handoff, earlier: Sequence[Intent]) -> None:
        if lineage.state.handoff is None:
            raise InvalidInput("No handoff has been asked for. Go on with the work.")
        _require_alone(earlier)
        _require_text(doing=handoff.doing, next=handoff.next)

    def check_ask(ask: Ask, earlier: Sequence[Intent]) -> None:
        _require_text(question=ask.question)
        if any(intent.tool != "delegate" for intent in earlier):
            raise InvalidInput("One question at a time: ask this when you have the answer to the first.")
        limit = run.state.options.max_asks
        if limit is not None and 0 <= limit <= sum(q.role is not None for q in run.state.questions.values()):
            raise InvalidInput("The user takes no more questions. Decide yourself, and state the assumption.")

    def check_delegate(delegate: Delegate, _earlier: Sequence[Intent]) -> None:
        _require_text(job=delegate.job)
        if delegate.worker and delegate.worker not in spec.workers:
            raise InvalidInput(f"There is no such worker. The kinds are: {', '.join(spec.workers)}.")

    tools: list[Tool[Any]] = []
    if spec.workers:
        kinds = "; ".join(f"{name}: {worker.description}" for name, worker in spec.workers.items())
        description = (
            "Give one job to a new worker. Calls in one message run side by side. Your turn ends, and the "
            f"next message brings their reports. Kinds of worker: {kinds}"
        )
        tools.append(Tool("delegate", description, Delegate, check_delegate))
    if spec.can_ask:
        description = "Ask the user one question. Your turn ends, and the next message brings the answer."
        tools.append(Tool("ask", description, Ask, check_ask))
    if spec.hands_off:
        tools.append(Tool(SUBMIT_HANDOFF, "Only when a message asks for it.", Handoff, check_handoff))
    return [*tools, *filter(None, [spec.submits])]
