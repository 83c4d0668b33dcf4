"""What has changed about a task since a session was last told."""

from typing import NamedTuple

from flower_ls.domain.entries import MessageQueued
from flower_ls.domain.goal import Goal
from flower_ls.domain.state import TaskState
from flower_ls.runtime.spec import AgentSpec
from flower_ls.runtime.wording import message


class News(NamedTuple):
    messages: tuple[MessageQueued, ...] = ()
    brief: str | None = None
    goal: Goal | None = None

    @property
    def text(self) -> str:
        return message("news", news=self) if any(self) else ""


def news_for(state: TaskState, key: str, spec: AgentSpec) -> News:
    session = state.sessions[key]
    if session.turn is None:  # its opening has the brief, and the brief has every message
        unheard = state.messages[session.messages_heard :] if session.predecessor else ()
        return News(messages=state.messages if state.brief is None else unheard)
    goal = state.goal if spec.sees_goal and state.goal else None
    return News(
        messages=state.messages[session.messages_heard :],
        brief=state.brief if state.brief_edits > session.turn.brief_edits_seen else None,
        goal=goal if goal and goal.revision > session.turn.goal_seen else None,
    )


def is_outdated(state: TaskState, key: str, spec: AgentSpec) -> bool:
    """Whether the session's result must be made again. A new goal outdates work, not a document."""
    news = news_for(state, key, spec)
    return bool(news.messages or news.brief is not None or (news.goal and spec.submits is None))
