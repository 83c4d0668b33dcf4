"""The oracle: a read-only session beside a task. Nothing of it reaches the brief or another role."""

import uuid

from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.runtime import roles
from flower_ls.runtime.endings import SessionFailed, StepAbort
from flower_ls.runtime.lineage import Lineage
from flower_ls.runtime.resumption import recap
from flower_ls.runtime.run import Run
from flower_ls.runtime.session import Session
from flower_ls.runtime.task import Task
from flower_ls.runtime.wording import message


async def consult(task: Task, settings: Settings, question: str) -> e.OracleAnswered:
    run, key = Run(task, settings, aside=True), f"oracle:{uuid.uuid4().hex}"
    lineage = Lineage(run=run, spec=roles.oracle(), key=key, step="oracle", hears_news=False)
    session = Session(
        lineage, lambda: message("oracle", state=task.state, recap=recap(task), question=question)
    )
    try:
        answer = (await session.converse()).text
    except (SessionFailed, StepAbort) as failure:
        raise Refusal("service", f"The oracle could not answer. {failure}") from None
    answered = e.OracleAnswered(question=question, answer=answer, cost_usd=lineage.state.cost_usd)
    task.record(answered)
    return answered
