"""Applies the user's changes to a task: messages, and edits of the brief and the goal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime

from msgspec.structs import replace

from flower_ls.domain import brief, goal_text
from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.goal import Goal, revise, warnings
from flower_ls.domain.questions import QuestionKind
from flower_ls.domain.state import EDITABLE, Editable
from flower_ls.domain.text import one_line, same_text
from flower_ls.runtime.task.task import Task

MAX_TEXT = 1_000_000
"""The maximum characters in a prompt, a message, an answer, a brief or a goal."""
MESSAGES_A_MINUTE = 60
"""Each message adds to the cost of every later request, so a runaway client is rate-limited."""


def require_size(text: str, what: str) -> None:
    if len(text) > MAX_TEXT:
        advice = "Put the bulk in a file and give its path."
        raise Refusal(
            "too_large", f"The {what} has {len(text):,} characters; the limit is {MAX_TEXT:,}. {advice}"
        )


def limit_rate(task: Task) -> None:
    if len(times := task.state.message_times) >= MESSAGES_A_MINUTE:
        waited_s = (task.clock.now() - datetime.fromisoformat(times[-MESSAGES_A_MINUTE])).total_seconds()
        if 0 <= waited_s < 60:
            advice = "Wait a moment, and send the rest as one message."
            raise Refusal("too_large", f"A task accepts {MESSAGES_A_MINUTE} messages a minute. {advice}")


def withdrawals(task: Task, *kinds: QuestionKind) -> list[e.Entry]:
    """The entries that withdraw open questions of these kinds, or of all kinds if none is given."""
    questions = ((key, task.state.questions[id_]) for key, id_ in task.state.asked.items())
    return [
        e.QuestionChanged(key=key, question=replace(question, state="withdrawn"))
        for key, question in questions
        if question.state == "open" and (not kinds or question.kind in kinds)
    ]


def add_message(task: Task, text: str, message_id: str | None = None) -> str:
    """Stores a user message, once per id, and adds it to the brief."""
    if any(message.message_id == message_id for message in task.state.messages):
        return str(message_id)
    require_size(text, "message")
    adopt_edits(task)
    message_id = message_id or f"m{len(task.state.message_times) + 1}"
    entries: list[e.Entry] = [e.MessageQueued(message_id=message_id, text=text)]
    if task.state.brief is not None:
        require_size(markdown := brief.with_message(task.state.brief, text), "brief with this message")
        entries.append(e.BriefRevised(markdown=markdown, author="runtime"))
    task.record(*entries, *withdrawals(task, "approval", "unachievable", "stuck"))
    return message_id


def withdraw_message(task: Task, message_id: str) -> None:
    adopt_edits(task)
    state, ids = task.state, [each.message_id for each in task.state.messages]
    if message_id not in ids or message_id in state.withdrawn:
        raise InvalidInput(
            f"`messageId` {message_id!r} is not a message of this task, or has been withdrawn."
        )
    text = state.messages[index := ids.index(message_id)].text
    # A session that has not begun its first turn is building its opening from the brief.
    was_heard = any(each.messages_heard > index or each.turn is None for each in state.sessions.values())
    entries: list[e.Entry] = [e.MessageWithdrawn(message_id=message_id, was_heard=was_heard)]
    if state.brief is not None:
        entries.append(e.BriefRevised(markdown=brief.without_message(state.brief, text), author="runtime"))
    task.record(*entries)
    if was_heard:
        add_message(task, f"I withdraw my message “{one_line(text, 300)}”. Revert whatever was done for it.")


def dismiss_finding(task: Task, finding_id: str) -> None:
    ids = [each.id for each in task.state.verdict.to_review] if task.state.verdict else []
    if finding_id not in ids:
        advice = "A blocking one needs a fix, or a message that says why it is right."
        raise InvalidInput(f"`findingId` is not a finding to review ({', '.join(ids) or 'none'}). {advice}")
    task.record(e.FindingDismissed(finding_id=finding_id))


def read_goal(task: Task, markdown: str) -> Goal:
    """Parses `markdown` as the goal's next revision."""
    return parse_goal(markdown, task.state.goal)


def parse_goal(markdown: str, previous: Goal | None) -> Goal:
    require_size(markdown, "goal")
    try:
        return revise(previous, markdown, *goal_text.parse(markdown))
    except goal_text.GoalSyntaxError as error:
        raise Refusal("invalid_goal", f"goal.md cannot be read as a goal: {error}") from None


def goal_change(
    task: Task, goal: Goal, author: e.Author, call_id: str | None = None, *, single_job: bool = False
) -> Sequence[e.Entry]:
    """What to record for a new revision of the goal."""
    known = set(warnings(task.state.goal)) if task.state.goal else set()
    return (
        e.GoalRevised(goal=goal, author=author, call_id=call_id, single_job=single_job),
        *task.staleness(),
        *(e.Warned(code=code, text=text) for code, text in warnings(goal) if (code, text) not in known),
    )


def edit(task: Task, name: Editable, text: str) -> None:
    """Makes the user's `text` the next revision of the brief or the goal."""
    state, text = task.state, task.secrets.with_references(text)
    if (present := state.in_force(name)) is None or same_text(text, present):
        return
    if name == "brief.md":
        require_size(text, "brief")
        task.record(e.BriefRevised(markdown=text, author="user"), *withdrawals(task, "edit"))
        return
    goal = read_goal(task, text)
    # The user's own edit needs no approval, unless it builds on a goal that is not approved yet.
    approval = [e.GoalApproved(revision=goal.revision, by="user")] if state.approved_goal else []
    task.record(*goal_change(task, goal, "user"), *approval, *withdrawals(task, "edit"))


def adopt_edits(task: Task, *, strict: bool = False) -> None:
    """Applies edits saved while no agent or check was running, which can only be the user's."""
    task.notes.restore(task.state)
    if task.store.at_work.keys() - {task.id} and not task.state.notes_exposed and _is_edited(task):
        task.record(e.NotesExposed())
    if task.state.notes_exposed:
        return
    for name in EDITABLE:
        if (text := task.notes.edit_on_disk(task.state, name)) is not None:
            try:
                edit(task, name, text)
            except Refusal as refusal:
                if strict or refusal.code == "storage":
                    raise
                task.warn(refusal.code, f"{refusal} The last valid revision still applies.")


def settle_notes(task: Task) -> None:
    """Call when no agent or check runs. If the notes are unchanged, the next edit is the user's."""
    if task.state.notes_exposed and not _is_edited(task):
        task.record(e.NotesSettled())


def _is_edited(task: Task) -> bool:
    return any(task.notes.edit_on_disk(task.state, name) is not None for name in EDITABLE)


def adopt_all_edits(tasks: Iterable[Task]) -> None:
    for task in list(tasks):
        if not task.state.archived and not task.state.notes_exposed:
            with suppress(Refusal):  # a full disk, which the running task reports
                adopt_edits(task)


@contextmanager
def exposing_notes(task: Task, writer: str) -> Iterator[None]:
    """Wraps anything that can write files. Meanwhile, an edit to any task's notes may be that writer's."""
    adopt_all_edits(task.peers.values())
    task.store.at_work[writer] += 1
    try:
        yield
    finally:
        adopt_all_edits(task.peers.values())
        task.store.at_work -= Counter([writer])
