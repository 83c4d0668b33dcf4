"""The params and results of the flower/* requests."""

from typing import Annotated, Any, Literal, TypeVar

from msgspec import UNSET, Meta, UnsetType, ValidationError, convert, field

from flower_ls.domain.entries import Status
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.goal import Check
from flower_ls.domain.options import Dollars, Options
from flower_ls.domain.plan import Milestone
from flower_ls.domain.prices import Tokens
from flower_ls.domain.questions import Question
from flower_ls.domain.record import Record, doc
from flower_ls.domain.state import Activity
from flower_ls.domain.verdict import CheckResult, Verdict

# Kept as a plain object, because the server must know which options were given and which were not.
GivenOptions = Annotated[dict[str, Any], Meta(extra_json_schema={"$ref": "#/$defs/Options"})]
Seq = Annotated[int, Meta(ge=0, le=2**53)]


Params = TypeVar("Params", bound=Record)


def validated(params: Any, kind: type[Params]) -> Params:
    """Converts `params` to `kind`, or raises an InvalidInput that names the bad field."""
    if isinstance(params, dict) and params.get("options", {}) in (None, []):  # [] is Lua's empty table
        params = {**params, "options": {}}
    try:
        return convert(params, kind)
    except ValidationError as error:
        raise InvalidInput(f"Bad params: {error}") from None


class Empty(Record, frozen=True, kw_only=True):
    """No fields."""


class TaskParams(Record, frozen=True, kw_only=True):
    """Identifies a task."""

    task_id: Annotated[str | None, doc("Absent: the current task.")] = None


class StartParams(Record, frozen=True, kw_only=True):
    """The user's prompt for a task."""

    prompt: str
    options: GivenOptions = field(default_factory=dict)


class ResumeParams(TaskParams, frozen=True, kw_only=True):
    """The task to resume."""

    message: Annotated[str | None, doc("Goes to the brief, the goal and the coordinator.")] = None
    options: GivenOptions = field(default_factory=dict)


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


class SendParams(TaskParams, frozen=True, kw_only=True):
    """A message for a task."""

    text: Annotated[str, doc("Text that starts with ? or ？ goes to the oracle instead.")]
    interrupt: Annotated[bool, doc("Interrupt running turns to deliver the message immediately.")] = False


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


class ChangesParams(TaskParams, frozen=True, kw_only=True):
    """Selects a task's changes and the level of detail."""

    patch: bool = False
    paths: Annotated[tuple[str, ...] | None, doc("Files or folders. Absent: all.")] = None


class ChangedFile(Record, frozen=True, kw_only=True):
    """A file that differs."""

    path: str
    change: Literal["added", "modified", "deleted"]


class ChangesResult(Record, frozen=True, kw_only=True):
    """The task's changes. Changes made only by the user are omitted."""

    files: tuple[ChangedFile, ...]
    before: Annotated[str, doc("The snapshot of the files without the task's changes.")]
    after: Annotated[str, doc("The snapshot of the current files.")]
    not_covered: Annotated[tuple[str, ...], doc("Each path that snapshots leave out, and why.")]
    patch: Annotated[bytes | None, doc("If requested: a patch for `git apply`, in base64.")] = None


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
        Literal["current", "copy", "beside", "archived"],
        doc("`beside`: a quick edit or a `once`. Resuming an `archived` task archives the `current` one."),
    ]
    copy: Annotated[str | None, doc("Absolute path of the task's worktree, until it is applied.")] = None
    reason: str | None = None


class StartPlan(Record, frozen=True, kw_only=True):
    """What `flower/start` would do now, unless its options ask for a quick edit, a `once` or a worktree."""

    action: Annotated[
        Literal["amend", "import"],
        doc("`amend`: the prompt amends `taskId`. `import`: it amends the brief left by flower."),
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


class Paths(Record, frozen=True, kw_only=True):
    """The paths of a task's notes. A file does not exist until it is first written."""

    brief: str
    goal: str
    manifest: str
    questions: str
    summary: str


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
    window: Annotated[int | None, doc("The context window of the step's own session.")] = None
    window_source: str | None = None
    threshold: Annotated[int | None, doc("The context size at which that session hands off.")] = None
    step: str | None = None
    is_work: Annotated[bool, doc("Whether `round` counts the attempts of `step`.")] = False
    activity: Annotated[Activity | None, doc("Present while the status is `running`.")] = None
    budget_usd: float | None = None
    verdict: Verdict | None = None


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


class DoctorParams(Record, frozen=True, kw_only=True):
    """What to examine."""

    request: Annotated[bool, doc("Whether to send one small request to the model API.")] = True
    settings: Annotated[dict[str, str], doc("Override the editor settings, to test them before saving.")] = (
        field(default_factory=dict)
    )
    consent: Annotated[bool, doc("Same as the `consent` option.")] = False


class Finding(Record, frozen=True, kw_only=True):
    """The result of one of the doctor's checks."""

    name: str
    state: Literal["ok", "warning", "problem"]
    text: str
    code: Annotated[str | None, doc("For the request: `auth`, `url`, `model`, `quota`, `window` …")] = None
    advice: str | None = None


class DoctorResult(Record, frozen=True, kw_only=True):
    """The doctor's findings. They contain no secrets."""

    findings: tuple[Finding, ...]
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
