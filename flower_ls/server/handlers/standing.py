"""Says how the tasks stand and what they have cost."""

from contextlib import suppress
from typing import Any

from flower_ls.domain.errors import Refusal
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import one_line
from flower_ls.domain.window import Window
from flower_ls.protocol import messages as m
from flower_ls.runtime.task import Task
from flower_ls.server.handlers.call import Call, handles


@handles("flower/tasks")
async def tasks(call: Call, _params: m.Empty) -> m.TasksResult:
    outlines = await call.supervisor.outlines()
    left = None
    with suppress(Refusal):  # a resume says why it cannot be read
        left = await call.supervisor.inheritance()
    current, default = await call.supervisor.current(), await call.supervisor.current(or_copy=True)
    return m.TasksResult(
        current_task_id=default.id if default else None,
        on_start=m.StartPlan(
            action="amend" if current else "import" if left else "create",
            task_id=current.id if current else None,
        ),
        tasks=tuple(m.TaskSummary(**_summary(id_, state)) for id_, state in outlines.items()),
        from_flower=left and one_line(left.title, 80),
    )


@handles("flower/state")
async def state(call: Call, params: m.TaskParams) -> m.StateResult:
    task = await call.task(params)
    await call.supervisor.freshen(task)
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
        is_work=state.step is not None and state.step == state.work_step,
        activity=state.activity,
        context=session.context if session else 0,
        window=window.size if window else None,
        window_source=window.source if window else None,
        threshold=window.threshold if window and turn and turn.hands_off else None,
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
        "placement": "beside"
        if state.options.is_errand
        else "copy"
        if state.in_copy
        else "archived"
        if state.archived
        else "current",
        "copy": state.copy and state.copy.path,
    }
