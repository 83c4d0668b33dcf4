"""With `permissions: ask`, asks the user before any call that a snapshot cannot undo."""

import json
from contextlib import nullcontext

from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.guards.grants import grants_for, is_granted
from flower_ls.domain.questions import Permission, options
from flower_ls.domain.record import Json
from flower_ls.domain.state import TaskState
from flower_ls.domain.text import one_line
from flower_ls.domain.tools import FILE_WRITERS, OUR_PREFIX, READ_TOOLS
from flower_ls.prompts import message
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.task.questions import ask, draft
from flower_ls.runtime.task.write_lock import WriteLock

_CHOICES = options(allow="Allow once", always="Always allow, in this task", deny="Deny")


async def denial(
    lineage: Lineage, write_lock: WriteLock | None, call_id: str, tool: str, arguments: Json
) -> str | None:
    """Returns the denial message for the model, or None if the call may run."""
    run = lineage.run
    if (
        run.state.options.permissions != "ask"
        or tool in (*READ_TOOLS, *FILE_WRITERS, "Skill")
        or tool.startswith(OUR_PREFIX)
    ):
        return None
    if tool == "Bash":
        given = str(arguments.get("command", ""))
        grants, granted = grants_for(given), is_granted(given, run.state.grants)
    else:
        given = json.dumps(arguments, indent=2, ensure_ascii=False)
        grants, granted = (f"{tool}(*)",), f"{tool}(*)" in run.state.grants
    if granted:
        return None
    job = one_line(run.state.jobs[lineage.job_id].started.text, 120) if lineage.job_id else None
    permission = Permission(
        role=lineage.spec.name, tool=tool, input=given, grants=grants, job_id=lineage.job_id, job=job
    )
    text = message("permission", permission=permission)
    wording = replace(draft("permission", text, _CHOICES), permission=permission)
    async with write_lock.paused() if write_lock and not run.state.options.unattended else nullcontext():
        question = await ask(run, f"{_prefix(lineage)}{len(run.state.questions)}:{call_id}", lambda: wording)
    return None if question.option in ("allow", "always") else message("denied", question=question)


def withdraw(lineage: Lineage) -> None:
    """Withdraws open permission questions, since each applies to one call in the turn that ended."""
    state = lineage.task.state
    asked = {
        key: state.questions[id_] for key, id_ in state.asked.items() if key.startswith(_prefix(lineage))
    }
    lineage.task.record(
        *(
            e.QuestionChanged(key=key, question=replace(question, state="withdrawn"))
            for key, question in asked.items()
            if question.state == "open"
        )
    )


def described(state: TaskState, setup_command: str | None) -> str:
    """Describes the permissions for the approval question."""
    setup, branch = state.options.setup_command or setup_command, state.queued and state.queued.branch
    return " ".join(message("permissions", options=state.options, setup=setup, branch=branch).split("\n"))


def _prefix(lineage: Lineage) -> str:
    return f"permission:{lineage.key}:"
