"""What has changed about a task since a session was last told."""

from typing import NamedTuple

from flower_ls.domain import entries as e
from flower_ls.domain.goal import Goal, differences
from flower_ls.domain.state import FileNews, TaskState
from flower_ls.runtime.spec import AgentSpec
from flower_ls.runtime.task import Task
from flower_ls.runtime.wording import message


class News(NamedTuple):
    messages: tuple[e.MessageQueued, ...] = ()
    brief: str | None = None
    goal: Goal | None = None
    goal_changes: tuple[str, ...] = ()
    files: tuple[FileNews, ...] = ()

    @property
    def text(self) -> str:
        return (
            message("news", news=self, files=list(dict.fromkeys(reversed(self.files)))[::-1])
            if any(self)
            else ""
        )


def news_for(task: Task, key: str, spec: AgentSpec) -> News:
    news, turn = _news(task.state, key, spec), task.state.sessions[key].turn
    if news.goal and turn:
        goals = (each.goal for each in task.site.journal.of_kind(task.id, e.GoalRevised))
        if seen := next((goal for goal in goals if goal.revision == turn.goal_seen), None):
            return news._replace(goal_changes=tuple(differences(seen, news.goal)))
    return news


def is_outdated(state: TaskState, key: str, spec: AgentSpec) -> bool:
    """Whether the session's result must be made again. A new goal outdates work, not a document."""
    news = _news(state, key, spec)
    return bool(news.messages or news.brief is not None or (news.goal and spec.submits is None))


def deliveries(key: str, spec: AgentSpec, news: News) -> list[e.Entry]:
    return [e.MessageDelivered(key=key, role=spec.name, message_id=each.message_id) for each in news.messages]


def _news(state: TaskState, key: str, spec: AgentSpec) -> News:
    session = state.sessions[key]
    if session.turn is None:  # its opening has the brief, and the brief has every message
        unheard = state.messages[session.messages_heard :] if session.predecessor else ()
        reverts = tuple(each for each in state.file_news if session.predecessor and each.what != "saved")
        return News(messages=state.messages if state.brief is None else unheard, files=reverts)
    goal = state.goal if spec.sees_goal and state.goal else None
    if goal and goal.revision == 1 and session.standing and session.standing.call_id == state.goal_call_id:
        goal = None  # it is the session's own submission
    return News(
        messages=state.messages[session.messages_heard :],
        brief=state.brief if state.brief_edits > session.turn.brief_edits_seen else None,
        goal=goal if goal and goal.revision > session.turn.goal_seen else None,
        files=() if spec.submits else state.file_news[session.turn.file_news_heard :],
    )
