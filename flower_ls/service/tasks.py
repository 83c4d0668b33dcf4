"""Starts, stops, answers and messages tasks, and reports their state."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.questions import ORACLE_MARKS
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import one_line
from flower_ls.domain.window import Window
from flower_ls.protocol import messages as m
from flower_ls.runtime.task import questions
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.task import Task
from flower_ls.runtime.workflow.steps import Workflow
from flower_ls.service.call import Call, operation
from flower_ls.service.workspace import Service


@operation("flower/start")
async def start(call: Call, params: m.StartParams) -> m.TaskRef:
    if _for_the_oracle(params.prompt) and (task := await call.supervisor.current(or_copy=True)):
        return await resume(call, m.ResumeParams(task_id=task.id, message=params.prompt))
    return call.follow(await call.supervisor.start(params.prompt, call.start_request(params.options)))


@operation("flower/resume")
async def resume(call: Call, params: m.ResumeParams) -> m.TaskRef:
    if question := _for_the_oracle(params.message):
        task_id = (await call.task(params)).id
        answered = await oracle(call, m.OracleParams(task_id=task_id, question=question))
        return m.TaskRef(task_id=task_id, answer=answered.answer, cost_usd=answered.cost_usd)
    call.learn_secrets()
    return call.follow(
        await call.supervisor.resume(params.task_id, params.message, call.start_request(params.options))
    )


@operation("flower/new")
async def new(call: Call, params: m.StartParams) -> m.TaskRef:
    return call.follow(await call.supervisor.new(params.prompt, call.start_request(params.options)))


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
    if question := _for_the_oracle(params.text):
        return await oracle(call, m.OracleParams(task_id=params.task_id, question=question))
    call.learn_secrets()
    task, text, option = await call.task(params), params.text, params.option
    questions.answer(
        task,
        params.question_id,
        text=text,
        option=option,
        skip=params.skip,
        budget_usd=params.budget_usd,
        given=params.options,
    )
    return m.Empty()


@operation("flower/send")
async def send(call: Call, params: m.SendParams) -> m.MessageRef | m.OracleResult:
    if question := _for_the_oracle(params.text):
        return await oracle(call, m.OracleParams(task_id=params.task_id, question=question))
    call.learn_secrets()
    return m.MessageRef(
        message_id=call.supervisor.send(await call.task(params), params.text, interrupt=params.interrupt)
    )


@operation("flower/oracle")
async def oracle(call: Call, params: m.OracleParams) -> m.OracleResult:
    task = await call.task(params)
    with call.cancellable("The question to the oracle"):
        answered = await call.supervisor.ask_oracle(
            task, params.question, call.settings, partial(call.subscriptions.stream, task.id)
        )
        return m.OracleResult(answer=answered.answer, cost_usd=answered.cost_usd)


def _for_the_oracle(text: str | None) -> str | None:
    if text is None or not text.lstrip().startswith(ORACLE_MARKS):
        return None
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
        tasks=tuple(m.TaskSummary(**_summary(id_, state)) for id_, state in outlines.items()),
        from_flower=left and one_line(left.title, 80),
    )


@operation("flower/state")
async def state(call: Call, params: m.TaskParams) -> m.StateResult:
    task = await call.task(params)
    await call.supervisor.check_staleness(task)
    state = task.state
    session = state.sessions.get(state.step_state(state.step or "").session_key)
    turn = session.turn if session else None
    window = Window(turn.window, turn.window_source) if turn else None
    return m.StateResult(
        **_summary(task.id, state),
        seq=task.seq,
        options=state.options,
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
        paths=paths_of(task),
        step=state.step,
        round=state.round,
        is_work=state.is_at_work_step,
        activity=state.activity,
        context=session.context if session else 0,
        window=window.size if window else None,
        window_source=window.source if window else None,
        threshold=window.threshold if window and turn and turn.hands_off else None,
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


def paths_of(task: Task) -> m.Paths:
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
        "workflow": state.workflow,
        "since": state.since,
        "placement": _placement(state),
        "copy": state.copy and state.copy.path,
    }


def _placement(state: TaskState) -> str:
    if state.options.runs_beside or state.in_copy:
        return "beside" if state.options.runs_beside else "copy"
    return "archived" if state.archived else "current"
