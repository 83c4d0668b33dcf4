"""The oracle: a read-only session beside a task. Nothing of it reaches the brief or another role."""

import uuid

from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.runtime import roles
from flower_ls.runtime.endings import SessionFailed, StepAbort
from flower_ls.runtime.resumption import recap
from flower_ls.runtime.run import Run
from flower_ls.runtime.session import Session
from flower_ls.runtime.task import Task
from flower_ls.runtime.wording import message

CAP_USD = 0.5
"""No further request is made for one question once it has cost this much."""


async def consult(task: Task, settings: Settings, question: str) -> e.OracleAnswered:
    key, since = f"oracle:{uuid.uuid4().hex}", task.seq

    def cost() -> float:
        return sum(
            spent.cost_usd for spent in task.site.journal.of_kind(task.id, e.Spent, since) if spent.key == key
        )

    session = Session(
        run=Run(task, settings, aside=True),
        spec=roles.oracle(),
        key=key,
        step="oracle",
        assignment=lambda: message("oracle", state=task.state, recap=recap(task), question=question),
        hears_news=False,
        may_go_on=lambda: cost() < CAP_USD,
    )
    try:
        answer = (await session.converse()).text
    except (SessionFailed, StepAbort) as failure:
        raise Refusal("service", f"The oracle could not answer. {failure}") from None
    answered = e.OracleAnswered(question=question, answer=answer, cost_usd=cost())
    task.record(answered)
    return answered
