"""A task's state: a pure fold over its journal. Resuming, attaching and the cost report all read it."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Literal, NamedTuple, TypeVar

from msgspec import field
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.goal import Goal
from flower_ls.domain.options import Options
from flower_ls.domain.prices import Tokens
from flower_ls.domain.questions import Question
from flower_ls.domain.record import Record
from flower_ls.domain.sessions import InSession, SessionState, advance, succeed
from flower_ls.domain.text import one_line
from flower_ls.domain.verdict import Evidence, Verdict

K = TypeVar("K")
V = TypeVar("V")


class StepState(Record, frozen=True, kw_only=True):
    phase: Literal["new", "working", "rejected", "reopened"] | e.StepOutcome = "new"
    attempt: int = 0
    rejections: int = 0
    """Those that count against the step's retries."""
    session_key: str = ""
    message: str | None = None
    """What the session is told: the last rejection's feedback, then the attempt's opening."""


class Job(Record, frozen=True, kw_only=True):
    started: e.JobStarted
    seq: int
    ended: e.JobEnded | None = None


class Account(NamedTuple):
    """One line of the ledger."""

    role: str
    step: str
    model: str
    round: str
    """The step and its attempt."""
    job: str
    """The job's id, or outside a job the role."""


class TaskState(Record, frozen=True, kw_only=True):
    prompt: str = ""
    workflow: str = ""
    options: Options = field(default_factory=Options)
    consented: str | None = None
    status: e.StatusChanged = field(default_factory=lambda: e.StatusChanged(status="running"))
    since: str = ""
    archived: bool = False

    step: str | None = None
    steps: Mapping[str, StepState] = field(default_factory=dict)
    sessions: Mapping[str, SessionState] = field(default_factory=dict)
    jobs: Mapping[str, Job] = field(default_factory=dict)

    questions: Mapping[str, Question] = field(default_factory=dict)
    """By id."""
    asked: Mapping[str, str] = field(default_factory=dict)
    """From a question's key to its id."""
    messages: tuple[e.MessageQueued, ...] = ()

    brief: str | None = None
    brief_edits: int = 0
    goal: Goal | None = None
    goal_call_id: str | None = None
    notes_exposed: bool = False
    """An agent or a check has been able to write brief.md and goal.md since they were last compared."""
    approved: Goal | None = None
    foregone: frozenset[tuple[str, str]] = frozenset()
    """The unverifiable checks that a person has seen and approved, by text and reason."""

    baseline: Evidence | None = None
    evidence: e.ChecksRan | None = None
    evidence_seq: int = 0
    judged: bool = False
    """The verdict was given on that evidence."""
    verdict: Verdict | None = None
    by_hand: tuple[str, ...] = ()
    unchanged_rounds: int = 0
    """How many rounds in a row have left the tree and the failing checks as they were."""
    summary_tree: str | None = None

    ledger: Mapping[Account, float] = field(default_factory=dict)
    tokens: Tokens = field(default_factory=Tokens)
    cost_usd: float = 0
    estimated: bool = False
    oracle_cost_usd: float = 0

    @property
    def title(self) -> str:
        return one_line(self.prompt, 80)

    @property
    def active(self) -> bool:
        return self.status.status in ("running", "waiting")

    @property
    def open_questions(self) -> tuple[Question, ...]:
        return tuple(question for question in self.questions.values() if question.state == "open")

    @property
    def tree(self) -> str | None:
        """The files as the last job, or else the run before the work, found them."""
        last = next(reversed(list(self.jobs.values())), None)
        return last.started.tree if last else self.baseline.tree if self.baseline else None

    def step_state(self, name: str) -> StepState:
        return self.steps.get(name, StepState())

    def cost_by(self, column: Literal["role", "step", "model", "round", "job"]) -> dict[str, float]:
        sums: dict[str, float] = {}
        for account, cost in self.ledger.items():
            name = getattr(account, column)
            sums[name] = sums.get(name, 0) + cost
        return sums


def fold(journal: Iterable[e.Stamped]) -> TaskState:
    return reduce(apply, journal, TaskState())


def apply(state: TaskState, stamped: e.Stamped) -> TaskState:
    """The state after one more entry."""
    match entry := stamped.entry:
        case e.TaskCreated():
            options = Options().updated(entry.options)
            return TaskState(prompt=entry.prompt, workflow=entry.workflow, options=options, since=stamped.at)
        case e.OptionsChanged():
            return replace(state, options=state.options.updated(entry.options))
        case e.ConsentGiven():
            return replace(state, consented=entry.endpoint)
        case e.StatusChanged():
            return _status_changed(replace(state, status=entry, since=stamped.at))
        case e.ArchiveChanged():
            return replace(state, archived=entry.archived)

        case e.AttemptStarted():
            fresh = {} if entry.message is not None else {"session_key": f"{entry.step}#{entry.attempt}"}
            return _step(
                state, entry.step, phase="working", attempt=entry.attempt, message=entry.message, **fresh
            )
        case e.AttemptRejected():
            rejections = state.step_state(entry.step).rejections + (not entry.free)
            return _step(state, entry.step, phase="rejected", rejections=rejections, message=entry.feedback)
        case e.StepEnded(outcome="passed"):
            return _step(state, entry.step, phase="passed", message=None)
        case e.StepEnded():
            return _step(state, entry.step, phase=entry.outcome)
        case e.StepReopened():
            rejections = 0 if entry.fresh else state.step_state(entry.step).rejections
            return _step(replace(state, by_hand=()), entry.step, phase="reopened", rejections=rejections)

        case e.SessionStarted():
            session = succeed(state.sessions.get(entry.key), entry, state.tree)
            return replace(state, sessions=_put(state.sessions, entry.key, session))
        case e.TurnStarted():
            exposed = state.notes_exposed or state.sessions[entry.key].started.writes
            return _in_session(replace(state, notes_exposed=exposed), entry, stamped)
        case e.TurnEnded() | e.TurnPaused() | e.HandoffChanged() | e.Trimmed():
            return _in_session(state, entry, stamped)
        case e.Spent():
            return _in_session(_spent(state, entry), entry, stamped)

        case e.QuestionChanged(question=question):
            questions = _put(state.questions, question.question_id, question)
            return replace(
                state, questions=questions, asked=_put(state.asked, entry.key, question.question_id)
            )
        case e.MessageQueued():
            return replace(state, messages=(*state.messages, entry))
        case e.MessageDelivered():
            number = 1 + [message.message_id for message in state.messages].index(entry.message_id)
            return _session(
                state, entry.key, messages_heard=max(number, state.sessions[entry.key].messages_heard)
            )

        case e.BriefRevised():
            return replace(
                state, brief=entry.markdown, brief_edits=state.brief_edits + (entry.author == "user")
            )
        case e.GoalRevised():
            return replace(state, goal=entry.goal, goal_call_id=entry.call_id or state.goal_call_id)
        case e.NotesSettled():
            return replace(state, notes_exposed=False)
        case e.GoalApproved():
            checks = state.goal.checks if state.goal and entry.by in ("user", "flag") else ()
            seen = {(check.text, check.unverifiable) for check in checks if check.unverifiable}
            return replace(state, approved=state.goal, foregone=state.foregone | seen)

        case e.JobStarted():
            return replace(state, jobs=_put(state.jobs, entry.job_id, Job(started=entry, seq=stamped.seq)))
        case e.JobEnded():
            return replace(
                state, jobs=_put(state.jobs, entry.job_id, replace(state.jobs[entry.job_id], ended=entry))
            )
        case e.CheckStarted():
            return replace(state, notes_exposed=True)
        case e.ChecksRan(round=0):
            return replace(state, baseline=entry.evidence)
        case e.ChecksRan(again=False):
            return replace(state, evidence=entry, evidence_seq=stamped.seq, judged=False)
        case e.VerdictChanged():
            return _judged(state, entry.verdict)
        case e.Summarised():
            return replace(state, summary_tree=entry.tree)
        case e.GoalAccepted():
            return replace(state, by_hand=entry.check_ids)
        case _:
            return state


def _status_changed(state: TaskState) -> TaskState:
    """What ended a run must not end the next: a resume asks again, and gets a judge that is new."""
    if state.status.status == "failed" or state.status.reason == "unachievable":
        state = replace(state, evidence=None, judged=False)
    if state.status.status == "stopped":
        asked = {key: id_ for key, id_ in state.asked.items() if not state.questions[id_].stops_the_task}
        sessions = {key: session.released() for key, session in state.sessions.items()}
        rounds = 0 if state.status.reason == "no_progress" else state.unchanged_rounds
        return replace(state, asked=asked, sessions=sessions, unchanged_rounds=rounds)
    return state


def _judged(state: TaskState, verdict: Verdict) -> TaskState:
    if verdict.stale:
        return replace(state, verdict=verdict)
    if before := state.verdict:
        unchanged = (before.tree, before.failing) == (verdict.tree, verdict.failing)
    else:
        unchanged = state.baseline is not None and state.baseline.tree == verdict.tree
    rounds = state.unchanged_rounds + 1 if unchanged else 0
    return replace(state, verdict=verdict, judged=True, unchanged_rounds=rounds, summary_tree=None)


def _spent(state: TaskState, entry: e.Spent) -> TaskState:
    if entry.aside:
        state = replace(state, oracle_cost_usd=state.oracle_cost_usd + entry.cost_usd)
    else:
        account = Account(
            entry.role, entry.step, entry.model, f"{entry.step} {entry.round}", entry.job_id or entry.role
        )
        ledger = _put(state.ledger, account, state.ledger.get(account, 0) + entry.cost_usd)
        state = replace(state, ledger=ledger, tokens=state.tokens + entry.tokens)
    return replace(state, cost_usd=entry.total_usd, estimated=entry.total_estimated)


def _in_session(state: TaskState, entry: InSession, stamped: e.Stamped) -> TaskState:
    if entry.key not in state.sessions:  # an outline has the last Spent without its session
        return state
    return replace(
        state, sessions=_put(state.sessions, entry.key, advance(state.sessions[entry.key], entry, stamped))
    )


def _step(state: TaskState, name: str, /, **changes: object) -> TaskState:
    step = replace(state.step_state(name), **changes)
    current = state.step if step.phase == "skipped" else name
    return replace(state, step=current, steps=_put(state.steps, name, step))


def _session(state: TaskState, key: str, /, **changes: object) -> TaskState:
    return replace(state, sessions=_put(state.sessions, key, replace(state.sessions[key], **changes)))


def _put(mapping: Mapping[K, V], key: K, value: V) -> Mapping[K, V]:
    return {**mapping, key: value}
