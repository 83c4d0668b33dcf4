"""Converts a journal entry to its notification, omitting fields that only the runtime needs."""

import json
from typing import Any

from msgspec.structs import asdict

from flower_ls.domain import entries as e
from flower_ls.domain.record import Record
from flower_ls.domain.text import count
from flower_ls.domain.window import Window
from flower_ls.protocol import notifications as n
from flower_ls.protocol.methods import NOTIFICATIONS

_METHODS = {kind: method for method, kind in NOTIFICATIONS.items()}


def notice(task_id: str, stamped: e.Stamped) -> tuple[str, Record]:
    """Returns the notification's method and params."""
    kind, fields = _fields(stamped.entry)
    return _METHODS[kind], kind(task_id=task_id, seq=stamped.seq, at=stamped.at, **fields)


def _event(kind: n.EventKind, **fields: Any) -> tuple[type[n.EventNotice], dict[str, Any]]:
    return n.EventNotice, {"kind": kind, **fields}


def _fields(entry: e.Entry) -> tuple[type[Any], dict[str, Any]]:
    match entry:
        case e.StatusChanged():
            return n.StatusNotice, asdict(entry)
        case e.QuestionChanged():
            return n.QuestionNotice, asdict(entry.question)
        case e.VerdictChanged():
            return n.VerdictNotice, asdict(entry.verdict)
        case e.GoalRevised(goal=goal):
            return n.GoalNotice, {
                "revision": goal.revision,
                "statement": goal.statement,
                "checks": goal.checks,
                "suite": goal.suite,
            }
        case e.Spent():
            total = {"cost_usd": entry.total_usd, "estimated": entry.total_estimated}
            return n.CostNotice, {**total, "role": entry.role, "context": entry.tokens.context}
        case e.HandoffChanged():
            fields = {
                name: getattr(entry, name)
                for name in ("phase", "role", "job_id", "context", "window", "window_source", "path")
            }
            threshold = Window(entry.window, entry.window_source).threshold
            return n.HandoffNotice, {
                **fields,
                "threshold": threshold,
                "degraded": entry.degraded if entry.phase == "done" else None,
            }
        case e.TaskCreated():
            return _event("task", text=entry.prompt)
        case e.OptionsChanged():
            return _event("options", text=json.dumps(entry.options, ensure_ascii=False))
        case e.ConsentGiven():
            return _event("options", text=f"consent for {entry.endpoint}")
        case e.ArchiveChanged():
            return _event("archive", state="archived" if entry.archived else "restored")
        case e.AttemptStarted():
            marks = {"is_work": entry.is_work or None, "code": "repair" if entry.is_repair else None}
            return _event("step", step=entry.step, state="started", round=entry.attempt, **marks)
        case e.AttemptRejected():
            return _event("step", step=entry.step, state="rejected")
        case e.StepEnded():
            return _event("step", step=entry.step, state=entry.outcome)
        case e.StepReopened():
            return _event("step", step=entry.step, state="reopened")
        case e.SessionStarted():
            where = {"step": entry.step, "session_id": entry.session_id, "job_id": entry.job_id}
            window = Window(entry.window, entry.window_source)
            return _event("session", role=entry.role, **where, text=str(window), window=window.size)
        case e.SessionRestored():
            return _event("turn", state="restored", role=entry.role, job_id=entry.job_id)
        case e.TurnStarted():
            window = Window(entry.window, entry.window_source)
            return _event("turn", state="started", text=str(window), window=window.size)
        case e.TurnEnded():
            return _event("turn", state="ended")
        case e.TurnPaused():
            return _event("turn", state="paused")
        case e.Trimmed():
            cut = f"{count(len(entry.pointers), 'result')} and {count(len(entry.dropped), 'denial')}"
            return _event(
                "trim", role=entry.role, text=cut + ", and earlier thinking" * bool(entry.thinking_before)
            )
        case e.Summarised():
            return _event("summary", path=entry.path)
        case e.Committed():
            return _event("commit", branch=entry.branch, commit=entry.commit, files=entry.files)
        case e.Enqueued():
            return _event("queue", state="added", branch=entry.branch, text=entry.after)
        case e.Dequeued():
            return _event("queue", state="removed")
        case e.Published():
            return _event("push", branch=entry.branch, text=entry.remote, url=entry.url)
        case e.QuickEditStarted():
            return _event("quick_edit", text=entry.task_id)
        case e.GoalKept():
            return _event("goal", state="kept")
        case e.Appealed():
            appeal = {
                "role": entry.role,
                "check_ids": (entry.check_id,),
                "text": entry.reason,
                "code": entry.decider,
            }
            return _event("appeal", state="granted" if entry.granted else "refused", **appeal)
        case e.PlanChanged():
            return _event("plan", milestones=entry.milestones)
        case e.Nudged():
            return _event("nudge")
        case e.Snapshotted():
            return _event("snapshot", state="writing" if entry.is_open else "resting", snapshot=entry.tree)
        case e.WriteChanged():
            return _event("write", state=entry.phase)
        case e.HeadSeen():
            return _event("head", state="moved" if entry.moved else "seen", text=str(entry.head))
        case e.Saved():
            return _event("saved", files=entry.files)
        case e.Reverted():
            state = "redone" if entry.redo else "undone"
            return _event(
                "revert",
                state=state,
                files=(*entry.files, *entry.ignored),
                conflicts=entry.conflicts,
                snapshot=entry.before,
            )
        case e.TaskCopied():
            return _event("copy", path=entry.copy.path)
        case e.JobCopied():
            return _event("copy", path=entry.copy.path, job_id=entry.job_id)
        case e.JobMerged():
            return _event(
                "merge",
                job_id=entry.job_id,
                files=entry.files,
                conflicts=entry.conflicts,
                snapshot=entry.tree,
            )
        case e.CopyUpdated():
            return _event("apply", state="updated", files=entry.files, conflicts=entry.conflicts)
        case e.Applied():
            return _event("apply", state="applied", files=entry.files, conflicts=())
        case e.ToolsAgreed():
            return _event("options", text="the project's MCP servers and skills")
        case e.Inherited():
            return _event("notes", state="inherited", files=entry.files)
        case e.Loaded():
            return _event("loaded", role=entry.role, text=entry.text)
        case e.RulesGiven():
            return _event("rules", role=entry.role, files=entry.names)
        case e.Said():
            return _event("text", role=entry.role, job_id=entry.job_id, text=entry.text)
        case e.ToolCalled():
            call = {"role": entry.role, "job_id": entry.job_id, "call_id": entry.call_id}
            return _event("tool_call", **call, tool=entry.tool, text=entry.summary, path=entry.path)
        case e.ToolReturned():
            call = {"role": entry.role, "job_id": entry.job_id, "call_id": entry.call_id}
            result = {"text": entry.text, "is_error": entry.is_error, "between": entry.between}
            return _event("tool_result", **call, **result)
        case e.JobStarted():
            return _event("job", state="started", job_id=entry.job_id, role=entry.worker, text=entry.text)
        case e.JobEnded():
            state = "failed" if entry.report is None else "done"
            return _event("job", state=state, job_id=entry.job_id, text=entry.report, files=entry.files)
        case e.MessageQueued():
            return _event("message", state="queued", message_id=entry.message_id, text=entry.text)
        case e.MessageDelivered():
            return _event("message", state="delivered", message_id=entry.message_id, role=entry.role)
        case e.MessageWithdrawn():
            return _event("message", state="withdrawn", message_id=entry.message_id)
        case e.FindingDismissed():
            return _event("dismissed", text=entry.finding_id)
        case e.DiagnosticsGiven():
            return _event("diagnostics", role=entry.role, job_id=entry.job_id, text=entry.text)
        case e.BriefRevised():
            return _event("brief", state=entry.author, text=entry.markdown)
        case e.NotesSettled():
            return _event("notes", state="settled")
        case e.NotesExposed():
            return _event("notes", state="exposed")
        case e.GoalApproved():
            return _event("approval", state=entry.by)
        case e.CheckStarted():
            return _event("check", state="started", check_ids=(entry.check_id,), text=entry.run)
        case e.CheckEnded(run=run):
            return _event(
                "check",
                state="deferred" if run.deferred else "failed" if run.failure else "passed",
                check_ids=(run.id,),
                result=run,
            )
        case e.TestsListed():
            return _event(
                "proof", state="listed", text=f"{count(len(entry.report.cases), 'test')}: {entry.run}"
            )
        case e.ProofStarted():
            return _event("proof", state="started", check_ids=(entry.check_id,), text=entry.text)
        case e.ChecksRan():
            failed = tuple(run.id for run in entry.evidence.runs if run.failure)
            return _event("evidence", round=entry.round, check_ids=failed)
        case e.GoalAccepted():
            return _event("accepted", check_ids=entry.check_ids)
        case e.Faulted():
            fault = {"role": entry.role, "code": entry.fault, "text": entry.text}
            return _event("retry" if entry.retry_at else "error", **fault, retry_at=entry.retry_at)
        case e.Warned():
            return _event("warning", code=entry.code, text=entry.text, check_ids=entry.check_ids or None)
        case e.OracleAnswered():
            answer = {"question": entry.question, "text": entry.answer, "cost_usd": entry.cost_usd}
            return _event("oracle", role="oracle", **answer)
