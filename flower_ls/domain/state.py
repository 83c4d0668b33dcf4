"""Defines a task's state, which the fold computes from the journal."""

import hashlib
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from msgspec import field
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.findings import Finding
from flower_ls.domain.goal import Check, Command, Goal
from flower_ls.domain.options import Options
from flower_ls.domain.plan import Milestone
from flower_ls.domain.prices import Tokens
from flower_ls.domain.questions import Question
from flower_ls.domain.record import Record, doc
from flower_ls.domain.sessions import SessionState
from flower_ls.domain.text import one_line
from flower_ls.domain.verdict import Evidence, Verdict

Editable = Literal["brief.md", "goal.md"]
EDITABLE: tuple[Editable, ...] = ("brief.md", "goal.md")
RECENT_JOBS = 20
"""The state keeps the texts of this many recent jobs."""


class StepState(Record, frozen=True, kw_only=True):
    phase: Literal["new", "working", "rejected", "reopened"] | e.StepOutcome = "new"
    attempt: int = 0
    rejections: int = 0
    """The rejections that count against the step's retries."""
    session_key: str = ""
    message: str | None = None
    """The message for the session: the last rejection's feedback, then the attempt's opening message."""
    text: str | None = None
    """The result of a code-only step."""
    said: tuple[int, int] = (0, 0)
    """`TaskState.said` when the attempt began."""


class Job(Record, frozen=True, kw_only=True):
    started: e.JobStarted
    seq: int
    at: str
    ended: e.JobEnded | None = None
    copy: e.Copy | None = None
    conflicts: tuple[str, ...] = ()
    """The files of its copy that could not be merged, and that no later job has resolved."""


class FileNews(Record, frozen=True, kw_only=True):
    """A change that the user made to files, which is reported to agents."""

    what: Literal["saved", "undone", "redone", "moved"]
    files: tuple[str, ...]


class Activity(Record, frozen=True, kw_only=True):
    """What a running task is doing."""

    kind: Annotated[
        Literal["preparing", "role", "jobs", "check", "proof"],
        doc(
            "`role`: a session outside the jobs is running. `jobs`: workers are. `check`: a command is. "
            "`proof`: a check is, in a copy of the files."
        ),
    ]
    since: str
    role: str | None = None
    jobs: Annotated[tuple[str, ...], doc("The ids of the running jobs.")] = ()
    check_id: Annotated[str | None, doc("A check's id, `suite`, or the id of a judge's finding.")] = None


class CostKey(NamedTuple):
    """The key of one row in the cost ledger."""

    role: str
    step: str
    model: str
    round: str
    """The step and its attempt."""
    job: str
    """The job's id, or outside a job the role."""


def pin_mark(markdown: str) -> str:
    """Returns a substitute call id for a goal that the user supplied."""
    return f"pinned:{hashlib.sha256(markdown.encode()).hexdigest()}"


class TaskState(Record, frozen=True, kw_only=True):
    prompt: str = ""
    workflow: str = ""
    options: Options = field(default_factory=Options)
    consented: str | None = None
    status: e.StatusChanged = field(default_factory=lambda: e.StatusChanged(status="running"))
    since: str = ""
    archived: bool = False
    inherited: bool = False
    tools_agreed: str | None = None
    copy: e.Copy | None = None
    applied: bool = False
    queued: e.Enqueued | None = None
    is_copy_removed: bool = False

    step: str | None = None
    work_step: str | None = None
    """The most recently started step whose attempts are rounds."""
    latest_activity: Activity | None = None
    steps: Mapping[str, StepState] = field(default_factory=dict)
    sessions: Mapping[str, SessionState] = field(default_factory=dict)
    jobs: Mapping[str, Job] = field(default_factory=dict)

    questions: Mapping[str, Question] = field(default_factory=dict)
    """By id."""
    asked: Mapping[str, str] = field(default_factory=dict)
    """From a question's key to its id."""
    messages: tuple[e.MessageQueued, ...] = ()
    message_times: tuple[str, ...] = ()
    """Of all messages, withdrawn ones too."""
    withdrawn: frozenset[str] = frozenset()

    brief: str | None = None
    brief_edits: int = 0
    project_notes: str = ""
    relevant_files: tuple[str, ...] = ()
    goal: Goal | None = None
    is_single_job: bool = False
    goal_call_id: str | None = None
    goal_heard: tuple[int, int] | None = None
    """`said`, as it was at that submission."""
    goal_edited: int = 0
    """The last revision that was the user's."""
    revised_at: Mapping[str, str] = field(default_factory=dict)
    """When brief.md and goal.md got their current revision."""
    notes_exposed: bool = False
    """An agent or a check has been able to write brief.md and goal.md since they were last compared."""
    approved: Goal | None = None
    waived_checks: frozenset[str] = frozenset()
    """The texts of the checks that the user has approved or accepted as unachievable."""
    users_checks: Mapping[str, Check] = field(default_factory=dict)
    """The checks that the user wrote or edited, by id, as the user last wrote or approved them."""
    is_users_suite: bool = False
    """The user has edited or removed the suite."""
    appeals: Mapping[str, e.Appealed] = field(default_factory=dict)

    plan: tuple[Milestone, ...] = ()
    nudged: e.Nudged | None = None
    idle_nudges: int = 0
    first_tree: str | None = None
    """The files before the work."""
    tree: str | None = None
    """The last tree that the journal records."""
    snapshot: e.Snapshotted | None = None
    head: e.Head | None = None
    tree_seq: int = 0
    """The seq of the entry at which the task moved to its current working tree."""
    file_news: tuple[FileNews, ...] = ()
    durations: Mapping[str, float] = field(default_factory=dict)
    """How long each command took when it last ran."""

    judged_step: str | None = None
    """The step whose work a judge has ruled on."""
    baseline: Evidence | None = None
    evidence: e.ChecksRan | None = None
    evidence_seq: int = 0
    judged: bool = False
    """The verdict was given on that evidence."""
    verdict: Verdict | None = None
    findings: Mapping[str, Finding] = field(default_factory=dict)
    """The latest version of every finding so far, by id."""
    dismissed: tuple[Finding, ...] = ()
    by_hand: tuple[str, ...] = ()
    unchanged_rounds: int = 0
    """How many rounds in a row have left the tree and the failing checks as they were."""
    summary_tree: str | None = None
    times_done: int = 0
    done_round: int | None = None
    """The last round with which a judged task was done."""
    quick_edits: tuple[str, ...] = ()
    committed: e.Committed | None = None
    """The last commit, unless the task has been reopened since."""
    published: e.Published | None = None

    ledger: Mapping[CostKey, float] = field(default_factory=dict)
    tokens: Tokens = field(default_factory=Tokens)
    cost_usd: float = 0
    estimated: bool = False
    oracle_cost_usd: float = 0

    @property
    def title(self) -> str:
        return title_of(self.prompt)

    @property
    def active(self) -> bool:
        return self.status.status in ("running", "waiting")

    @property
    def round(self) -> int:
        """0 before the work has begun."""
        return self.step_state(self.work_step or "").attempt

    @property
    def follow_up(self) -> int:
        """The number of the latest follow-up. 0 is the first request."""
        return self.times_done - (self.status.status == "done")

    @property
    def is_at_work_step(self) -> bool:
        return self.step is not None and self.step == self.work_step

    @property
    def activity(self) -> Activity | None:
        """None unless the task is running. Time spent stopped or waiting does not count."""
        if self.status.status != "running":
            return None
        activity = self.latest_activity or Activity(kind="preparing", since=self.since)
        if activity.kind != "check" and (jobs := [job for job in self.jobs.values() if not job.ended]):
            ids = tuple(job.started.job_id for job in jobs)
            activity = Activity(kind="jobs", since=jobs[0].at, jobs=ids)
        return replace(activity, since=max(activity.since, self.since))

    @property
    def in_copy(self) -> bool:
        return self.options.worktree and not self.applied

    @property
    def unmerged(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.conflicts]

    @property
    def grants(self) -> set[str]:
        """What the user has allowed for the rest of the task."""
        asked = (each.permission for each in self.questions.values() if each.option == "always")
        return {grant for permission in asked if permission for grant in permission.grants}

    @property
    def open_questions(self) -> tuple[Question, ...]:
        return tuple(question for question in self.questions.values() if question.state == "open")

    @property
    def terms(self) -> object:
        """Everything the user has asked for. A result is invalid if this changes while it is produced."""
        return self.goal, self.said

    @property
    def interventions(self) -> tuple[int, int]:
        """Counts the occasions on which the user may have changed files: questions, reverts and saves."""
        return len(self.questions), len(self.file_news)

    @property
    def said(self) -> tuple[int, int]:
        """How many messages and edits of the brief the user has made."""
        return len(self.messages), self.brief_edits

    @property
    def has_news(self) -> bool:
        """Whether the user has sent a message or made an edit that a finished task has not processed."""
        goal_edited = self.verdict and self.goal and self.goal.revision != self.verdict.goal_revision
        return bool(goal_edited) or self.has_unheard_text

    @property
    def has_unheard_text(self) -> bool:
        """Whether the last step has not received a message, or an edit of the brief."""
        session = self.sessions.get(self.lead_key(self.step or ""))
        if session is None and self.step and self.step_state(self.step).text is not None:  # a code-only step
            return self.step_state(self.step).said != self.said
        if session is None or session.turn is None:
            return False
        return len(self.messages) > session.messages_heard or self.brief_edits > session.turn.brief_edits_seen

    @property
    def needs_its_program(self) -> bool:
        """Whether its workflow is an object of a Python program, which no other client can load."""
        return self.options.workflow == "default" and self.workflow != "default"

    def is_final(self, status: e.StatusChanged) -> bool:
        """Whether, with that status, it is done and no client of the server can follow up on it."""
        return status.status == "done" and (status.is_final or self.needs_its_program)

    @property
    def approved_goal(self) -> Goal | None:
        """The current goal, if its commands may run."""
        return self.goal if self.goal == self.approved else None

    @property
    def is_pin_in_force(self) -> bool:
        return self.options.goal_markdown is None or self.goal_call_id == pin_mark(self.options.goal_markdown)

    @property
    def verdict_holds(self) -> bool:
        """A task with a goal ends as done only if its verdict is for that goal and the latest files."""
        if not self.options.goal or self.goal is None:
            return True
        return self.verdict is not None and not self.verdict.stale and self.is_pin_in_force

    @property
    def originals(self) -> dict[str, Command]:
        """The first command of each check that appeals have changed."""
        granted = [appeal for appeal in self.appeals.values() if appeal.granted]
        return {appeal.check_id: appeal.before for appeal in reversed(granted) if appeal.before}

    def in_force(self, name: Editable) -> str | None:
        return self.brief if name == "brief.md" else self.goal.markdown if self.goal else None

    def step_state(self, name: str) -> StepState:
        return self.steps.get(name, StepState())

    def single_jobs(self, key: str) -> list[Job]:
        """The jobs that ran in place of the coordinator `key`."""
        return [job for job in self.jobs.values() if job.started.in_place_of == key]

    def lead_key(self, step: str) -> str:
        """The key of the session that gives the step's result: its own, or the worker of its single job."""
        key = self.step_state(step).session_key
        jobs = [] if key in self.sessions else self.single_jobs(key)
        return jobs[-1].started.key if jobs else key

    def cost_by(self, column: Literal["role", "step", "model", "round", "job"]) -> dict[str, float]:
        sums: dict[str, float] = {}
        for key, cost in self.ledger.items():
            name = getattr(key, column)
            sums[name] = sums.get(name, 0) + cost
        return sums


def title_of(prompt: str) -> str:
    return one_line(prompt.strip().replace("\r", "").partition("\n\n")[0], 80)
