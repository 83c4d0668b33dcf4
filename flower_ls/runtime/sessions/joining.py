"""Begins a step's session on the transcript of an earlier step, or of an earlier `once`."""

from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.runtime.endings import StepAbort
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.workflow import Step
from flower_ls.store.transcripts import Transcript


def join(lineage: Lineage, step: Step) -> None:
    """Does nothing for a step that starts afresh, or whose session has begun."""
    task = lineage.run.task
    source_task, source_step = (
        (task.id, step.resume_from) if step.resume_from else (task.state.options.fork_of, "once")
    )
    if source_task is None or lineage.key in task.state.sessions:
        return
    sessions = task.site.journal.of_kind(source_task, e.SessionStarted)
    own = [each for each in sessions if each.key.startswith(f"{source_step}#")]
    if not own:
        raise StepAbort(f"The step {step.name} cannot go on from {source_step}, which has had no session.")
    started, source = replace(lineage.new_session(), joined=True), own[-1].session_id
    if step.fork or source_task != task.id:
        entries = Transcript(task.site.database, source_task, source).read()
        copied = [
            {**each, "sessionId": started.session_id} if "sessionId" in each else each for each in entries
        ]
        Transcript(task.site.database, task.id, started.session_id).append(copied)
    else:
        started = replace(started, session_id=source)
    task.record(started)
