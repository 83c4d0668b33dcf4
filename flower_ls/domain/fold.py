"""Folds a journal's entries into a task's state, for resuming, attaching and the cost report."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import TypeVar

from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.findings import Finding
from flower_ls.domain.goal import Goal
from flower_ls.domain.options import Options
from flower_ls.domain.sessions import InSession, advance, succeed
from flower_ls.domain.state import RECENT_JOBS, Activity, CostKey, FileNews, Job, TaskState
from flower_ls.domain.verdict import Verdict

K = TypeVar("K")
V = TypeVar("V")


def fold(journal: Iterable[e.Stamped], start: TaskState | None = None) -> TaskState:
    return reduce(apply, journal, start or TaskState())


def apply(state: TaskState, stamped: e.Stamped) -> TaskState:
    """The state after one more entry."""
    state = _apply(state, stamped)
    return replace(state, latest_activity=activity) if (activity := _activity(state, stamped)) else state


def _activity(state: TaskState, stamped: e.Stamped) -> Activity | None:
    """Returns the activity that this entry starts, if any."""
    match entry := stamped.entry:
        case e.TurnStarted():
            started = state.sessions[entry.key].started
            is_aside = started.job_id or entry.key.startswith("oracle:")
            return None if is_aside else Activity(kind="role", since=stamped.at, role=started.role)
        case e.CheckStarted():
            return Activity(kind="check", since=stamped.at, check_id=entry.check_id)
        case e.ProofStarted():
            return Activity(kind="proof", since=stamped.at, check_id=entry.check_id)
        case (
            e.AttemptStarted()
            | e.CheckEnded()
            | e.StatusChanged(status="queued" | "stopped" | "failed" | "interrupted")
        ):
            return Activity(kind="preparing", since=stamped.at)
        case _:
            return None


def _apply(state: TaskState, stamped: e.Stamped) -> TaskState:
    match entry := stamped.entry:
        case e.TaskCreated():
            options = Options().updated(entry.options)
            return TaskState(prompt=entry.prompt, workflow=entry.workflow, options=options, since=stamped.at)
        case e.OptionsChanged():
            return replace(state, options=state.options.updated(entry.options))
        case e.ConsentGiven():
            return replace(state, consented=entry.endpoint)
        case e.ToolsAgreed():
            return replace(state, tools_agreed=entry.digest)
        case e.Inherited():
            return replace(state, inherited=True)
        case e.StatusChanged():
            return _status_changed(replace(state, status=entry, since=stamped.at))
        case e.ArchiveChanged():
            # Another task's agents can write an archived task's notes.
            return replace(state, archived=entry.archived, notes_exposed=True)

        case e.AttemptStarted():
            state = replace(state, work_step=entry.step) if entry.is_work else state
            fresh = {} if entry.message is not None else {"session_key": f"{entry.step}#{entry.attempt}"}
            return _step(
                state,
                entry.step,
                phase="working",
                attempt=entry.attempt,
                message=entry.message,
                said=state.said,
                **fresh,
            )
        case e.AttemptRejected():
            rejections = state.step_state(entry.step).rejections + (not entry.free)
            return _step(state, entry.step, phase="rejected", rejections=rejections, message=entry.feedback)
        case e.StepEnded(outcome="passed"):
            return _step(state, entry.step, phase="passed", message=None, text=entry.text)
        case e.StepEnded():
            return _step(state, entry.step, phase=entry.outcome, text=entry.text)
        case e.StepReopened():
            rejections = 0 if entry.fresh else state.step_state(entry.step).rejections
            return _step(replace(state, by_hand=()), entry.step, phase="reopened", rejections=rejections)

        case e.SessionStarted():
            session = succeed(state.sessions.get(entry.key), entry, state.tree)
            return replace(state, sessions=_put(state.sessions, entry.key, session))
        case e.SessionRestored():
            session = state.sessions[entry.key]
            return replace(state, sessions=_put(state.sessions, entry.key, session.replaced or session))
        case e.TurnStarted():
            exposed = state.notes_exposed or state.sessions[entry.key].started.writes
            return _in_session(replace(state, notes_exposed=exposed), entry, stamped)
        case e.TurnEnded() if entry.key == state.step_state(state.step or "").session_key:
            return _in_session(_without_old_texts(state), entry, stamped)
        case e.TurnEnded() | e.TurnPaused() | e.HandoffChanged() | e.Trimmed() | e.RulesGiven():
            return _in_session(state, entry, stamped)
        case e.Spent():
            return _in_session(_spent(state, entry), entry, stamped)

        case e.QuestionChanged(question=question):
            questions = _put(state.questions, question.question_id, question)
            return replace(
                state, questions=questions, asked=_put(state.asked, entry.key, question.question_id)
            )
        case e.MessageQueued():
            return _unjudged(
                replace(
                    state, messages=(*state.messages, entry), message_times=(*state.message_times, stamped.at)
                )
            )
        case e.MessageWithdrawn():
            kept = (each for each in state.messages if entry.was_heard or each.message_id != entry.message_id)
            return replace(state, messages=tuple(kept), withdrawn=state.withdrawn | {entry.message_id})
        case e.MessageDelivered():
            number = 1 + [message.message_id for message in state.messages].index(entry.message_id)
            return _session(
                state, entry.key, messages_heard=max(number, state.sessions[entry.key].messages_heard)
            )

        case e.BriefRevised():
            state = replace(
                state,
                brief=entry.markdown,
                project_notes=entry.project_notes or state.project_notes,
                relevant_files=entry.files or state.relevant_files,
                revised_at=_put(state.revised_at, "brief.md", stamped.at),
            )
            return (
                _unjudged(replace(state, brief_edits=state.brief_edits + 1))
                if entry.author == "user"
                else state
            )
        case e.GoalRevised(goal=goal):
            state = _submitted(state, entry) if entry.call_id else state
            state = _edited(state, goal) if entry.author == "user" else state
            return replace(
                state,
                goal=goal,
                goal_edited=goal.revision if entry.author == "user" else state.goal_edited,
                revised_at=_put(state.revised_at, "goal.md", stamped.at),
            )
        case e.GoalKept():
            return _submitted(state, entry)
        case e.NotesSettled():
            return replace(state, notes_exposed=False)
        case e.GoalApproved():
            checks = state.goal.checks if state.goal and entry.by in ("user", "flag") else ()
            seen = {check.text for check in checks if check.unverifiable}
            if entry.by in ("user", "appeal") and state.goal:  # only the user decides an appeal of theirs
                theirs = {check.id: check for check in state.goal.checks if check.id in state.users_checks}
                state = replace(state, users_checks=theirs)
            return replace(state, approved=state.goal, waived_checks=state.waived_checks | seen)

        case e.JobStarted():
            state = _seen(state, entry.tree)
            return replace(
                state, jobs=_put(state.jobs, entry.job_id, Job(started=entry, seq=stamped.seq, at=stamped.at))
            )
        case e.JobEnded():
            return _job(_settled(state, entry), entry.job_id, ended=entry)
        case e.JobCopied():
            return _job(state, entry.job_id, copy=entry.copy)
        case e.JobMerged():
            return _job(state, entry.job_id, conflicts=entry.conflicts)
        case e.Enqueued():
            return replace(state, queued=entry)
        case e.Dequeued():
            return replace(state, queued=None, is_copy_removed=entry.is_copy_removed)
        case e.TaskCopied():
            if state.copy:  # a provisional copy is replaced, so what was measured in it no longer applies
                state = replace(state, baseline=None, first_tree=None, tree=None)
            return replace(state, copy=entry.copy, snapshot=None, head=None, tree_seq=stamped.seq)
        case e.CopyUpdated():
            return replace(state, copy=entry.copy, first_tree=entry.copy.base)
        case e.Applied():
            return replace(state, copy=None, applied=True, snapshot=None, head=None, tree_seq=stamped.seq)
        case e.CheckStarted() | e.NotesExposed():
            return replace(state, notes_exposed=True)
        case e.ChecksRan(round=0):
            return replace(_seen(state, entry.evidence.tree), baseline=entry.evidence)
        case e.ChecksRan(again=False):
            state = _found(state, entry.evidence.findings)
            return replace(
                state, evidence=entry, evidence_seq=stamped.seq, judged=False, judged_step=state.step
            )
        case e.ChecksRan():
            return _found(state, entry.evidence.findings)
        case e.VerdictChanged():
            return _judged(_found(state, entry.verdict.findings), entry.verdict)
        case e.FindingDismissed() if verdict := state.verdict:
            gone = tuple(each for each in verdict.findings if each.id == entry.finding_id)
            verdict = replace(verdict, findings=tuple(each for each in verdict.findings if each not in gone))
            return replace(state, verdict=verdict, dismissed=state.dismissed + gone)
        case e.Summarised():
            return replace(state, summary_tree=entry.tree)
        case e.Committed():
            queued = state.queued and replace(state.queued, branch=entry.branch)
            return replace(state, committed=entry, queued=queued)
        case e.Published():
            return replace(state, published=entry)
        case e.QuickEditStarted():
            return replace(state, quick_edits=(*state.quick_edits, entry.task_id), committed=None)
        case e.GoalAccepted():
            results = state.verdict.checks if state.verdict else ()
            accepted = {result.text for result in results if result.id in entry.check_ids}
            return replace(state, by_hand=entry.check_ids, waived_checks=state.waived_checks | accepted)
        case e.CheckEnded(run=run) if not run.deferred:
            return replace(state, durations=_put(state.durations, run.run, run.duration_s / run.attempts))
        case e.Appealed():
            return replace(state, appeals=_put(state.appeals, entry.key, entry))
        case e.Snapshotted():
            return replace(state, snapshot=entry, tree=entry.tree)
        case e.HeadSeen():
            news = FileNews(what="moved", files=(str(entry.head),) if entry.moved else ())
            return _with_file_news(replace(state, head=entry.head), news)
        case e.Saved(is_ignored=False):
            return _with_file_news(state, FileNews(what="saved", files=entry.files))
        case e.Reverted():
            news = FileNews(what="redone" if entry.redo else "undone", files=entry.files)
            return _with_file_news(replace(state, committed=None), news)
        case e.PlanChanged():
            return replace(_seen(state, entry.tree), plan=entry.milestones)
        case e.Nudged():
            idle = state.nudged and (state.nudged.tree, state.nudged.done) == (entry.tree, entry.done)
            return replace(state, nudged=entry, idle_nudges=state.idle_nudges + 1 if idle else 0)
        case _:
            return state


def _status_changed(state: TaskState) -> TaskState:
    """Clears what ended a run, so that a resumed task asks its questions again and gets a new judge."""
    if state.status.status == "done":
        done_round = state.verdict.round if state.verdict and state.status.reason != "unjudged" else None
        return replace(state, times_done=state.times_done + 1, done_round=done_round)
    if state.active:
        return replace(state, committed=None)
    if state.status.status == "failed" or state.status.reason == "unachievable":
        state = _unjudged(state)
    if state.status.status in ("stopped", "failed"):
        asked = {key: id_ for key, id_ in state.asked.items() if not state.questions[id_].stops_the_task}
        sessions = {key: session.released() for key, session in state.sessions.items()}
        if state.status.reason == "no_progress":
            state = replace(state, unchanged_rounds=0, idle_nudges=0)
        return replace(state, asked=asked, sessions=sessions)
    return state


def _submitted(state: TaskState, entry: e.GoalRevised | e.GoalKept) -> TaskState:
    return replace(state, goal_call_id=entry.call_id, goal_heard=state.said, is_single_job=entry.single_job)


def _edited(state: TaskState, goal: Goal) -> TaskState:
    old = state.goal
    known = [check.content for check in old.checks if check.id not in state.users_checks] if old else []
    suites = {each.suite and each.suite.content for each in (old, goal) if each}
    return replace(
        state,
        users_checks={check.id: check for check in goal.checks if check.content not in known},
        is_users_suite=state.is_users_suite or len(suites) > 1,
    )


def _found(state: TaskState, findings: Iterable[Finding]) -> TaskState:
    return replace(state, findings={**state.findings, **{finding.id: finding for finding in findings}})


def _unjudged(state: TaskState) -> TaskState:
    return replace(state, evidence=None, judged=False)


def _seen(state: TaskState, tree: str) -> TaskState:
    return replace(state, first_tree=state.first_tree or tree, tree=tree)


def _without_old_texts(state: TaskState) -> TaskState:
    """Drops old job texts, which the step's session has already received. The journal keeps them."""
    for job in reversed(list(state.jobs.values())[:-RECENT_JOBS]):
        if not job.started.text:
            break
        if job.ended and (session := state.sessions.get(job.started.key)) and session.turn and session.ended:
            turn, ended = replace(session.turn, message=""), replace(session.ended, text="")
            state = _session(state, job.started.key, turn=turn, ended=ended)
        emptied = job.ended and replace(job.ended, report="", files=())
        state = _job(state, job.started.job_id, started=replace(job.started, text=""), ended=emptied)
    return state


def _with_file_news(state: TaskState, news: FileNews) -> TaskState:
    return replace(state, file_news=(*state.file_news, news)) if news.files else state


def _job(state: TaskState, job_id: str, /, **changes: object) -> TaskState:
    return replace(state, jobs=_put(state.jobs, job_id, replace(state.jobs[job_id], **changes)))


def _settled(state: TaskState, ended: e.JobEnded) -> TaskState:
    """A conflict is resolved by a later job that changed the file."""
    later = state.jobs[ended.job_id]
    for job in state.unmerged if ended.report is not None else ():
        if job.started.job_id in later.started.unmerged:
            left = (path for path in job.conflicts if path not in ended.files)
            state = _job(
                state,
                job.started.job_id,
                conflicts=tuple(left),
            )
    return state


def _judged(state: TaskState, verdict: Verdict) -> TaskState:
    if verdict.stale:
        return replace(state, verdict=verdict)
    if before := state.verdict:
        unchanged = (before.tree, before.failing) == (verdict.tree, verdict.failing)
    else:
        unchanged = state.baseline is not None and state.baseline.tree == verdict.tree
    rounds = state.unchanged_rounds + 1 if unchanged else 0
    return replace(
        state, verdict=verdict, judged=True, unchanged_rounds=rounds, summary_tree=None, by_hand=()
    )


def _spent(state: TaskState, entry: e.Spent) -> TaskState:
    if entry.aside:
        state = replace(state, oracle_cost_usd=state.oracle_cost_usd + entry.cost_usd)
    else:
        key = CostKey(
            entry.role, entry.step, entry.model, f"{entry.step} {entry.round}", entry.job_id or entry.role
        )
        ledger = _put(state.ledger, key, state.ledger.get(key, 0) + entry.cost_usd)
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
    if step.phase == "passed" and state.step_state(state.work_step or name).phase == "working":
        current = state.work_step or name  # the goal was updated while the work went on
    return replace(state, step=current, steps=_put(state.steps, name, step))


def _session(state: TaskState, key: str, /, **changes: object) -> TaskState:
    return replace(state, sessions=_put(state.sessions, key, replace(state.sessions[key], **changes)))


def _put(mapping: Mapping[K, V], key: K, value: V) -> Mapping[K, V]:
    return {**mapping, key: value}
