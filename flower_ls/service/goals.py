"""Reads, edits and runs a task's goal."""

from functools import partial

from flower_ls.domain.errors import Refusal
from flower_ls.domain.goal import Goal
from flower_ls.domain.options import Options
from flower_ls.domain.state import Editable
from flower_ls.domain.verdict import CheckResult
from flower_ls.protocol import messages as m
from flower_ls.runtime.changes import worktrees
from flower_ls.runtime.checks import runner
from flower_ls.runtime.task import user_edits
from flower_ls.runtime.task.store import require_folder
from flower_ls.runtime.task.task import Task
from flower_ls.service.call import Call, operation
from flower_ls.service.tasks import paths_of
from flower_ls.service.workspace import TaskView


@operation("flower/getGoal")
async def get_goal(call: Call, params: m.TaskParams) -> m.GoalResult:
    task = await call.task(params)
    goal = goal_of(task)
    return m.GoalResult(
        revision=goal.revision,
        path=paths_of(task).goal,
        markdown=goal.markdown,
        checks=goal.checks,
        suite=goal.suite,
    )


@operation("flower/editGoal")
async def edit_goal(call: Call, params: m.EditGoalParams) -> m.Revision:
    call.learn_secrets()
    task = await call.task(params)
    if (revision := goal_of(task).revision) != params.base_revision:
        problem = f"The goal is at revision {revision}, not {params.base_revision}."
        raise Refusal("stale_revision", f"{problem} Reload the goal, then redo your edit.")
    user_edits.edit(task, "goal.md", params.markdown)
    return m.Revision(revision=goal_of(task).revision)


async def save_note(call: Call, view: TaskView, name: Editable, text: str | None) -> None:
    """Applies a brief or goal that the user saved in an editor. Without `text`, reads the file."""
    call.learn_secrets()
    task = await call.supervisor.task(view.id)
    if (text := view.edit_on_disk(name) if text is None else text) is not None:
        try:
            user_edits.edit(task, name, text)
        except Refusal as refusal:
            raise Refusal(refusal.code, f"{refusal} The last valid revision still applies.") from None


@operation("flower/verify")
async def verify(call: Call, params: m.VerifyParams) -> m.VerifyResult:
    with call.cancellable("Running the checks"):
        if params.markdown is None:
            task = await call.task(params)
            warnings = tuple(task.notes.encoding_warnings(task.state, "goal.md"))
            return m.VerifyResult(checks=await verify_task(call, task, params), warnings=warnings)
        require_folder(workspace := call.supervisor.workspace)
        goal, show = user_edits.parse_goal(params.markdown, None), partial(call.subscriptions.stream, "")
        evidence = workspace / params.evidence_path if params.evidence_path else None
        results = await runner.verify(
            [workspace], call.settings(), Options(), goal, params.check_ids, evidence, show, {}
        )
        return m.VerifyResult(checks=results)


async def verify_task(call: Call, task: Task, params: m.VerifyParams) -> tuple[CheckResult, ...]:
    if (goal := goal_of(task)) != task.state.approved:
        raise Refusal(
            "not_approved", "The goal's commands cannot run until it is approved. Approve it first."
        )
    folder = (await worktrees.enter(task, task.state.copy) if task.state.copy else task.tree).folder
    evidence = call.supervisor.workspace / params.evidence_path if params.evidence_path else None
    show = partial(call.subscriptions.stream, task.id)
    folders, settings = (folder, task.workspace), call.settings()
    with user_edits.exposing_notes(task, "verify"):
        before = runner.tests_before(task)
        return await runner.verify(
            folders, settings, task.state.options, goal, params.check_ids, evidence, show, before
        )


def goal_of(task: Task) -> Goal:
    if task.state.goal is None:
        raise Refusal("no_goal", "The task has no goal yet. The goal is set after the brief is written.")
    return task.state.goal
