"""Lists each protocol method with its types and its description."""

from typing import NamedTuple

from flower_ls.domain.errors import RefusalCode
from flower_ls.domain.record import Record
from flower_ls.protocol import messages as m
from flower_ls.protocol import notifications as n

VERSION = 1
"""Announced as `capabilities.experimental.flower.version`."""

REFUSED = -32803
"""The JSON-RPC code of a refusal (LSP's RequestFailed). `data.code` says which."""


class Request(NamedTuple):
    params: type[Record]
    results: tuple[type[Record], ...]
    summary: str


REQUESTS = {
    "flower/start": Request(
        m.StartParams,
        (m.TaskRef,),
        "Starts a task and replies immediately. If there is a current task, the prompt amends and "
        "resumes it.",
    ),
    "flower/resume": Request(
        m.ResumeParams,
        (m.TaskRef,),
        "Resumes a task. A `done` task is reopened only by a message. An archived task becomes the "
        "current task again.",
    ),
    "flower/new": Request(
        m.StartParams,
        (m.TaskRef,),
        "Starts a task. Unless it runs in a worktree, the current task is stopped and archived first.",
    ),
    "flower/stop": Request(
        m.TaskParams, (m.Empty,), "Stops a task, and replies once its processes have exited."
    ),
    "flower/answer": Request(
        m.AnswerParams,
        (m.Empty, m.OracleResult),
        "Answers an open question. The first answer wins. On a stopped task it takes effect on resume.",
    ),
    "flower/send": Request(
        m.SendParams,
        (m.MessageRef, m.OracleResult),
        "Adds a message to the brief and delivers it to running sessions. Does not start or resume the task.",
    ),
    "flower/withdraw": Request(
        m.WithdrawParams,
        (m.Empty,),
        "Removes a message from the brief. If an agent has seen it, another message retracts it.",
    ),
    "flower/dismiss": Request(m.DismissParams, (m.Empty,), "Removes a finding from those to review."),
    "flower/diagnostics": Request(
        m.DiagnosticsParams,
        (m.Empty,),
        "Reports the editor's errors. New ones in a job's files go to its worker and to the judge.",
    ),
    "flower/oracle": Request(
        m.OracleParams,
        (m.OracleResult,),
        "Asks a read-only session about the task, without affecting the task. The oracle remembers recent "
        "questions. Its answer streams to the caller as `flower/delta` with the role `oracle`. Cancellable.",
    ),
    "flower/getGoal": Request(m.TaskParams, (m.GoalResult,), "The current goal."),
    "flower/editGoal": Request(
        m.EditGoalParams, (m.Revision,), "Replaces the goal. Saving `goal.md` in the editor does the same."
    ),
    "flower/verify": Request(
        m.VerifyParams,
        (m.VerifyResult,),
        "Runs checks' commands: no model, no cost, no verdict. Output streams to the caller. Cancellable.",
    ),
    "flower/changes": Request(m.ChangesParams, (m.ChangesResult,), "The files that the task has changed."),
    "flower/file": Request(m.FileParams, (m.FileResult,), "The content of a file at a snapshot."),
    "flower/revert": Request(
        m.RevertParams,
        (m.RevertResult,),
        "Reverts the task's changes and keeps the user's. The revert can be undone.",
    ),
    "flower/apply": Request(
        m.ApplyParams,
        (m.ApplyResult,),
        "Merges a task's worktree into the workspace and runs its checks there. The task must be idle.",
    ),
    "flower/report": Request(
        m.ReportParams, (m.ReportResult,), "The task's report as of now. No model is used."
    ),
    "flower/commit": Request(
        m.CommitParams,
        (m.CommitResult,),
        "Commits the task's changes and none of the user's, with their hooks. The task must be idle. "
        "Cancellable.",
    ),
    "flower/pullRequest": Request(
        m.PullRequestParams,
        (m.PullRequestResult,),
        "Pushes the task's branch and opens a draft pull request, with the report as its body. Cancellable.",
    ),
    "flower/enqueue": Request(
        m.EnqueueParams,
        (m.EnqueueResult,),
        "Adds tasks to the queue, all or none. Each will run in a worktree of a commit, and end on a branch.",
    ),
    "flower/queue": Request(
        m.QueueParams, (m.QueueResult,), "The queue, with each task's outcome. Waiting is cancellable."
    ),
    "flower/dequeue": Request(
        m.DequeueParams,
        (m.DequeueResult,),
        "Stops a queued task and archives it. Its worktree is removed if its branch has all of its work.",
    ),
    "flower/runQueue": Request(
        m.RunQueueParams,
        (m.QueueResult,),
        "Starts or resumes the queue, replies immediately, and subscribes to its tasks. A running queue "
        "takes the new values.",
    ),
    "flower/stopQueue": Request(
        m.Empty, (m.QueueResult,), "Pauses the queue, and replies once its tasks' processes have exited."
    ),
    "flower/tasks": Request(m.Empty, (m.TasksResult,), "The workspace's tasks, including archived ones."),
    "flower/state": Request(m.StateParams, (m.StateResult,), "A task's current state."),
    "flower/subscribe": Request(
        m.SubscribeParams,
        (m.Newest,),
        "After the reply, sends every entry after `afterSeq` once, in order. Replaces the connection's "
        "earlier subscription to that task.",
    ),
    "flower/history": Request(m.HistoryParams, (m.HistoryResult,), "A page of earlier entries."),
    "flower/getCost": Request(m.TaskParams, (m.CostResult,), "The task's cost, with a breakdown."),
    "flower/chart": Request(m.TaskParams, (m.ChartResult,), "Cost and context over time, downsampled."),
    "flower/digest": Request(m.DigestParams, (m.DigestResult,), "Counts what happened between two entries."),
    "flower/doctor": Request(
        m.DoctorParams,
        (m.DoctorResult,),
        "Checks the installation, the settings and the model API. Cancellable.",
    ),
    "flower/prepare": Request(
        m.Empty,
        (m.Empty,),
        "Loads what a first model request needs, so that the next task starts sooner. Send it when the user "
        "begins to type a prompt, and do not wait for the reply. It writes nothing and uses no model. "
        "Cancellable.",
    ),
    "flower/describe": Request(m.Empty, (m.DescribeResult,), "The server and its effective settings."),
}

NOTIFICATIONS: dict[str, type[Record]] = {
    "flower/status": n.StatusNotice,
    "flower/question": n.QuestionNotice,
    "flower/goal": n.GoalNotice,
    "flower/verdict": n.VerdictNotice,
    "flower/handoff": n.HandoffNotice,
    "flower/cost": n.CostNotice,
    "flower/event": n.EventNotice,
    "flower/delta": n.DeltaNotice,
}

EVENTS: dict[n.EventKind, str] = {
    "task": "The task was created; `text` is the prompt.",
    "options": "Options were changed; `text` lists them.",
    "archive": "`state` is `archived` or `restored`.",
    "step": "`step` changed `state`: `started` (with `round`, its attempt; `isWork` if its "
    "attempts are the task's rounds; and the `code` `repair` if the goal setter only reviews the commands "
    "that failed before the work), `rejected`, `passed`, `failed`, "
    "`skipped` or `reopened`. The default flow's steps are `clarify`, `goal` and `work`.",
    "session": "A session of `role` began: `sessionId`, `step`, `jobId?`; `text` describes its `window`.",
    "turn": "A session's turn changed `state`: `started` (`text` describes its `window`), `paused` or "
    "`ended`; or `restored`, when a replaced session is resumed.",
    "goal": "The goal setter submitted the current goal unchanged; `state` is `kept`.",
    "appeal": "An appeal of `role` against the check in `checkIds` has the `state` `granted` or `refused`; "
    "`text` is its reason, and `code` says who decided: `user`, `goal_setter` or `runtime`.",
    "plan": "The coordinator's `milestones` have changed.",
    "nudge": "The coordinator stopped with open milestones and was prompted to continue.",
    "snapshot": "The `snapshot` was taken; `state` is `writing` if later changes may be the task's.",
    "write": "An undo, apply or merge has `started`, or is `written`, `finished` or `rolled_back`.",
    "head": "HEAD is at `text`. `state` is `moved` if the user moved it and the task continues, else `seen`.",
    "revert": "`files` have the `state` `undone` or `redone`; `conflicts` were not changed.",
    "saved": "The user saved `files` in an editor while agents were running.",
    "copy": "The worktree at `path` is ready, for the job `jobId` or, without one, for the whole task.",
    "merge": "The worktree of the job `jobId` was merged: `files`, except for its `conflicts`.",
    "apply": "The task's worktree was merged into the workspace (`state` `applied`), or the workspace into "
    "the worktree (`updated`): `files`, `conflicts`.",
    "loaded": "`text` names the rules, plugins, skills or MCP servers that a session of `role` has loaded.",
    "rules": "`role` was given the rules in `files`, which apply to a folder or to certain paths.",
    "trim": "Old results and denials were removed from a session of `role`; `text` says how many.",
    "summary": "The report was written to `path`.",
    "queue": "The task was `added` to the queue, to end on `branch` (`text?` is its predecessor's id), or "
    "`removed` from it.",
    "commit": "The user or the queue committed the task's `files` as `commit`, on `branch`.",
    "push": "The user pushed `branch` to the remote in `text`; `url?` is the pull request's.",
    "quick_edit": "A quick edit that builds on this task has started; `text` is its id.",
    "text": "`role` said `text`; `jobId?`.",
    "tool_call": "`role` called `tool`: `callId`, `text` (a summary), `path?`, `jobId?`.",
    "tool_result": "The call `callId` returned `text` (shortened): `isError`, `role`, `jobId?`. If files "
    "changed meanwhile, `between` has the two snapshots, for `flower/changes`.",
    "job": "The job `jobId` changed `state`: `started` (`text` is the job, `role` its worker), `done` "
    "(`text` is the report) or `failed`; the last two with the `files` that it changed.",
    "message": "The user's message `messageId` changed `state`: `queued` (with `text`), `delivered` "
    "(to `role`) or `withdrawn`.",
    "dismissed": "The user has dismissed the finding whose id is `text`.",
    "diagnostics": "`role` was told of the editor's errors in `text`; `jobId?`.",
    "brief": "The brief has a new revision, `text`; `state` is its author: `user`, `agent` or `runtime`.",
    "notes": "`brief.md` and `goal.md` contain no agent edits (`state` `settled`), may contain some "
    "(`exposed`), or were imported from the `files` left by flower (`inherited`).",
    "approval": "The goal was approved; `state` says how: `user`, `flag`, `unattended`, `appeal`, "
    "or `unchanged` when nothing in it needed approval.",
    "check": "The command of the check in `checkIds` changed `state`: `started` (`text` is the command), "
    "`passed`, `failed` or `deferred` (with `result`).",
    "evidence": "All commands have run for `round` (0 is before the work); `checkIds` are those that failed.",
    "proof": "`started`: the check in `checkIds` runs in a copy, which `text` describes. "
    "`listed`: the tests that a command runs before the work were recorded.",
    "accepted": "The work was accepted; the user must verify the checks in `checkIds`.",
    "retry": "A request of `role` failed and will be retried at `retryAt`: `code`, `text`.",
    "error": "A request of `role` failed permanently: `code`, `text`.",
    "warning": "`text`, with a `code` such as `unverifiable`, `too_many_checks` or `already_passes`; "
    "`checkIds?`.",
    "oracle": "The oracle answered `question` with `text`, for `costUsd`.",
}

REFUSALS: dict[RefusalCode, str] = {
    "no_task": "There is no such task, or no current one.",
    "no_goal": "The task has no goal yet.",
    "not_approved": "The goal's commands cannot run before it is approved.",
    "no_workspace": "The workspace folder does not exist.",
    "no_credentials": "No key or token was found.",
    "no_sandbox": "The sandbox is asked for and cannot start.",
    "needs_consent": "The workspace sets an endpoint, but the credential comes from elsewhere. Ask the "
    "user, and repeat the request with `options.consent`.",
    "bad_setting": "A setting or a settings file cannot be read.",
    "stale_revision": "The goal has changed since `baseRevision`.",
    "invalid_goal": "The text is not a valid goal; the message names the line.",
    "question_closed": "The question is not open.",
    "too_large": "An input is over its limit.",
    "workspace_locked": "Another process runs this workspace's tasks.",
    "storage": "The stored state cannot be read or written.",
    "missing_program": "`git` or `bash` is not on the PATH.",
    "service": "The oracle's request to the model failed.",
    "not_a_git_repository": "Worktrees, the queue, a commit and a pull request need a git repository.",
    "no_copy": "The task has no worktree, or its worktree no longer exists.",
    "busy": "A running task is using the files that the request would change.",
    "nothing_to_undo": "There is no such round, or no revert to undo.",
    "nothing_to_commit": "The task has no change that is not committed.",
    "overlap": "The task's changes cannot be separated from the user's. `include` can name those files, "
    "which `data.paths` lists.",
    "git": "The repository is not ready for a commit or a push, or git, a hook, `gh` or `glab` has failed.",
    "not_allowed": "An agent asks to commit, publish or change the queue, or a message asks "
    "agents only to commit or publish.",
    "invalid_workflow": "The workflow cannot be loaded; the message says why.",
}
