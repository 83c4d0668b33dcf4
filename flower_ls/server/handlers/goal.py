"""Reads, edits and runs the goal."""

from functools import partial

from flower_ls.domain.errors import Refusal
from flower_ls.domain.goal import Goal
from flower_ls.domain.options import Options
from flower_ls.domain.verdict import CheckResult
from flower_ls.protocol import messages as m
from flower_ls.runtime import revisions, verification
from flower_ls.runtime.files import copies
from flower_ls.runtime.site import require_folder
from flower_ls.runtime.task import Task
from flower_ls.server.handlers.call import Call, handles
from flower_ls.server.handlers.standing import paths_of
from flower_ls.server.jsonrpc import CANCELLED, RpcError


@handles("flower/getGoal")
async def get_goal(call: Call, params: m.TaskParams) -> m.GoalResult:
    task = await call.task(params)
    revisions.adopt_edits(task)
    goal = goal_of(task)
    return m.GoalResult(
        revision=goal.revision, path=paths_of(task).goal, markdown=goal.markdown, checks=goal.checks
    )


@handles("flower/editGoal")
async def edit_goal(call: Call, params: m.EditGoalParams) -> m.Revision:
    task = await call.task(params)
    revisions.adopt_edits(task)
    if (revision := goal_of(task).revision) != params.base_revision:
        problem = f"The goal is at revision {revision}, not {params.base_revision}."
        raise Refusal("stale_revision", f"{problem} Get it again, and make your edit on that.")
    call.learn_secrets()
    revisions.edit(task, "goal.md", params.markdown)
    return m.Revision(revision=goal_of(task).revision)


@handles("flower/verify")
async def verify(call: Call, params: m.VerifyParams) -> m.VerifyResult:
    with call.cancellable:
        if params.markdown is None:
            return m.VerifyResult(checks=await verify_task(call, await call.task(params), params))
        require_folder(workspace := call.supervisor.workspace)
        goal, show = revisions.parse_goal(params.markdown, None), partial(call.subscriptions.stream, "")
        evidence = workspace / params.evidence_path if params.evidence_path else None
        results = await verification.verify(
            [workspace], call.settings(), Options(), goal, params.check_ids, evidence, show
        )
        return m.VerifyResult(checks=tuple(results))
    raise RpcError(CANCELLED, "The checks were cancelled.")


async def verify_task(call: Call, task: Task, params: m.VerifyParams) -> tuple[CheckResult, ...]:
    revisions.adopt_edits(task)
    if (goal := goal_of(task)) != task.state.approved:
        raise Refusal(
            "not_approved", "The goal's commands do not run before it is approved. Approve it first."
        )
    folder = (await copies.enter(task, task.state.copy) if task.state.copy else task.tree).folder
    evidence = call.supervisor.workspace / params.evidence_path if params.evidence_path else None
    show = partial(call.subscriptions.stream, task.id)
    with task.site.exposing_notes("verify"):
        return tuple(
            await verification.verify(
                (folder, task.site.workspace),
                call.settings(),
                task.state.options,
                goal,
                params.check_ids,
                evidence,
                show,
            )
        )


def goal_of(task: Task) -> Goal:
    if task.state.goal is None:
        raise Refusal("no_goal", "The task has no goal yet. It gets one after its brief is written.")
    return task.state.goal
