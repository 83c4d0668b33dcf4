"""The oracle: a read-only session beside a task. Nothing of it reaches the brief or another role."""

import uuid
from collections.abc import Callable

from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.runtime import roles
from flower_ls.runtime.endings import SessionFailed, StepAbort
from flower_ls.runtime.run import Run
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.resumption import recap
from flower_ls.runtime.sessions.session import Session
from flower_ls.runtime.task import Delta, Task
from flower_ls.runtime.wording import message

REMEMBERED = 8


async def consult(
    task: Task, settings: Settings, question: str, show: Callable[[Delta], None]
) -> e.OracleAnswered:
    """Each question gets a new session, which sees the task as it is now and the last questions."""
    earlier = task.site.journal.of_kind(task.id, e.OracleAnswered)[-REMEMBERED:]
    run, key = Run(task, settings, aside=show), f"oracle:{uuid.uuid4().hex}"
    lineage = Lineage(run=run, spec=roles.oracle(), key=key, step="oracle", hears_news=False)
    session = Session(
        lineage,
        lambda: message("oracle", state=task.state, recap=recap(task), earlier=earlier, question=question),
    )
    try:
        answer = task.site.secrets.mask((await session.converse()).text)
    except (SessionFailed, StepAbort) as failure:
        raise Refusal("service", f"The oracle could not answer. {failure}") from None
    answered = e.OracleAnswered(question=question, answer=answer, cost_usd=lineage.state.cost_usd)
    task.record(answered)
    return answered
