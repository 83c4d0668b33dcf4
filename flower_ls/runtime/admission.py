"""What must hold before a task is set going. Nothing has been written or spent when one of these refuses."""

from collections.abc import Mapping

from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.options import Options
from flower_ls.domain.questions import QuestionKind
from flower_ls.domain.state import TaskState
from flower_ls.runtime import revisions
from flower_ls.runtime.task import Task

Given = Mapping[str, object]
"""Options under the protocol's names, such as {"rounds": 2, "budgetUsd": 5}."""

# An open question is moot once one of these options has settled it.
_SETTLES: dict[str, QuestionKind] = {
    "budgetUsd": "budget",
    "approve": "approval",
    "goal": "approval",
    "clarifyOnly": "approval",
    "goalMarkdown": "approval",
}


def require_words(text: str, field: str) -> None:
    if not text.strip():
        raise InvalidInput(f"`{field}` is empty. Say what you want in a sentence.")
    revisions.require_size(text, field)


def options_with(options: Options, given: Given) -> Options:
    options = options.updated(given)
    if options.goal_markdown is not None:
        revisions.parse_goal(options.goal_markdown, None)
        if not options.goal or options.workflow == "quick":
            raise InvalidInput("options.goalMarkdown gives a goal to a task that is to have none.")
    return options


def options_change(task: Task, given: Given) -> list[e.Entry]:
    """What to record for options that are given to a task that exists."""
    before = task.state.options
    moot = {
        kind
        for name, kind in _SETTLES.items()
        if name in given and before.updated({name: given[name]}) != before
    }
    return (
        [e.OptionsChanged(options=dict(given)), *(revisions.withdrawals(task, *moot) if moot else ())]
        if given
        else []
    )


def access(settings: Settings, given: Given, state: TaskState) -> list[e.Entry]:
    """Refuses unless requests can be made. Returns the consent to record, which is for one endpoint."""
    settings.require_credentials()
    endpoint = settings.needs_consent
    if endpoint is None or endpoint == state.consented:
        return []
    if given.get("consent") is not True:
        raise Refusal(
            "needs_consent",
            f"This workspace's .env names the endpoint {endpoint}, which would get a credential of yours: "
            f"{settings.payer}. Give your consent (--consent) only if you trust that endpoint.",
        )
    return [e.ConsentGiven(endpoint=endpoint)]


def has_news(state: TaskState) -> bool:
    """Whether the user has said or edited something that a finished task has not taken in."""
    session = state.sessions.get(state.step_state(state.step or "").session_key)
    if session is None or session.turn is None:
        return False
    goal_edited = state.verdict and state.goal and state.goal.revision != state.verdict.goal_revision
    return (
        bool(goal_edited)
        or len(state.messages) > session.messages_heard
        or state.brief_edits > session.turn.brief_edits_seen
    )
