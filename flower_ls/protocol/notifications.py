"""The params of the flower/* notifications."""

from typing import Annotated, Literal

from flower_ls.domain.entries import HandoffPhase, Status
from flower_ls.domain.goal import Check
from flower_ls.domain.plan import Milestone
from flower_ls.domain.questions import Question
from flower_ls.domain.record import Record, doc
from flower_ls.domain.verdict import CommandRun, Verdict


class Journaled(Record, frozen=True, kw_only=True):
    """The fields common to all notifications of journal entries."""

    task_id: str
    seq: Annotated[int, doc("1, 2, 3 … per task, without gaps.")]
    at: Annotated[str, doc("ISO 8601, UTC.")]


class StatusNotice(Journaled, frozen=True, kw_only=True):
    """The task's status has changed."""

    status: Status
    reason: str | None = None
    message: Annotated[str | None, doc("The status in a sentence, with what to do next.")] = None
    retry_at: Annotated[str | None, doc("When a task that is waiting for the model API will retry.")] = None
    is_final: Annotated[bool, doc("It is done, and no step of its workflow accepts a message.")] = False


class QuestionNotice(Question, frozen=True, kw_only=True):
    """A question has opened or closed. An open approval is sent again when its goal is edited."""

    task_id: str
    seq: int
    at: str


class GoalNotice(Journaled, frozen=True, kw_only=True):
    """The goal has a new revision."""

    revision: int
    statement: str
    checks: tuple[Check, ...]
    suite: Annotated[Check | None, doc("The project's test command. It is not a check.")] = None


class VerdictNotice(Verdict, frozen=True, kw_only=True):
    """A round has been judged. The verdict is sent again when it becomes stale."""

    task_id: str
    seq: int
    at: str


class HandoffNotice(Journaled, frozen=True, kw_only=True):
    """A session is close to its context limit, is writing its handoff, or has handed off."""

    phase: HandoffPhase
    role: str
    context: int
    window: int
    window_source: str
    threshold: Annotated[int, doc("The context size at which a handoff is requested.")]
    job_id: str | None = None
    path: Annotated[str | None, doc("When done: the handoff document.")] = None
    degraded: Annotated[bool | None, doc("When done: whether it had to be built from the journal.")] = None


class CostNotice(Journaled, frozen=True, kw_only=True):
    """A response has been billed."""

    cost_usd: Annotated[float, doc("The task's total, without the oracle.")]
    estimated: bool
    role: str
    context: Annotated[int, doc("The tokens in that request.")]


EventKind = Literal[
    "task", "options", "archive", "step", "session", "turn", "text", "tool_call", "tool_result", "job",
    "message", "brief", "notes", "approval", "check", "evidence", "accepted", "retry", "error", "warning",
    "oracle", "trim", "summary", "goal", "appeal", "plan", "nudge", "snapshot", "rules",
    "revert", "saved", "copy", "merge", "apply", "loaded", "proof", "write", "head", "commit", "push",
    "quick_edit", "queue", "dismissed", "diagnostics",
]  # fmt: skip


class EventNotice(Journaled, frozen=True, kw_only=True):
    """Every other entry. The table of event kinds says which fields each has; ignore unknown kinds."""

    kind: EventKind
    state: str | None = None
    role: str | None = None
    text: str | None = None
    step: str | None = None
    round: int | None = None
    is_work: bool | None = None
    session_id: str | None = None
    job_id: str | None = None
    message_id: str | None = None
    call_id: str | None = None
    tool: str | None = None
    path: str | None = None
    is_error: bool | None = None
    files: tuple[str, ...] | None = None
    check_ids: tuple[str, ...] | None = None
    result: CommandRun | None = None
    milestones: tuple[Milestone, ...] | None = None
    code: str | None = None
    retry_at: str | None = None
    question: str | None = None
    cost_usd: float | None = None
    snapshot: str | None = None
    between: tuple[str, ...] | None = None
    window: int | None = None
    conflicts: tuple[str, ...] | None = None
    branch: str | None = None
    commit: str | None = None
    url: str | None = None


class DeltaNotice(Record, frozen=True, kw_only=True):
    """Streamed model output. It is not stored and may be dropped; a `text` event has the full text."""

    task_id: str
    role: str
    text: str
    job_id: str | None = None
    check_id: Annotated[str | None, doc("With the role `check`: the check that produced this output.")] = None
