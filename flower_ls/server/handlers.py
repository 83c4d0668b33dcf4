"""The flower/* requests. A handler gets validated params, calls the Runtime and returns a result."""

import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import anyio
import msgspec

from flower_ls.config.names import WINDOW
from flower_ls.config.settings import Settings, resolve
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.goal import Goal
from flower_ls.domain.options import Options
from flower_ls.domain.record import Record
from flower_ls.domain.state import TaskState
from flower_ls.domain.window import Window
from flower_ls.protocol import messages as m
from flower_ls.protocol.notices import notice
from flower_ls.runtime import questions, revisions, verification
from flower_ls.runtime.models import window_for
from flower_ls.runtime.runtime import Runtime, Started
from flower_ls.runtime.site import require_folder
from flower_ls.runtime.task import Task
from flower_ls.server.documents import Documents
from flower_ls.server.jsonrpc import CANCELLED, RpcError
from flower_ls.server.subscriptions import Subscriptions
from flower_ls.version import __version__

MAX_PAGE = 5000
_ORACLE_MARKS = ("?", "？")


@dataclass
class Call:
    """One request of one client."""

    runtime: Runtime
    subscriptions: Subscriptions
    documents: Documents
    environ: Mapping[str, str]
    editor_settings: Mapping[str, object]
    cancellable: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    after_reply: Callable[[], None] = lambda: None

    def settings(self) -> Settings:
        """Read anew each time, so that a replaced key counts without a restart."""
        return resolve(self.runtime.workspace, self.environ, self.editor_settings)

    async def task(self, params: m.TaskParams) -> Task:
        task = await self.runtime.task(params.task_id)
        self.documents.show(task)
        return task

    def follow(self, started: Started) -> m.TaskRef:
        self.after_reply = lambda: self.subscriptions.follow(started.task, started.after_seq)
        return m.TaskRef(task_id=started.task.id)


Handler = TypeVar("Handler", bound=Callable[[Call, Any], Awaitable[Record]])
HANDLERS: dict[str, Callable[[Call, Any], Awaitable[Record]]] = {}


def handles(method: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS[method] = handler
        return handler

    return register


@handles("flower/start")
async def start(call: Call, params: m.StartParams) -> m.TaskRef:
    if _for_the_oracle(params.prompt) and (task := await call.runtime.current()):
        return await resume(call, m.ResumeParams(task_id=task.id, message=params.prompt))
    return call.follow(await call.runtime.start(params.prompt, params.options, settings=call.settings))


@handles("flower/resume")
async def resume(call: Call, params: m.ResumeParams) -> m.TaskRef:
    if question := _for_the_oracle(params.message):
        task_id = (await call.task(params)).id
        answered = await oracle(call, m.OracleParams(task_id=task_id, question=question))
        return m.TaskRef(task_id=task_id, answer=answered.answer, cost_usd=answered.cost_usd)
    return call.follow(
        await call.runtime.resume(params.task_id, params.message, params.options, settings=call.settings)
    )


@handles("flower/new")
async def new(call: Call, params: m.StartParams) -> m.TaskRef:
    return call.follow(await call.runtime.new(params.prompt, params.options, settings=call.settings))


@handles("flower/stop")
async def stop(call: Call, params: m.TaskParams) -> m.Empty:
    await call.runtime.stop(params.task_id)
    return m.Empty()


@handles("flower/answer")
async def answer(call: Call, params: m.AnswerParams) -> m.Empty | m.OracleResult:
    if question := _for_the_oracle(params.text):
        return await oracle(call, m.OracleParams(task_id=params.task_id, question=question))
    task, text, option = await call.task(params), params.text, params.option
    questions.answer(
        task, params.question_id, text=text, option=option, skip=params.skip, budget_usd=params.budget_usd
    )
    return m.Empty()


@handles("flower/send")
async def send(call: Call, params: m.SendParams) -> m.MessageRef | m.OracleResult:
    if question := _for_the_oracle(params.text):
        return await oracle(call, m.OracleParams(task_id=params.task_id, question=question))
    return m.MessageRef(
        message_id=call.runtime.send(await call.task(params), params.text, interrupt=params.interrupt)
    )


@handles("flower/oracle")
async def oracle(call: Call, params: m.OracleParams) -> m.OracleResult:
    task = await call.task(params)
    with call.cancellable:
        answered = await call.runtime.ask_oracle(task, params.question, settings=call.settings)
        return m.OracleResult(answer=answered.answer, cost_usd=answered.cost_usd)
    raise RpcError(CANCELLED, "The question to the oracle was cancelled.")


@handles("flower/getGoal")
async def get_goal(call: Call, params: m.TaskParams) -> m.GoalResult:
    task = await call.task(params)
    revisions.adopt_edits(task)
    goal = _goal_of(task)
    return m.GoalResult(
        revision=goal.revision, path=_paths(task).goal, markdown=goal.markdown, checks=goal.checks
    )


@handles("flower/editGoal")
async def edit_goal(call: Call, params: m.EditGoalParams) -> m.Revision:
    task = await call.task(params)
    if (revision := _goal_of(task).revision) != params.base_revision:
        problem = f"The goal is at revision {revision}, not {params.base_revision}."
        raise Refusal("stale_revision", f"{problem} Get it again, and make your edit on that.")
    revisions.edit(task, "goal.md", params.markdown)
    return m.Revision(revision=_goal_of(task).revision)


@handles("flower/verify")
async def verify(call: Call, params: m.VerifyParams) -> m.VerifyResult:
    if params.markdown is not None:
        require_folder(call.runtime.workspace)
        goal = revisions.parse_goal(params.markdown, None)
    else:
        task = await call.task(params)
        revisions.adopt_edits(task)
        if (goal := _goal_of(task)) != task.state.approved:
            raise Refusal(
                "not_approved", "The goal's commands do not run before it is approved. Approve it first."
            )
    workspace = call.runtime.workspace
    evidence = workspace / params.evidence_path if params.evidence_path else None
    with call.cancellable:
        results = await verification.verify(workspace, call.settings(), goal, params.check_ids, evidence)
        return m.VerifyResult(checks=tuple(results))
    raise RpcError(CANCELLED, "The checks were cancelled.")


@handles("flower/changes")
async def changes(call: Call, params: m.ChangesParams) -> m.ChangesResult:
    task = await call.task(params)
    snapshots, after = task.site.snapshots, await task.snapshot()
    before = task.state.first_tree or after
    files = tuple(
        m.ChangedFile(path=path, change=change) for path, change in await snapshots.changes(before, after)
    )
    return m.ChangesResult(files=files, patch=await snapshots.patch(before, after) if params.patch else None)


@handles("flower/tasks")
async def tasks(call: Call, _params: m.Empty) -> m.TasksResult:
    outlines = await call.runtime.outlines()
    return m.TasksResult(
        tasks=tuple(m.TaskSummary(**_summary(id_, state)) for id_, state in outlines.items())
    )


@handles("flower/state")
async def state(call: Call, params: m.TaskParams) -> m.StateResult:
    task = await call.task(params)
    await call.runtime.freshen(task)
    state = task.state
    session = state.sessions.get(state.step_state(state.step or "").session_key)
    turn = session.turn if session else None
    window = Window(turn.window, turn.window_source) if turn else None
    return m.StateResult(
        **_summary(task.id, state),
        seq=task.seq,
        since=state.since,
        message=state.status.message,
        retry_at=state.status.retry_at,
        estimated=state.estimated,
        budget_usd=state.options.budget_usd,
        unattended=state.options.unattended,
        questions=state.open_questions,
        checks=state.goal.checks if state.goal else (),
        verdict=state.verdict,
        by_hand=state.by_hand,
        milestones=state.plan,
        paths=_paths(task),
        step=state.step,
        round=state.step_state("work").attempt,
        context=session.context if session else 0,
        window=window.size if window else None,
        window_source=window.source if window else None,
        threshold=window.threshold if window and turn and turn.hands_off else None,
    )


@handles("flower/subscribe")
async def subscribe(call: Call, params: m.SubscribeParams) -> m.Newest:
    task = await call.task(params)
    call.after_reply = lambda: call.subscriptions.subscribe(task, params.after_seq)
    return m.Newest(seq=task.seq)


@handles("flower/history")
async def history(call: Call, params: m.HistoryParams) -> m.HistoryResult:
    task = await call.task(params)
    last = task.seq if params.before_seq is None else max(0, min(task.seq, params.before_seq - 1))
    size = min(params.limit, MAX_PAGE, last)
    notices = (notice(task.id, stamped) for stamped in task.site.journal.after(task.id, last - size, size))
    return m.HistoryResult(
        entries=tuple(
            m.PastEntry(method=method, params=msgspec.to_builtins(each)) for method, each in notices
        )
    )


@handles("flower/getCost")
async def get_cost(call: Call, params: m.TaskParams) -> m.CostResult:
    state = (await call.task(params)).state
    return m.CostResult(
        cost_usd=state.cost_usd,
        estimated=state.estimated,
        budget_usd=state.options.budget_usd,
        oracle_cost_usd=state.oracle_cost_usd,
        by_role=state.cost_by("role"),
        by_step=state.cost_by("step"),
        by_model=state.cost_by("model"),
        by_round=state.cost_by("round"),
        by_job=state.cost_by("job"),
        tokens=state.tokens,
        cache_share=state.tokens.cache_read / (state.tokens.context or 1),
    )


@handles("flower/describe")
async def describe(call: Call, _params: m.Empty) -> m.DescribeResult:
    settings = call.settings()
    shown = {
        name: m.SettingView(value=each.value, source=each.source)
        for name, each in settings.describe().items()
    }
    window = window_for(settings.model, Options(), settings)
    shown.setdefault(WINDOW, m.SettingView(value=str(window.size), source=window.source))
    return m.DescribeResult(version=__version__, pid=os.getpid(), settings=shown, payer=settings.payer)


def _for_the_oracle(text: str | None) -> str | None:
    if text is None or not text.lstrip().startswith(_ORACLE_MARKS):
        return None
    if question := text.lstrip()[1:].strip():
        return question
    raise InvalidInput("`text` that starts with ? goes to the oracle, and needs a question after it.")


def _goal_of(task: Task) -> Goal:
    if task.state.goal is None:
        raise Refusal("no_goal", "The task has no goal yet. It gets one after its brief is written.")
    return task.state.goal


def _paths(task: Task) -> m.Paths:
    folder = task.notes.folder(task.state)
    return m.Paths(
        brief=str(folder / "brief.md"),
        goal=str(folder / "goal.md"),
        manifest=str(folder / "manifest.json"),
        questions=str(folder / "questions.md"),
        summary=str(folder / "summary.md"),
    )


def _summary(task_id: str, state: TaskState) -> dict[str, Any]:
    return {
        "task_id": task_id,
        "title": state.title,
        "status": state.status.status,
        "reason": state.status.reason,
        "cost_usd": state.cost_usd,
        "archived": state.archived,
    }
