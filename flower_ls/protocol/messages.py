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
    """Raises InvalidInput, which names the field."""
    if isinstance(params, dict) and params.get("options", {}) in (None, []):  # [] is Lua's empty table
        params = {**params, "options": {}}
    try:
        return convert(params, kind)
    except ValidationError as error:
        raise InvalidInput(f"Bad params: {error}") from None


class Empty(Record, frozen=True, kw_only=True):
    """No fields."""


class TaskParams(Record, frozen=True, kw_only=True):
    """Names a task."""

    task_id: Annotated[str | None, doc("Absent: the current task.")] = None


class StartParams(Record, frozen=True, kw_only=True):
    """A task in the user's words."""

    prompt: str
    options: GivenOptions = field(default_factory=dict)


class ResumeParams(TaskParams, frozen=True, kw_only=True):
    """A task to go on with."""

    message: Annotated[str | None, doc("Reaches the brief, the goal and the coordinator.")] = None
    options: GivenOptions = field(default_factory=dict)


class TaskRef(Record, frozen=True, kw_only=True):
    """The task that was set going, or whose oracle a text with a leading ? or ？ went to."""

    task_id: str
    answer: Annotated[str | None, doc("The oracle's.")] = None
    cost_usd: Annotated[float | None, doc("The oracle's.")] = None


class AnswerParams(TaskParams, frozen=True, kw_only=True):
    """An answer: text, an option, both, or a skip. `options` change with it, such as `permissions`."""

    question_id: str
    text: Annotated[str | None, doc("Text that starts with ? or ？ goes to the oracle instead.")] = None
    option: Annotated[str | None, doc("The id of an option.")] = None
    skip: bool = False
    budget_usd: Annotated[Dollars | UnsetType | None, doc("A new budget; null lifts it.")] = UNSET
    options: GivenOptions = field(default_factory=dict)


class SendParams(TaskParams, frozen=True, kw_only=True):
    """A message for a task."""

    text: Annotated[str, doc("Text that starts with ? or ？ goes to the oracle instead.")]
    interrupt: Annotated[bool, doc("Cut the running turns short, so that they hear it at once.")] = False


class MessageRef(Record, frozen=True, kw_only=True):
    """The message that was stored."""

    message_id: str


class OracleParams(TaskParams, frozen=True, kw_only=True):
    """A question about a task, asked beside it."""

    question: str


class OracleResult(Record, frozen=True, kw_only=True):
    """The oracle's answer."""

    answer: str
    cost_usd: float


class GoalResult(Record, frozen=True, kw_only=True):
    """The goal in force."""

    revision: int
    path: str
    markdown: str
    checks: tuple[Check, ...]


class EditGoalParams(TaskParams, frozen=True, kw_only=True):
    """A new text for goal.md."""

    markdown: str
    base_revision: Annotated[int, doc("The revision that was edited.")]


class Revision(Record, frozen=True, kw_only=True):
    """The revision now in force."""

    revision: int


class VerifyParams(TaskParams, frozen=True, kw_only=True):
    """Checks to run."""

    check_ids: Annotated[tuple[str, ...] | None, doc("Absent: all.")] = None
    markdown: Annotated[str | None, doc("A goal.md to run in place of the task's. It needs no task.")] = None
    evidence_path: Annotated[str | None, doc("A folder in which to keep what the checks save.")] = None


class VerifyResult(Record, frozen=True, kw_only=True):
    """How the checks stand by their commands alone."""

    checks: tuple[CheckResult, ...]


class ChangesParams(TaskParams, frozen=True, kw_only=True):
    """Which task's changes, and in what detail."""

    patch: bool = False
    paths: Annotated[tuple[str, ...] | None, doc("Files or folders. Absent: all.")] = None


class ChangedFile(Record, frozen=True, kw_only=True):
    """A file that differs."""

    path: str
    change: Literal["added", "modified", "deleted"]


class ChangesResult(Record, frozen=True, kw_only=True):
    """What the task has changed. What only the user changed is left out."""

    files: tuple[ChangedFile, ...]
    before: Annotated[str, doc("The snapshot of the files without the task's changes.")]
    after: Annotated[str, doc("The snapshot of the files as they are.")]
    not_covered: Annotated[tuple[str, ...], doc("Each path that snapshots leave out, and why.")]
    patch: Annotated[bytes | None, doc("If asked for: what `git apply` takes, in base64.")] = None


class FileParams(TaskParams, frozen=True, kw_only=True):
    """A file at a snapshot."""

    path: str
    snapshot: Annotated[str, doc("From `flower/changes`, a verdict's `tree` or a `snapshot` event.")]


class FileResult(Record, frozen=True, kw_only=True):
    """A file's bytes, or a symlink's target."""

    content: Annotated[
        bytes | None, doc("In base64. Absent if there was no such file, or it is not covered.")
    ] = None


class RevertParams(TaskParams, frozen=True, kw_only=True):
    """What to take back. By default, all that the task has changed."""

    paths: Annotated[tuple[str, ...] | None, doc("Files or folders. Absent: all.")] = None
    to_round: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        doc("Go back to the files as that round left them; 0 is the start."),
    ] = None
    redo: Annotated[bool, doc("Take back the last revert instead.")] = False
    dry_run: Annotated[bool, doc("Only say what would happen.")] = False


class RevertResult(Record, frozen=True, kw_only=True):
    """What was taken back."""

    reverted: tuple[str, ...]
    conflicts: Annotated[tuple[str, ...], doc("Left as they are: the user changed the same lines.")]


class ApplyParams(TaskParams, frozen=True, kw_only=True):
    """A task that works in a copy."""

    update: Annotated[
        bool,
        doc(
            "The other way: merge the workspace into the copy, and leave the task a message about conflicts."
        ),
    ] = False


class ApplyResult(Record, frozen=True, kw_only=True):
    """What was merged. With any conflict, nothing in the workspace has changed."""

    applied: tuple[str, ...]
    conflicts: tuple[str, ...]
    checks: Annotated[tuple[CheckResult, ...], doc("The goal's commands, run in the workspace afterwards.")]


class TaskSummary(Record, frozen=True, kw_only=True):
    """One task in a list."""

    task_id: str
    title: str
    status: Status
    cost_usd: float
    archived: Annotated[bool, doc("The current task is not; a quick edit always is.")]
    workflow: str
    since: Annotated[str, doc("When it took its present status.")]
    placement: Annotated[
        Literal["current", "copy", "beside", "archived"],
        doc("`beside`: a quick edit or a `once`. Resuming an `archived` task archives the `current` one."),
    ]
    copy: Annotated[str | None, doc("The worktree that it works in, until it is applied. Absolute.")] = None
    reason: str | None = None


class StartPlan(Record, frozen=True, kw_only=True):
    """What `flower/start` would do now, unless its options ask for a quick edit, a `once` or a worktree."""

    action: Annotated[
        Literal["amend", "import"],
        doc("`amend`: the prompt goes to `taskId`. `import`: it amends the brief that flower left."),
    ]
    task_id: str | None = None


class TasksResult(Record, frozen=True, kw_only=True):
    """A workspace's tasks, oldest first."""

    tasks: tuple[TaskSummary, ...]
    on_start: Annotated[StartPlan | None, doc("Absent when `flower/start` would create a task.")] = None
    current_task_id: Annotated[str | None, doc("The task that a request without a `taskId` means.")] = None
    from_flower: Annotated[
        str | None, doc("The title of a brief that flower left here. `flower/resume` goes on from it.")
    ] = None


class Paths(Record, frozen=True, kw_only=True):
    """Where a task's notes are. Each exists once it has been written."""

    brief: str
    goal: str
    manifest: str
    questions: str
    summary: str


class StateResult(TaskSummary, frozen=True, kw_only=True):
    """A task as it stands after the entry `seq`."""

    seq: int
    options: Annotated[Options, doc("Those in force; a default is left out.")]
    estimated: Annotated[bool, doc("Part of the cost is an estimate.")]
    unattended: Annotated[bool, doc("Its questions are settled without the user; `timeoutS` is 0.")]
    questions: Annotated[tuple[Question, ...], doc("The open ones.")]
    checks: Annotated[tuple[Check, ...], doc("Those of the goal in force; empty before there is one.")]
    by_hand: Annotated[tuple[str, ...], doc("The ids of the accepted checks that are left to the user.")]
    milestones: tuple[Milestone, ...]
    paths: Paths
    round: Annotated[int, doc("0 before the work has begun.")]
    context: Annotated[int, doc("The tokens in the last request of the step's own session.")]
    message: Annotated[str | None, doc("The status in a sentence, with what to do next.")] = None
    retry_at: str | None = None
    window: Annotated[int | None, doc("Of the step's own session.")] = None
    window_source: str | None = None
    threshold: Annotated[int | None, doc("The context at which that session hands off.")] = None
    step: str | None = None
    is_work: Annotated[bool, doc("`step` is the one whose attempts `round` counts.")] = False
    activity: Annotated[Activity | None, doc("Present while the status is `running`.")] = None
    budget_usd: float | None = None
    verdict: Verdict | None = None


class SubscribeParams(TaskParams, frozen=True, kw_only=True):
    """Where to follow a task's journal from."""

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
    estimated: Annotated[bool, doc("A model has no listed price, or a response no final usage.")]
    oracle_cost_usd: Annotated[float, doc("Counted apart, and in no other field.")]
    by_role: dict[str, float]
    by_step: dict[str, float]
    by_model: dict[str, float]
    by_round: Annotated[dict[str, float], doc("By step and attempt, such as `work 2`.")]
    by_job: Annotated[dict[str, float], doc("By job id; what was spent outside a job, by its role.")]
    tokens: Tokens
    cache_share: Annotated[float, doc("The share of all input that was read from the prompt cache, 0 to 1.")]
    budget_usd: float | None = None


class ChartPoint(Record, frozen=True, kw_only=True):
    """The task after one response."""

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

    request: Annotated[bool, doc("Whether to make one tiny request of the model's service.")] = True
    settings: Annotated[dict[str, str], doc("Laid over the editor's, to try them before they are kept.")] = (
        field(default_factory=dict)
    )
    consent: Annotated[bool, doc("As the option of that name.")] = False


class Finding(Record, frozen=True, kw_only=True):
    """One thing that the doctor has looked at."""

    name: str
    state: Literal["ok", "warning", "problem"]
    text: str
    code: Annotated[str | None, doc("For the request: `auth`, `url`, `model`, `quota`, `window` …")] = None
    advice: str | None = None


class DoctorResult(Record, frozen=True, kw_only=True):
    """What the doctor found. It holds no secret."""

    findings: tuple[Finding, ...]
    report: Annotated[str, doc("The same as Markdown, for a bug report.")]


class SettingView(Record, frozen=True, kw_only=True):
    """A setting in force. Secrets are masked."""

    value: str
    source: str


class DescribeResult(Record, frozen=True, kw_only=True):
    """The server, and the settings that a task started by this client would get."""

    version: str
    pid: Annotated[int, doc("The process that hosts the Runtime.")]
    settings: dict[str, SettingView]
    payer: Annotated[str | None, doc("Who would pay. Absent without credentials.")] = None
