"""Starts, stops, answers and messages tasks, and reports their state."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import anyio

from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.faults import PASSING
from flower_ls.domain.questions import ORACLE_MARKS
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import one_line
from flower_ls.domain.window import Window
from flower_ls.protocol import messages as m
from flower_ls.runtime.task import questions, user_edits
from flower_ls.runtime.task.guards import require_sandbox
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.task import Task
from flower_ls.runtime.task.validation import changed_options, options_change
from flower_ls.runtime.workflow.driver import done_message
from flower_ls.runtime.workflow.steps import Workflow
from flower_ls.service.attachments import attached
from flower_ls.service.call import Call, operation
from flower_ls.service.workspace import Service
from flower_ls.workspace.files import size_of

LARGE_STATE_BYTES = 100_000_000
_STALE = (
    "The verdict is stale: the files or the goal have changed since. Send a message to continue the task."
)


@operation("flower/start")
async def start(call: Call, params: m.StartParams) -> m.TaskRef:
    if _for_the_oracle(params.prompt) and (task := await call.supervisor.current(or_copy=True)):
        question = m.ResumeParams(task_id=task.id, message=params.prompt, attachments=params.attachments)
        return await resume(call, question)
    request = call.start_request(params.options)._replace(defaults=params.defaults)
    with attached(call, params.prompt, params.attachments) as prompt:
        return call.follow(await call.supervisor.start(prompt, request))


@operation("flower/resume")
async def resume(call: Call, params: m.ResumeParams) -> m.TaskRef:
    if question := _for_the_oracle(params.message, params.attachments):
        task_id = (await call.task(params)).id
        answered = await oracle(call, m.OracleParams(task_id=task_id, question=question))
        return m.TaskRef(task_id=task_id, answer=answered.answer, cost_usd=answered.cost_usd)
    call.learn_secrets()
    with attached(call, params.message, params.attachments) as message:
        return call.follow(
            await call.supervisor.resume(params.task_id, message, call.start_request(params.options))
        )


@operation("flower/new")
async def new(call: Call, params: m.StartParams) -> m.TaskRef:
    request = call.start_request(params.options)._replace(defaults=params.defaults)
    with attached(call, params.prompt, params.attachments) as prompt:
        return call.follow(await call.supervisor.new(prompt, request))


async def run_workflow(call: Call, workflow: Workflow, prompt: str, options: Mapping[str, object]) -> Run:
    """Starts a caller's workflow object, or resumes its unfinished task that has this prompt."""
    supervisor, request = call.supervisor, call.start_request(options)._replace(workflow=workflow)
    task = await supervisor.current(or_copy=True)
    is_same = task and (task.state.workflow, task.state.prompt) == (workflow.name, prompt)
    if task and is_same and task.state.status.status != "done":
        started = await supervisor.resume(task.id, None, request)
    else:
        started = await supervisor.new(prompt, request)
    return supervisor.runs[call.follow(started).task_id]


def interrupt_all(service: Service, message: str) -> None:
    for run in [run for run in service.supervisor.runs.values() if not run.over.is_set()]:
        if message.strip():
            service.supervisor.send(run.task, message)
        run.interrupt()


def total_cost(service: Service) -> float:
    """Total cost of the tasks that ran in this service, including their earlier runs."""
    return sum(run.state.cost_usd for run in service.supervisor.runs.values())


@operation("flower/stop")
async def stop(call: Call, params: m.TaskParams) -> m.Empty:
    await call.supervisor.stop(params.task_id)
    return m.Empty()


@operation("flower/answer")
async def answer(call: Call, params: m.AnswerParams) -> m.Empty | m.OracleResult:
    if question := _for_the_oracle(params.text, params.attachments):
        return await oracle(call, m.OracleParams(task_id=params.task_id, question=question))
    call.learn_secrets()
    task, text, option = await call.task(params), params.text, params.option
    switch = re.fullmatch(r"""\W*sandbox\W+(on|off)\W*""", (text or "").lower()) if option is None else None
    if switch and not questions.require_open(task, params.question_id).proposal:
        switch = None
    given = {"sandbox": switch[1] == "on"} if switch else params.options or {}
    if given.get("sandbox"):
        await require_sandbox(changed_options(task, given), call.settings(), task.workspace)
    if switch:  # the question stays open, and is sent again
        if given["sandbox"] == bool(task.state.options.sandbox):
            raise InvalidInput(f"The sandbox is {switch[1]} already.")
        task.record(*options_change(task, given))
        return m.Empty()
    with attached(call, text, params.attachments) as with_files:
        questions.answer(
            task,
            params.question_id,
            text=text and with_files,
            option=option,
            skip=params.skip,
            budget_usd=params.budget_usd,
            given=params.options,
        )
    return m.Empty()


@operation("flower/send")
async def send(call: Call, params: m.SendParams) -> m.MessageRef | m.OracleResult:
    if question := _for_the_oracle(params.text, params.attachments):
        return await oracle(call, m.OracleParams(task_id=params.task_id, question=question))
    call.learn_secrets()
    task = await call.task(params)
    with attached(call, params.text, params.attachments) as text:
        return m.MessageRef(message_id=call.supervisor.send(task, text, interrupt=params.interrupt))


@operation("flower/withdraw")
async def withdraw(call: Call, params: m.WithdrawParams) -> m.Empty:
    user_edits.withdraw_message(await call.task(params), params.message_id)
    return m.Empty()


@operation("flower/dismiss")
async def dismiss(call: Call, params: m.DismissParams) -> m.Empty:
    user_edits.dismiss_finding(await call.task(params), params.finding_id)
    return m.Empty()


@operation("flower/oracle")
async def oracle(call: Call, params: m.OracleParams) -> m.OracleResult:
    task = await call.task(params)
    with call.cancellable("The question to the oracle"):
        answered = await call.supervisor.ask_oracle(
            task, params.question, call.settings, partial(call.subscriptions.stream, task.id)
        )
        return m.OracleResult(answer=answered.answer, cost_usd=answered.cost_usd)


def _for_the_oracle(text: str | None, attachments: Sequence[m.Attachment] = ()) -> str | None:
    if text is None or not text.lstrip().startswith(ORACLE_MARKS):
        return None
    if attachments:
        raise InvalidInput("The oracle takes no attachments. Name a file of the project in the question.")
    if question := text.lstrip()[1:].strip():
        return question
    raise InvalidInput("`text` that starts with ? goes to the oracle, and needs a question after it.")


@operation("flower/tasks")
async def tasks(call: Call, _params: m.Empty) -> m.TasksResult:
    outlines = await call.supervisor.outlines()
    left = None
    with suppress(Refusal):  # a resume reports why the notes cannot be read
        left = await call.supervisor.legacy_notes()
    current, default = await call.supervisor.current(), await call.supervisor.current(or_copy=True)
    plan = m.StartPlan(action="import") if left else None
    if current:
        plan = m.StartPlan(action="amend", task_id=current.id)
    return m.TasksResult(
        current_task_id=default.id if default else None,
        on_start=plan,
        tasks=tuple(m.TaskSummary(**summary_of(id_, state)) for id_, state in outlines.items()),
        from_flower=left and one_line(left.title, 80),
    )


@operation("flower/state")
async def state(call: Call, params: m.StateParams) -> m.StateResult:
    task = await call.task(params)
    stored = await anyio.to_thread.run_sync(size_of, task.store.state) if params.measure else 0
    await call.supervisor.check_staleness(task)
    state = task.state
    session = state.sessions.get(state.lead_key(state.step or ""))
    turn = session.turn if session else None
    window = Window(turn.window, turn.window_source) if turn else None
    return m.StateResult(
        **summary_of(task.id, state),
        seq=task.seq,
        options=state.options,
        message=_message(state),
        fault=_fault(task),
        has_news=state.status.status == "done" and state.has_news,
        retry_at=state.status.retry_at,
        estimated=state.estimated,
        budget_usd=state.options.budget_usd,
        unattended=state.options.unattended,
        questions=state.open_questions,
        checks=state.goal.checks if state.goal else (),
        verdict=state.verdict,
        by_hand=state.by_hand,
        milestones=state.plan,
        paths=paths_of(task),
        step=state.step,
        round=state.round,
        is_work=state.is_at_work_step,
        activity=state.activity,
        context=session.context if session else 0,
        window=window.size if window else None,
        window_source=window.source if window else None,
        threshold=window.threshold if window and turn and turn.hands_off else None,
        stored_bytes=stored if stored > LARGE_STATE_BYTES else None,
    )


@operation("flower/getCost")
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


def _message(state: TaskState) -> str | None:
    if state.status.status != "done":
        return state.status.message
    if not state.verdict_holds:
        return _STALE
    return (
        done_message(state) if state.dismissed and state.status.reason != "unjudged" else state.status.message
    )


def _fault(task: Task) -> m.ServiceFault | None:
    if task.state.status.reason not in (*PASSING, "quota", "auth", "outage", "model"):
        return None
    answered = task.store.journal.latest(task.id, e.Spent, 1)
    faults = task.stamped(e.Faulted, answered[0].seq if answered else 0)
    if not faults or not isinstance(last := faults[-1].entry, e.Faulted):
        return None
    return m.ServiceFault(text=one_line(last.text, 600), since=faults[0].at, address=last.address)


def paths_of(task: Task) -> m.Paths:
    folder = task.notes.folder(task.state)
    return m.Paths(
        brief=str(folder / "brief.md"),
        goal=str(folder / "goal.md"),
        manifest=str(folder / "manifest.json"),
        questions=str(folder / "questions.md"),
        summary=str(folder / "summary.md"),
    )


def summary_of(task_id: str, state: TaskState) -> dict[str, Any]:
    return {
        "task_id": task_id,
        "title": state.title,
        "status": state.status.status,
        "reason": state.status.reason,
        "cost_usd": state.cost_usd,
        "archived": state.archived,
        "workflow": state.workflow,
        "since": state.since,
        "placement": _placement(state),
        "copy": state.copy.path if state.copy and not state.is_copy_removed else None,
        "branch": state.queued and state.queued.branch,
        "after": state.queued and state.queued.after,
        "to_review": len(state.verdict.to_review) if state.verdict else 0,
        "needs_you": len(state.verdict.unachievable)
        if state.verdict and state.status.reason == "accepted"
        else 0,
        "follow_up": state.follow_up,
        "is_final": state.is_final(state.status),
        "conversation": state.options.conversation,
        "committed": state.committed and state.committed.branch,
        "stale": state.verdict is not None and state.verdict.stale,
    }


def _placement(state: TaskState) -> str:
    if state.archived and not state.options.runs_beside and (state.copy is None or state.is_copy_removed):
        return "archived"
    if state.options.runs_beside or state.in_copy:
        return "beside" if state.options.runs_beside else "copy"
    return "archived" if state.archived else "current"
