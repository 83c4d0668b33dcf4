"""Builds a session's first message, and the messages about later changes to the task."""

from typing import NamedTuple

import anyio

from flower_ls.domain import entries as e
from flower_ls.domain.goal import Goal, differences
from flower_ls.domain.state import FileNews, TaskState
from flower_ls.prompts import message
from flower_ls.runtime.sessions.handoffs import document_on_disk
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.project_notes import notes_for
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.task.task import Task
from flower_ls.workspace.project import toolchains
from flower_ls.workspace.rules import Rules
from flower_ls.workspace.workbench import refresh_index


async def opening(lineage: Lineage, assignment: str, told: str | None) -> str:
    """`told` started the current attempt (e.g. the judge's findings), so a successor needs it too."""
    task = lineage.task
    if lineage.state.started.joined:  # a joined session already has the rest
        return assignment
    index = await anyio.to_thread.run_sync(refresh_index, task.workbench, task.id)
    found = Rules(task.workspace)
    rules, problems = found.read(found.general())
    if rules:
        task.note_loaded(lineage.spec.name, f"Rules: {', '.join(rules)}.")
    for problem in problems:
        task.warn("rules", problem)
    state = task.state
    text = message(
        "opening",
        rules=rules,
        instructions=state.options.instructions,
        git=state.options.allow_git,
        project=await anyio.to_thread.run_sync(
            toolchains, lineage.tree.folder, lineage.run.settings.command_environ()
        ),
        notes=await notes_for(lineage),
        brief=state.brief,
        goal=state.goal if lineage.spec.sees_goal else None,
        index=index,
        assignment=assignment,
    )
    if (handoff := lineage.state.predecessor) is None:
        return text
    heard = state.messages[: lineage.state.messages_heard]
    return message(
        "taking_over",
        opening=text,
        told=told if told and told not in assignment + handoff.pending else None,
        document=document_on_disk(task, handoff),
        messages=[each.text for each in heard if state.brief and each.text not in state.brief],
        answers=[each for each in state.questions.values() if each.role == lineage.spec.name and each.reply],
        pending=handoff.pending,
    )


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
        goals = (each.goal for each in task.entries(e.GoalRevised))
        if seen := next((goal for goal in goals if goal.revision == turn.goal_seen), None):
            return news._replace(goal_changes=tuple(differences(seen, news.goal)))
    return news


def is_outdated(state: TaskState, key: str, spec: AgentSpec) -> bool:
    """Whether the session must redo its result. A new goal invalidates work, but not a submission."""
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
    if (
        goal
        and goal.revision == 1
        and session.submission
        and session.submission.call_id == state.goal_call_id
    ):
        goal = None  # it is the session's own submission
    return News(
        messages=state.messages[session.messages_heard :],
        brief=state.brief if state.brief_edits > session.turn.brief_edits_seen else None,
        goal=goal if goal and goal.revision > session.turn.goal_seen else None,
        files=() if spec.submits else state.file_news[session.turn.file_news_heard :],
    )
