"""The params and results of the flower/* requests."""

from typing import Annotated, Any, Literal, TypeVar

from msgspec import UNSET, Meta, UnsetType, ValidationError, convert, field
from msgspec.structs import force_setattr

from flower_ls.domain.entries import Status
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.findings import Finding
from flower_ls.domain.goal import Check
from flower_ls.domain.options import Dollars, Options
from flower_ls.domain.plan import Milestone
from flower_ls.domain.prices import Tokens
from flower_ls.domain.questions import Question
from flower_ls.domain.queue import FileKind
from flower_ls.domain.record import Record, doc
from flower_ls.domain.state import Activity
from flower_ls.domain.verdict import CheckResult, Verdict, VerdictState

# Kept as a plain object, because the server must know which options were given and which were not.
GivenOptions = Annotated[dict[str, Any], Meta(extra_json_schema={"$ref": "#/$defs/Options"})]
Seq = Annotated[int, Meta(ge=0, le=2**53)]


Params = TypeVar("Params", bound=Record)


def validated(params: Any, kind: type[Params]) -> Params:
    """Converts `params` to `kind`, or raises an InvalidInput that names the bad field."""
    for name in ("options", "defaults"):
        if isinstance(params, dict) and params.get(name, {}) in (None, []):  # [] is Lua's empty table
            params = {**params, name: {}}
    try:
        return convert(params, kind)
    except ValidationError as error:
        raise InvalidInput(f"Bad params: {error}") from None


class Empty(Record, frozen=True, kw_only=True):
    """No fields."""


class TaskParams(Record, frozen=True, kw_only=True):
    """Identifies a task."""

    task_id: Annotated[str | None, doc("Absent: the current task.")] = None


MOST_TEXT_BYTES = 1_000_000
"""The limit for an attachment that is text."""


class Attachment(Record, frozen=True, kw_only=True):
    """A file for the agents: text up to 1 MB, or PNG, JPEG, GIF, WebP or PDF up to 3.75 MB."""

    path: Annotated[str | None, doc("Absolute, or relative to the workspace. Give this or `data`.")] = None
    data: Annotated[bytes | None, doc("In base64.")] = None
    name: str | None = None


class StartParams(Record, frozen=True, kw_only=True):
    """The user's prompt for a task."""

    prompt: str
    options: GivenOptions = field(default_factory=dict)
    defaults: Annotated[
        GivenOptions,
        doc("Further options that apply only if a task is created, such as the user's settings."),
    ] = field(default_factory=dict)
    attachments: tuple[Attachment, ...] = ()


class ResumeParams(TaskParams, frozen=True, kw_only=True):
    """The task to resume."""

    message: Annotated[str | None, doc("Goes to the brief, the goal and the coordinator.")] = None
    options: GivenOptions = field(default_factory=dict)
    attachments: tuple[Attachment, ...] = ()


class TaskRef(Record, frozen=True, kw_only=True):
    """The task that was started or resumed. A text with a leading ? or ？ goes to its oracle instead."""

    task_id: str
    answer: Annotated[str | None, doc("The oracle's answer.")] = None
    cost_usd: Annotated[float | None, doc("The cost of the oracle's answer.")] = None


class AnswerParams(TaskParams, frozen=True, kw_only=True):
    """An answer: text, an option, both, or a skip. It can also change `options`, such as `permissions`."""

    question_id: str
    text: Annotated[str | None, doc("Text that starts with ? or ？ goes to the oracle instead.")] = None
    option: Annotated[str | None, doc("The id of an option.")] = None
    skip: bool = False
    budget_usd: Annotated[Dollars | UnsetType | None, doc("A new budget; null removes it.")] = UNSET
    options: GivenOptions = field(default_factory=dict)
    attachments: tuple[Attachment, ...] = ()


class SendParams(TaskParams, frozen=True, kw_only=True):
    """A message for a task."""

    text: Annotated[str, doc("Text that starts with ? or ？ goes to the oracle instead.")]
    interrupt: Annotated[bool, doc("Interrupt running turns to deliver the message immediately.")] = False
    attachments: tuple[Attachment, ...] = ()


class WithdrawParams(TaskParams, frozen=True, kw_only=True):
    """A message that was sent by mistake."""

    message_id: str


class DismissParams(TaskParams, frozen=True, kw_only=True):
    """A finding of the last verdict that does not block."""

    finding_id: str


class EditorError(Record, frozen=True, kw_only=True):
    """An error that one of the editor's language servers reports."""

    line: int
    message: str
    source: str = ""


class FileErrors(Record, frozen=True, kw_only=True):
    """All errors in a file as it is on disk. An empty list says that it has none."""

    path: Annotated[str, doc("Absolute, or relative to the workspace.")]
    errors: tuple[EditorError, ...] = ()


class DiagnosticsParams(Record, frozen=True, kw_only=True):
    """Replaces what this client has reported for these files."""

    files: tuple[FileErrors, ...]


class MessageRef(Record, frozen=True, kw_only=True):
    """The message that was stored."""

    message_id: str


class OracleParams(TaskParams, frozen=True, kw_only=True):
    """A question for the oracle about a task."""

    question: str


class OracleResult(Record, frozen=True, kw_only=True):
    """The oracle's answer."""

    answer: str
    cost_usd: float


class GoalResult(Record, frozen=True, kw_only=True):
    """The current goal."""

    revision: int
    path: str
    markdown: str
    checks: tuple[Check, ...]
    suite: Annotated[Check | None, doc("The project's test command. It is not a check.")] = None


class EditGoalParams(TaskParams, frozen=True, kw_only=True):
    """A new text for goal.md."""

    markdown: str
    base_revision: Annotated[int, doc("The revision that was edited.")]


class Revision(Record, frozen=True, kw_only=True):
    """The new current revision."""

    revision: int


class VerifyParams(TaskParams, frozen=True, kw_only=True):
    """Checks to run."""

    check_ids: Annotated[tuple[str, ...] | None, doc("Absent: all.")] = None
    markdown: Annotated[str | None, doc("A goal.md to run instead of the task's. No task is needed.")] = None
    evidence_path: Annotated[str | None, doc("The folder for the files that the checks save.")] = None


class VerifyResult(Record, frozen=True, kw_only=True):
    """The results of the checks' commands, without a verdict."""

    checks: tuple[CheckResult, ...]
    warnings: Annotated[tuple[str, ...], doc("Why the commands may not be the intended ones.")] = ()


class ChangesParams(TaskParams, frozen=True, kw_only=True):
    """Selects a task's changes and the level of detail."""

    patch: bool = False
    paths: Annotated[tuple[str, ...] | None, doc("Files or folders. Absent: all.")] = None
    round: Annotated[Annotated[int, Meta(ge=1)] | None, doc("Only the changes of this round.")] = None
    follow_up: Annotated[
        Annotated[int, Meta(ge=0)] | None, doc("Only those of this follow-up. 0 is the first request.")
    ] = None
    uncommitted: Annotated[bool, doc("Only what `flower/commit` would commit.")] = False
    between: Annotated[
        Annotated[tuple[str, ...], Meta(min_length=2, max_length=2)] | None,
        doc("Two snapshots: every difference between them, whoever made it."),
    ] = None


class ChangedFile(Record, frozen=True, kw_only=True):
    """A file that differs."""

    path: str
    change: Literal["added", "modified", "deleted"]


class ChangesResult(Record, frozen=True, kw_only=True):
    """The task's changes. Changes made only by the user are omitted."""

    files: tuple[ChangedFile, ...]
    before: Annotated[str, doc("The snapshot of the files without the task's changes.")]
    after: Annotated[
        str, doc("The snapshot with them: the current files, or the last of a round or follow-up.")
    ]
    not_covered: Annotated[tuple[str, ...], doc("Each path that snapshots leave out, and why.")]
    patch: Annotated[bytes | None, doc("If requested: a patch for `git apply`, in base64.")] = None
    uncertain: Annotated[
        tuple[str, ...], doc("Files with further changes that may be the user's. `paths` must name them.")
    ] = ()
    warnings: Annotated[tuple[str, ...], doc("What the result omits, in sentences for the user.")] = ()


class FileParams(TaskParams, frozen=True, kw_only=True):
    """A file at a snapshot."""

    path: str
    snapshot: Annotated[str, doc("From `flower/changes`, a verdict's `tree` or a `snapshot` event.")]


class FileResult(Record, frozen=True, kw_only=True):
    """A file's bytes, or a symlink's target."""

    content: Annotated[
        bytes | None, doc("In base64. Absent if the file did not exist or the snapshot omits it.")
    ] = None


class RevertParams(TaskParams, frozen=True, kw_only=True):
    """What to revert. The default is all of the task's changes."""

    paths: Annotated[tuple[str, ...] | None, doc("Files or folders. Absent: all.")] = None
    to_round: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        doc("Restore the files to the end of this round; 0 is the start."),
    ] = None
    redo: Annotated[bool, doc("Undo the last revert instead.")] = False
    dry_run: Annotated[bool, doc("Report the result without changing any file.")] = False


class RevertResult(Record, frozen=True, kw_only=True):
    """The files that were reverted."""

    reverted: tuple[str, ...]
    conflicts: Annotated[tuple[str, ...], doc("Not reverted, because the user changed the same lines.")]
    uncertain: Annotated[
        tuple[str, ...],
        doc("Left, because a change may be the user's or a file the only copy. `paths` must name them."),
    ] = ()
    committed: Annotated[tuple[str, ...], doc("Reverted, although the change has been committed.")] = ()
    warnings: Annotated[
        tuple[str, ...], doc("These cases, and what cannot be restored, in sentences for the user.")
    ] = ()


class ApplyParams(TaskParams, frozen=True, kw_only=True):
    """A task that runs in a worktree."""

    update: Annotated[
        bool,
        doc("Merge the workspace into the worktree instead, and send the task a message about conflicts."),
    ] = False


class ApplyResult(Record, frozen=True, kw_only=True):
    """The merged files. If there is a conflict, the workspace is unchanged."""

    applied: tuple[str, ...]
    conflicts: tuple[str, ...]
    checks: Annotated[tuple[CheckResult, ...], doc("Results of the goal's commands in the merged workspace.")]
    warnings: Annotated[tuple[str, ...], doc("Where the work is kept that could not be merged.")] = ()


class ReportParams(TaskParams, frozen=True, kw_only=True):
    """Selects a task and the forms of its report."""

    html: Annotated[bool, doc("Also return one page with the diff, screenshots and the cost chart.")] = False
    save: Annotated[bool, doc("Also write it to the task's notes: `summary.md`, or `report.html`.")] = False


class ReportResult(Record, frozen=True, kw_only=True):
    """A task's report. Text from users, models and commands is escaped, and secrets are masked."""

    markdown: str
    top: Annotated[str, doc("Its start: the outcome and what needs the user, without the title.")]
    html: str | None = None
    path: Annotated[str | None, doc("The file that `save` wrote.")] = None


class CommitParams(TaskParams, frozen=True, kw_only=True):
    """How to commit a task's changes."""

    branch: Annotated[
        str | None,
        doc("A new branch, to which the workspace switches. A task in a copy gets one in any case."),
    ] = None
    message: Annotated[str | None, doc("Absent: one in the style of the project's history.")] = None
    include: Annotated[tuple[str, ...], doc("Files to commit as they are, with the user's edits.")] = ()
    check: Annotated[
        bool, doc("If the user has uncommitted work, run the checks on the commit alone, in a copy.")
    ] = True
    dry_run: Annotated[bool, doc("Return the result without committing.")] = False


class CommitResult(Record, frozen=True, kw_only=True):
    """The commit that was made, or that would be."""

    branch: str
    message: str
    files: tuple[ChangedFile, ...]
    warnings: Annotated[tuple[str, ...], doc("What is left out, and which checks fail on the commit alone.")]
    is_new_branch: bool
    commit: Annotated[str | None, doc("Its full id. Absent in a dry run.")] = None


class PullRequestParams(TaskParams, frozen=True, kw_only=True):
    """Where to propose a task's commits."""

    remote: Annotated[str | None, doc("Absent: where `git push` would go, or `origin`.")] = None
    base: Annotated[str | None, doc("Absent: the branch that the commit left, or the remote's default.")] = (
        None
    )
    dry_run: Annotated[bool, doc("Return the result without pushing.")] = False


class PullRequestResult(Record, frozen=True, kw_only=True):
    """The branch that was pushed, and its pull request."""

    branch: str
    remote: str
    commits: Annotated[tuple[str, ...], doc("The subjects of the commits that the remote lacked.")]
    title: str
    body: str
    message: Annotated[str, doc("What was done in a sentence, with what to do next.")]
    url: Annotated[str | None, doc("Absent in a dry run, and without `gh` or `glab`.")] = None


class TaskSummary(Record, frozen=True, kw_only=True):
    """One task in a list."""

    task_id: str
    title: str
    status: Status
    cost_usd: float
    archived: Annotated[bool, doc("False for the current task; always true for a quick edit.")]
    workflow: str
    since: Annotated[str, doc("When the task entered its current status.")]
    placement: Annotated[
        Literal["current", "copy", "beside", "archived"] | None,
        doc(
            "`beside`: a quick edit or a `once`. Resuming an `archived` task archives the `current` one. "
            "Only a daemon of 0.1.0 omits it."
        ),
    ] = None
    copy: Annotated[str | None, doc("Absolute path of the task's worktree, until it is applied.")] = None
    reason: str | None = None
    to_review: Annotated[int, doc("How many findings of its verdict do not block.")] = 0
    stale: Annotated[bool, doc("Its verdict is stale, so `done` must not be shown as a pass.")] = False
    needs_you: Annotated[int, doc("How many checks the user has accepted, and must make by hand.")] = 0
    follow_up: Annotated[int, doc("If over 0, it was done before, and its status is this follow-up's.")] = 0
    is_final: Annotated[bool, doc("It is done, and its workflow accepts no follow-up from a client.")] = False
    committed: Annotated[str | None, doc("The branch of its last commit, unless it has run since.")] = None
    branch: Annotated[str | None, doc("Present while it is in the queue: the branch on which it ends.")] = (
        None
    )
    after: Annotated[str | None, doc("In the queue: the id of the task on whose branch it builds.")] = None
    conversation: Annotated[str | None, doc("The option of that name.")] = None

    def __post_init__(self) -> None:
        if self.placement is None:
            own = "archived" if self.archived else "copy" if self.copy else "current"
            force_setattr(self, "placement", "beside" if self.workflow in ("quick", "once") else own)


class StartPlan(Record, frozen=True, kw_only=True):
    """What `flower/start` would do now, unless its options ask for a quick edit, a `once` or a worktree."""

    action: Annotated[
        Literal["amend", "import"],
        doc(
            "`amend`: the prompt amends `taskId`, or is refused if that task `isFinal`. "
            "`import`: it amends the brief left by flower."
        ),
    ]
    task_id: str | None = None


class TasksResult(Record, frozen=True, kw_only=True):
    """A workspace's tasks, oldest first."""

    tasks: tuple[TaskSummary, ...]
    on_start: Annotated[StartPlan | None, doc("Absent when `flower/start` would create a task.")] = None
    current_task_id: Annotated[str | None, doc("The task used by a request without a `taskId`.")] = None
    from_flower: Annotated[
        str | None, doc("The title of a brief left here by flower. `flower/resume` continues from it.")
    ] = None


class EnqueueParams(Record, frozen=True, kw_only=True):
    """One task for the queue, or a file that describes one or more."""

    prompt: Annotated[str, doc("With a `document` it may be empty; each task gets it too.")] = ""
    document: Annotated[
        str | None,
        doc("A file's text: a specification, a goal.md, or a task list with a task for each open item."),
    ] = None
    read_as: Annotated[FileKind | None, doc("What the `document` is. Absent: its content decides.")] = None
    name: Annotated[str | None, doc("The branch is `flower/<name>`. Absent: made from the prompt.")] = None
    after: Annotated[str | None, doc("The id or name of a queued task, on whose branch to build.")] = None
    options: GivenOptions = field(default_factory=dict)


class QueuedTask(TaskSummary, frozen=True, kw_only=True):
    """A task in the queue, with its outcome so far."""

    estimated: Annotated[bool, doc("Part of the cost is an estimate.")]
    message: Annotated[str | None, doc("The status in a sentence, with what to do next.")] = None
    commit: Annotated[str | None, doc("The commit on `branch`, unless the task has run since.")] = None
    report: Annotated[str | None, doc("The path of its report, once it has ended.")] = None
    findings: Annotated[tuple[Finding, ...], doc("Those of its last verdict.")] = ()
    questions: Annotated[tuple[Question, ...], doc("The open questions.")] = ()
    warnings: Annotated[tuple[str, ...], doc("About its commit, such as the files that it lacks.")] = ()
    strict: Annotated[bool, doc("Its option `strict`.")] = False


class EnqueueResult(Record, frozen=True, kw_only=True):
    """The tasks that were added."""

    task_id: Annotated[str, doc("The first of them.")]
    tasks: tuple[QueuedTask, ...]
    warnings: tuple[str, ...] = ()


class QueueParams(Record, frozen=True, kw_only=True):
    """When to reply."""

    after_revision: Annotated[int | None, doc("Wait until the queue's `revision` differs from this.")] = None


class QueueResult(Record, frozen=True, kw_only=True):
    """The queue and its tasks, in the order in which they were added."""

    status: Annotated[
        Literal["idle", "preparing", "running", "paused"], doc("`paused`: it stopped with tasks left to do.")
    ]
    tasks: tuple[QueuedTask, ...]
    cost_usd: Annotated[float, doc("What counts against `budgetUsd`.")]
    parallel: int
    revision: Annotated[int, doc("Changes with any status, question or commit, but not with a cost.")]
    budget_usd: float | None = None
    reason: Annotated[
        str | None, doc("Why it is paused: `user`, `interrupted`, `auth`, `quota`, `queue_budget` …")
    ] = None
    message: str | None = None


class RunQueueParams(Record, frozen=True, kw_only=True):
    """How to run the queue. `parallel` and `budgetUsd` persist."""

    options: Annotated[GivenOptions, doc("They override those of every unfinished task.")] = field(
        default_factory=dict
    )
    parallel: Annotated[
        Annotated[int, Meta(ge=1, le=64)] | None, doc("How many tasks work at once. At first it is 1.")
    ] = None
    budget_usd: Annotated[
        Dollars | UnsetType | None, doc("The cap on all tasks together; null removes it.")
    ] = UNSET
    prepare: Annotated[bool, doc("Only clarify each task and have its goal approved.")] = False


class DequeueParams(Record, frozen=True, kw_only=True):
    """A task in the queue."""

    task_id: Annotated[str, doc("Its id or its name.")]


class DequeueResult(Record, frozen=True, kw_only=True):
    """The task that was removed. Its branch stays."""

    task_id: str
    title: str
    warnings: Annotated[tuple[str, ...], doc("Where work is kept that its branch lacks.")] = ()


class Paths(Record, frozen=True, kw_only=True):
    """The paths of a task's notes. A file does not exist until it is first written."""

    brief: str
    goal: str
    manifest: str
    questions: str
    summary: str


class StateParams(TaskParams, frozen=True, kw_only=True):
    """Selects a task."""

    measure: Annotated[
        bool, doc("Also add up the size of the workspace's stored state, which takes time.")
    ] = False


class ServiceFault(Record, frozen=True, kw_only=True):
    """Why requests to the model fail."""

    text: str
    since: Annotated[str, doc("The first failure after the last response.")]
    address: str | None = None


class StateResult(TaskSummary, frozen=True, kw_only=True):
    """A task's state after the entry `seq`."""

    seq: int
    options: Annotated[Options, doc("The effective options. Defaults are omitted.")]
    estimated: Annotated[bool, doc("Part of the cost is an estimate.")]
    unattended: Annotated[bool, doc("Questions are resolved without the user; `timeoutS` is 0.")]
    questions: Annotated[tuple[Question, ...], doc("The open questions.")]
    checks: Annotated[tuple[Check, ...], doc("The current goal's checks; empty if there is no goal yet.")]
    by_hand: Annotated[tuple[str, ...], doc("The ids of accepted checks that the user must verify.")]
    milestones: tuple[Milestone, ...]
    paths: Paths
    round: Annotated[int, doc("0 before the work has begun.")]
    context: Annotated[int, doc("The tokens in the last request of the step's own session.")]
    message: Annotated[str | None, doc("The status in a sentence, with what to do next.")] = None
    retry_at: str | None = None
    fault: Annotated[ServiceFault | None, doc("Present while that makes it wait or stop.")] = None
    has_news: Annotated[bool, doc("It is done, but a resume has a message or an edit to work on.")] = False
    window: Annotated[int | None, doc("The context window of the step's own session.")] = None
    window_source: str | None = None
    threshold: Annotated[int | None, doc("The context size at which that session hands off.")] = None
    step: str | None = None
    is_work: Annotated[bool, doc("Whether `round` counts the attempts of `step`.")] = False
    activity: Annotated[Activity | None, doc("Present while the status is `running`.")] = None
    budget_usd: float | None = None
    verdict: Verdict | None = None
    stored_bytes: Annotated[
        int | None, doc("With `measure`: the size of the journal, snapshots and copies, if over 100 MB.")
    ] = None


class SubscribeParams(TaskParams, frozen=True, kw_only=True):
    """The position from which to follow a task's journal."""

    after_seq: Seq


class Newest(Record, frozen=True, kw_only=True):
    """The newest entry at the time of the reply."""

    seq: int


class HistoryParams(TaskParams, frozen=True, kw_only=True):
    """A page of a task's journal, counted from its end."""

    limit: Annotated[int, Meta(ge=1), doc("A page holds at most 5,000 entries or 16 MB, whatever the limit.")]
    before_seq: Annotated[Seq | None, doc("Absent: up to the newest entry.")] = None


class PastEntry(Record, frozen=True, kw_only=True):
    """A notification, as it was or would have been sent."""

    method: str
    params: dict[str, Any]


class HistoryResult(Record, frozen=True, kw_only=True):
    """Entries, oldest first."""

    entries: tuple[PastEntry, ...]


class CostResult(Record, frozen=True, kw_only=True):
    """What a task has cost. Each `by…` maps names to dollars and sums to `costUsd`."""

    cost_usd: float
    estimated: Annotated[bool, doc("A model has no listed price, or a response has no final usage.")]
    oracle_cost_usd: Annotated[float, doc("Not included in any other field.")]
    by_role: dict[str, float]
    by_step: dict[str, float]
    by_model: dict[str, float]
    by_round: Annotated[dict[str, float], doc("By step and attempt, such as `work 2`.")]
    by_job: Annotated[dict[str, float], doc("By job id. Cost outside a job is listed by role.")]
    tokens: Tokens
    cache_share: Annotated[float, doc("The share of all input that was read from the prompt cache, 0 to 1.")]
    budget_usd: float | None = None


class ChartPoint(Record, frozen=True, kw_only=True):
    """The task's cost and context size after one response."""

    at: str
    cost_usd: float
    context: int
    role: str


class ChartMark(Record, frozen=True, kw_only=True):
    """A handoff or a verdict."""

    at: str
    seq: int
    kind: Literal["handoff", "verdict"]
    label: Annotated[str, doc("The role that handed off, or the verdict's state.")]


class ChartResult(Record, frozen=True, kw_only=True):
    """Cost and context over the whole task, oldest first."""

    points: Annotated[tuple[ChartPoint, ...], doc("At most 200, spread evenly, with the newest.")]
    marks: Annotated[tuple[ChartMark, ...], doc("The newest 200.")]


class DigestParams(TaskParams, frozen=True, kw_only=True):
    """A stretch of a task's journal."""

    after_seq: Seq
    last_seq: Seq


class RoundOutcome(Record, frozen=True, kw_only=True):
    """A verdict in short."""

    round: int
    state: VerdictState


class DigestResult(Record, frozen=True, kw_only=True):
    """What happened in that stretch."""

    verdicts: tuple[RoundOutcome, ...]
    jobs_done: int
    jobs_failed: int
    handoffs: int
    unanswered: Annotated[int, doc("The questions that were settled without the user.")]
    warnings: int
    interruptions: Annotated[int, doc("How often the task's host died.")]


class DoctorParams(Record, frozen=True, kw_only=True):
    """What to examine."""

    request: Annotated[bool, doc("Whether to send one small request to the model API.")] = True
    settings: Annotated[dict[str, str], doc("Override the editor settings, to test them before saving.")] = (
        field(default_factory=dict)
    )
    consent: Annotated[bool, doc("Same as the `consent` option.")] = False


class DoctorFinding(Record, frozen=True, kw_only=True):
    """The result of one of the doctor's checks."""

    name: str
    state: Literal["ok", "warning", "problem"]
    text: str
    code: Annotated[str | None, doc("For the request: `auth`, `url`, `model`, `quota`, `window` …")] = None
    advice: str | None = None


class DoctorResult(Record, frozen=True, kw_only=True):
    """The doctor's findings. They contain no secrets."""

    findings: tuple[DoctorFinding, ...]
    report: Annotated[str, doc("The findings as Markdown, for a bug report.")]


class SettingView(Record, frozen=True, kw_only=True):
    """An effective setting. Secrets are masked."""

    value: str
    source: str


class DescribeResult(Record, frozen=True, kw_only=True):
    """The server, and the settings that a task started by this client would get."""

    version: str
    pid: Annotated[int, doc("The process that hosts the Runtime.")]
    settings: dict[str, SettingView]
    payer: Annotated[str | None, doc("Who is billed for requests. Absent without credentials.")] = None
