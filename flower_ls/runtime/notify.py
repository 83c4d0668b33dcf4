"""Runs the user's own `notify` command when a task waits or ends."""

import anyio

from flower_ls.domain.errors import Refusal
from flower_ls.domain.text import one_line
from flower_ls.runtime.run import Run
from flower_ls.workspace.commands import Output

_LIMIT_S = 10
_QUIET_S = 900
"""After a notice of a wait for the service, further ones are held back this long."""


async def notify(run: Run) -> None:
    """Tells of the status as it is. Every text is a variable, so none can become a part of the command."""
    if (command := run.settings.notify) is None:
        return
    state, output = run.state, Output()
    asked = state.open_questions[0] if state.status.reason == "question" and state.open_questions else None
    text = ("Approve the goal?" if asked.proposal else asked.text) if asked else state.status.message or ""
    variables = {
        "FLOWER_TASK": run.task.id,
        "FLOWER_TITLE": state.title,
        "FLOWER_STATUS": state.status.status,
        "FLOWER_REASON": state.status.reason or "",
        "FLOWER_MESSAGE": one_line(text, 1000),
    }
    try:
        shell = run.shell.having(**{name: value.replace("\0", "") for name, value in variables.items()})
        if (ended := await shell.run(command, output, _LIMIT_S)).code != 0:
            how = "timed out" if ended.timed_out else f"exited with {ended.code}"
            run.task.warn("notify", f"The notify command {how}: {one_line(str(output), 300)}")
    except (OSError, Refusal):  # the disk is full, and the task has said so
        return


async def notify_of_waits(run: Run) -> None:
    told, quiet_until = run.state.status, 0.0
    while True:
        await run.task.until(lambda state: state.status is not told and state.status.status == "waiting")  # noqa: B023
        told = run.state.status
        if told.reason == "question" or anyio.current_time() >= quiet_until:
            quiet_until = quiet_until if told.reason == "question" else anyio.current_time() + _QUIET_S
            await notify(run)
