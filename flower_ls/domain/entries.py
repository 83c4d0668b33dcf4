"""Defines the entries of a task's journal. Names and fields are a stored format: add, never change."""

from typing import Literal, NamedTuple, get_args

from flower_ls.domain.goal import Command, Goal
from flower_ls.domain.plan import Milestone
from flower_ls.domain.prices import Tokens
from flower_ls.domain.questions import Question
from flower_ls.domain.record import Json, Record
from flower_ls.domain.test_results import Report
from flower_ls.domain.verdict import CommandRun, Evidence, Verdict

Status = Literal["queued", "running", "waiting", "done", "stopped", "failed", "interrupted"]
Author = Literal["user", "agent", "runtime"]
Approver = Literal["user", "flag", "unattended", "unchanged", "appeal"]
HandoffPhase = Literal["near", "writing", "done"]
StepOutcome = Literal["passed", "failed", "skipped"]


class _Entry(Record, frozen=True, kw_only=True, tag_field="kind", tag=True):
    pass


class TaskCreated(_Entry, frozen=True, kw_only=True):
    prompt: str
    workflow: str
    options: Json


class OptionsChanged(_Entry, frozen=True, kw_only=True):
    options: Json


class ConsentGiven(_Entry, frozen=True, kw_only=True):
    """The user allows a credential from another source to be sent to the workspace's endpoint."""

    endpoint: str


class StatusChanged(_Entry, frozen=True, kw_only=True):
    status: Status
    reason: str | None = None
    message: str | None = None
    retry_at: str | None = None
    is_final: bool = False
    """It is done, and no step of its workflow is amendable."""


class ArchiveChanged(_Entry, frozen=True, kw_only=True):
    archived: bool


class AttemptStarted(_Entry, frozen=True, kw_only=True):
    """`message` is for the step's earlier session; without one the attempt gets a new session."""

    step: str
    attempt: int
    message: str | None = None
    is_work: bool = False
    """The step comes from `with_goal`, so its attempts are rounds."""
    is_repair: bool = False
    """The goal setter reviews those of its commands that failed before the work."""


class AttemptRejected(_Entry, frozen=True, kw_only=True):
    step: str
    feedback: str | None = None
    free: bool = False


class StepEnded(_Entry, frozen=True, kw_only=True):
    step: str
    outcome: StepOutcome
    text: str | None = None
    """The return value of a code-only step."""


class StepReopened(_Entry, frozen=True, kw_only=True):
    """`fresh` resets the step's count of rejected attempts."""

    step: str
    fresh: bool


class SessionStarted(_Entry, frozen=True, kw_only=True):
    """`key` names the session's purpose, so that a resumed task finds it again."""

    key: str
    session_id: str
    role: str
    step: str
    writes: bool
    window: int
    window_source: str
    job_id: str | None = None
    joined: bool = False
    """Its transcript begins with that of an earlier step."""
    can_try: bool = False
    """It has `try_command`, even if the sandbox is later switched off: a tool list never changes."""


class TurnStarted(_Entry, frozen=True, kw_only=True):
    """A message is about to be sent. `mark` is the length of the transcript before it.

    The fields from `messages_heard` to `file_news_heard` say which user messages and edits it includes.
    """

    key: str
    message: str
    mark: int
    window: int
    window_source: str
    hands_off: bool
    attempt: int
    messages_heard: int
    goal_seen: int
    brief_edits_seen: int
    file_news_heard: int
    model: str | None = None
    """Empty for the SDK's default, and None in format 1."""
    prompt_hash: str | None = None
    """A hash of what an upgrade or an edited workflow can change before the first message."""


class Intent(Record, frozen=True, kw_only=True):
    """A valid call of one of our tools. The runtime acts on it once the turn has ended."""

    call_id: str
    tool: str
    input: Json


class TurnEnded(_Entry, frozen=True, kw_only=True):
    key: str
    text: str
    intents: tuple[Intent, ...] = ()


class TurnPaused(_Entry, frozen=True, kw_only=True):
    """The turn was paused between two tool rounds, at a context size of `level`, and is unfinished."""

    key: str
    level: int


class HandoffChanged(_Entry, frozen=True, kw_only=True):
    """`pending` is the message that the successor must get. The fields after it apply to phase `done`."""

    key: str
    role: str
    phase: HandoffPhase
    context: int
    window: int
    window_source: str
    job_id: str | None = None
    pending: str = ""
    file: str = ""
    """Relative to the task's notes, which may move; `path` is where it was written."""
    path: str | None = None
    markdown: str = ""
    degraded: bool = False
    tree: str | None = None
    fault: str | None = None
    """The kind of fault that caused the replacement, if the service refused the session."""


class SessionRestored(_Entry, frozen=True, kw_only=True):
    """The service refused the replacement session too, so the previous session is restored."""

    key: str
    role: str
    job_id: str | None = None


class Trimmed(_Entry, frozen=True, kw_only=True):
    """From now on the transcript is loaded with these results replaced and these calls left out."""

    key: str
    role: str
    pointers: dict[str, str]
    dropped: tuple[str, ...]
    saved: int
    thinking_before: int = 0
    """Thinking blocks before this position are omitted, because their signatures are no longer valid."""


class Spent(_Entry, frozen=True, kw_only=True):
    """The usage of one response. `total_usd` and `total_estimated` cover the task, this one included."""

    key: str
    role: str
    step: str
    round: int
    model: str
    tokens: Tokens
    cost_usd: float
    estimated: bool
    total_usd: float
    total_estimated: bool
    job_id: str | None = None
    aside: bool = False
    """True for the oracle's cost, which is counted separately."""
    in_turn: bool = True
    """False for the binary's own requests, which do not reflect the session's context size."""


class QuestionChanged(_Entry, frozen=True, kw_only=True):
    """`key` names what is asked, so that a resumed task does not ask it again."""

    key: str
    question: Question


class MessageQueued(_Entry, frozen=True, kw_only=True):
    message_id: str
    text: str


class MessageDelivered(_Entry, frozen=True, kw_only=True):
    key: str
    role: str
    message_id: str


class MessageWithdrawn(_Entry, frozen=True, kw_only=True):
    """Unless it `was_heard`, the task goes on as if it had never been sent."""

    message_id: str
    was_heard: bool


class BriefRevised(_Entry, frozen=True, kw_only=True):
    """Only the clarifier's revision has `project_notes` and relevant `files`."""

    markdown: str
    author: Author
    project_notes: str = ""
    files: tuple[str, ...] = ()


class GoalRevised(_Entry, frozen=True, kw_only=True):
    """`call_id` is the `submit_goal` call that it came from, and `single_job` is what that call said."""

    goal: Goal
    author: Author
    call_id: str | None = None
    single_job: bool = False


class GoalKept(_Entry, frozen=True, kw_only=True):
    """A `submit_goal` call submitted the current goal unchanged."""

    call_id: str
    single_job: bool = False


class Appealed(_Entry, frozen=True, kw_only=True):
    """A decided appeal against a check's command. `granted` is the new command, if it changes."""

    key: str
    role: str
    check_id: str
    reason: str
    proposed: Command
    decider: Literal["user", "goal_setter", "runtime"]
    before: Command | None = None
    granted: Command | None = None


class PlanChanged(_Entry, frozen=True, kw_only=True):
    milestones: tuple[Milestone, ...]
    tree: str


class Nudged(_Entry, frozen=True, kw_only=True):
    """A turn ended with unfinished milestones. `done` is the number of finished ones."""

    turn_seq: int
    tree: str
    done: int


class Snapshotted(_Entry, frozen=True, kw_only=True):
    """Says whose the changes up to the next snapshot are. Those that no field claims are the user's."""

    tree: str
    writing: bool
    """A command of the task runs, so they are the task's."""
    files: tuple[str, ...] = ()
    """The task is writing these files."""
    background: bool = False
    """A process of the task runs that should not write here, or that nobody waits for. They are uncertain."""
    late: bool = False
    """The changes up to this snapshot are uncertain: it was not taken in time, or HEAD has moved."""
    whole: str | None = None
    """`tree` with the ignored files that hold data. It must not reach a client or an agent."""

    @property
    def is_open(self) -> bool:
        return self.writing or self.background or bool(self.files)


class WriteChanged(_Entry, frozen=True, kw_only=True):
    """The runtime writes several files. Until it is `written`, a crash is followed by a rollback."""

    phase: Literal["started", "written", "finished", "rolled_back"]
    before: str
    after: str
    folder: str | None = None
    """The folder of a copy, within the state folder. None for the workspace."""


class Head(Record, frozen=True, kw_only=True):
    """A detached HEAD has no branch, and a new repository has no commit."""

    branch: str | None = None
    commit: str | None = None

    def __str__(self) -> str:
        return f"{self.branch or 'a detached HEAD'} ({(self.commit or 'no commit')[:9]})"


class HeadSeen(_Entry, frozen=True, kw_only=True):
    """With `moved`, someone else has moved it, and the task continues there."""

    head: Head
    moved: bool = False


class Enqueued(_Entry, frozen=True, kw_only=True):
    """The task is in the queue. It works in a copy of a commit, and its work ends on `branch`."""

    number: int
    branch: str
    head: Head
    """Without `after`, it starts from the tip of this branch, or else from this commit."""
    after: str | None = None
    """The id of the task on whose branch it builds."""


class Dequeued(_Entry, frozen=True, kw_only=True):
    is_copy_removed: bool


class Saved(_Entry, frozen=True, kw_only=True):
    """The changes to `files` in snapshot `seq` are attributed to the user instead of the task."""

    seq: int
    files: tuple[str, ...]
    is_ignored: bool = False


class Reverted(_Entry, frozen=True, kw_only=True):
    """The user reverted the task's changes to `files`, or with `redo` undid the last revert."""

    before: str
    after: str
    files: tuple[str, ...]
    conflicts: tuple[str, ...]
    redo: bool = False
    to_round: int = 0
    ignored: tuple[str, ...] = ()
    """The ignored files that were reverted too. Agents are not told of them."""
    wholes: tuple[str, str] | None = None
    """`before` and `after`, with the ignored files."""


class Copy(Record, frozen=True, kw_only=True):
    """A git worktree. `folder` is within the state folder, which may move; `path` is where it was made."""

    folder: str
    path: str
    origin: str
    """The tree that the worktree was created from."""
    base: str
    """`origin` plus the changes made by setup. Any difference from this tree is the work."""
    commit: str | None = None
    """The commit that a queued task's copy was made from."""
    is_provisional: bool = False
    """It lacks the work of the task's predecessor, so it is made again before the work."""


class TaskCopied(_Entry, frozen=True, kw_only=True):
    copy: Copy


class CopyUpdated(_Entry, frozen=True, kw_only=True):
    """The workspace was merged into the task's copy. `tree` is the result."""

    copy: Copy
    tree: str
    files: tuple[str, ...]
    conflicts: tuple[str, ...]


class Applied(_Entry, frozen=True, kw_only=True):
    """The task's copy was merged into the workspace, where the task runs from now on."""

    files: tuple[str, ...]


class JobCopied(_Entry, frozen=True, kw_only=True):
    job_id: str
    copy: Copy


class JobMerged(_Entry, frozen=True, kw_only=True):
    """`tree` is the job's copy as its worker left it."""

    job_id: str
    tree: str
    files: tuple[str, ...]
    conflicts: tuple[str, ...]


class ToolsAgreed(_Entry, frozen=True, kw_only=True):
    """The project's MCP servers and skills may be loaded, for as long as they have this digest."""

    digest: str


class Inherited(_Entry, frozen=True, kw_only=True):
    """The task continues from the notes that flower left in these files."""

    files: tuple[str, ...]


class RulesGiven(_Entry, frozen=True, kw_only=True):
    key: str
    role: str
    names: tuple[str, ...]


class NotesExposed(_Entry, frozen=True, kw_only=True):
    """brief.md or goal.md changed while the agents or checks of another task ran."""


class NotesSettled(_Entry, frozen=True, kw_only=True):
    """brief.md and goal.md contain no changes that an agent or a check may have made."""


class GoalApproved(_Entry, frozen=True, kw_only=True):
    revision: int
    by: Approver


class JobStarted(_Entry, frozen=True, kw_only=True):
    """`key` names the worker's session lineage, which an earlier job started if `attempt` is over 1."""

    job_id: str
    call_id: str
    key: str
    attempt: int
    worker_kind: str
    worker: str
    text: str
    tree: str
    unmerged: tuple[str, ...] = ()
    """The earlier jobs whose conflicts are reported to this job's worker."""
    in_place_of: str | None = None
    """For a single job, the key of the coordinator that the runtime stands in for."""
    round: int = 0


class JobEnded(_Entry, frozen=True, kw_only=True):
    """A job without a `report` failed."""

    job_id: str
    report: str | None
    files: tuple[str, ...]
    tree: str


class ChecksRan(_Entry, frozen=True, kw_only=True):
    """Round 0 is the run before the work. `again` marks a rerun because the tree changed during judging."""

    round: int
    evidence: Evidence
    again: bool = False


class VerdictChanged(_Entry, frozen=True, kw_only=True):
    verdict: Verdict


class FindingDismissed(_Entry, frozen=True, kw_only=True):
    finding_id: str


class GoalAccepted(_Entry, frozen=True, kw_only=True):
    """The user accepts the work although these checks are unachievable."""

    check_ids: tuple[str, ...]


class Summarised(_Entry, frozen=True, kw_only=True):
    """`tree` differs from the verdict's only by the summary, so the verdict applies to it too."""

    path: str
    tree: str | None = None


class Committed(_Entry, frozen=True, kw_only=True):
    """The task's changes up to the snapshot `tree` are committed. `branch` started from `base`."""

    branch: str
    commit: str
    tree: str
    files: tuple[str, ...]
    base: str | None = None
    is_unfinished: bool = False
    """The queue made this commit for a task that was not done."""
    warnings: tuple[str, ...] = ()
    """What the user must know about the commit, such as the files that it lacks."""


class Published(_Entry, frozen=True, kw_only=True):
    """The user pushed the branch. `url` is the pull request's, if one was opened."""

    branch: str
    remote: str
    url: str | None = None


class QuickEditStarted(_Entry, frozen=True, kw_only=True):
    """A quick edit builds on this task. It is a task of its own."""

    task_id: str


class Said(_Entry, frozen=True, kw_only=True):
    key: str
    role: str
    text: str
    job_id: str | None = None


class ToolCalled(_Entry, frozen=True, kw_only=True):
    key: str
    role: str
    call_id: str
    tool: str
    summary: str
    path: str | None = None
    job_id: str | None = None


class ToolReturned(_Entry, frozen=True, kw_only=True):
    key: str
    role: str
    call_id: str
    text: str
    is_error: bool
    job_id: str | None = None
    between: tuple[str, str] | None = None
    """The snapshots before and after the call, if they differ."""


class CheckStarted(_Entry, frozen=True, kw_only=True):
    check_id: str
    run: str


class CheckEnded(_Entry, frozen=True, kw_only=True):
    """`tree` is the snapshot after the command, if one was taken."""

    run: CommandRun
    tree: str | None = None


class TestsListed(_Entry, frozen=True, kw_only=True):
    """Each test that the command `run` reported before the work."""

    run: str
    report: Report


class ProofStarted(_Entry, frozen=True, kw_only=True):
    """A check's command runs in a copy. `text` says which files the copy has."""

    check_id: str
    text: str


class Faulted(_Entry, frozen=True, kw_only=True):
    """A request to the model failed. If `retry_at` is set, it is retried at that time."""

    key: str
    role: str
    step: str
    fault: str
    text: str
    retry_at: str | None = None
    address: str | None = None


class DiagnosticsGiven(_Entry, frozen=True, kw_only=True):
    key: str
    role: str
    text: str
    job_id: str | None = None


class Warned(_Entry, frozen=True, kw_only=True):
    code: str
    text: str
    check_ids: tuple[str, ...] = ()


class Loaded(_Entry, frozen=True, kw_only=True):
    """The plugins, skills and MCP servers that a session has."""

    role: str
    text: str


class OracleAnswered(_Entry, frozen=True, kw_only=True):
    question: str
    answer: str
    cost_usd: float


Change = (
    TaskCreated | OptionsChanged | ConsentGiven | StatusChanged | ArchiveChanged
    | AttemptStarted | AttemptRejected | StepEnded | StepReopened
    | SessionStarted | TurnStarted | TurnEnded | TurnPaused | Spent | HandoffChanged | Trimmed
    | QuestionChanged | MessageQueued | MessageDelivered
    | BriefRevised | GoalRevised | NotesSettled | GoalApproved
    | JobStarted | JobEnded | CheckStarted | ChecksRan | VerdictChanged | GoalAccepted | Summarised
    | NotesExposed | GoalKept | Appealed | PlanChanged | Nudged | Snapshotted | RulesGiven | CheckEnded
    | Saved | Reverted | TaskCopied | CopyUpdated | Applied | JobCopied | JobMerged | ToolsAgreed | Inherited
    | SessionRestored | ProofStarted | HeadSeen | Committed | Published | QuickEditStarted
    | MessageWithdrawn | FindingDismissed
    | Enqueued | Dequeued
)  # fmt: skip
"""The entries that change a task's state. The fold reads no others."""

Remark = (
    Said | ToolCalled | ToolReturned | Faulted | Warned | Loaded | OracleAnswered | TestsListed | WriteChanged
    | DiagnosticsGiven
)  # fmt: skip
"""The entries that only log what happened."""

Entry = Change | Remark
CHANGES: tuple[type[Change], ...] = get_args(Change)


class Stamped(NamedTuple):
    """An entry with its place in the journal. `seq` counts 1, 2, 3 … per task; `at` is ISO 8601 UTC."""

    seq: int
    at: str
    entry: Entry
