"""The oracle: a read-only session that answers questions about a task. Other roles never see it."""

import uuid
from collections.abc import Callable

from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.prompts import message
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.resumption import recap
from flower_ls.runtime.task.errors import SessionFailed, StepAbort
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.task import Delta, Task
from flower_ls.runtime.workflow import roles
from flower_ls.runtime.workflow.tool_actions import run_agent

REMEMBERED = 8


async def consult(
    task: Task, settings: Settings, question: str, show: Callable[[Delta], None]
) -> e.OracleAnswered:
    """Each question gets a new session, which sees the task as it is now and the last questions."""
    earlier = task.entries(e.OracleAnswered)[-REMEMBERED:]
    run, key = Run(task, settings, aside=show), f"oracle:{uuid.uuid4().hex}"
    lineage = Lineage(run=run, spec=roles.oracle(), key=key, step="oracle", gets_updates=False)
    assignment = message("oracle", state=task.state, recap=recap(task), earlier=earlier, question=question)
    try:
        answer = task.secrets.mask((await run_agent(lineage, lambda: assignment)).text)
    except (SessionFailed, StepAbort) as failure:
        raise Refusal("service", f"The oracle could not answer. {failure} You can ask again.") from None
    answered = e.OracleAnswered(question=question, answer=answer, cost_usd=lineage.state.cost_usd)
    task.record(answered)
    return answered
