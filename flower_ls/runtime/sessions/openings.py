"""A session's first message. All that changes between sessions is here, and not in the system prompt."""

import anyio

from flower_ls.runtime.sessions.handoffs import document_on_disk
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.wording import message
from flower_ls.workspace.index import refresh_index
from flower_ls.workspace.rules import Rules


async def opening(lineage: Lineage, assignment: str, told: str | None) -> str:
    """`told` opened the present attempt, such as the judge's findings. A successor must know it too."""
    task = lineage.run.task
    if lineage.state.started.joined:  # it has heard all the rest
        return assignment
    index = await anyio.to_thread.run_sync(refresh_index, task.site.workbench, task.id)
    found = Rules(task.site.workspace)
    rules, problems = found.read(found.general())
    if rules:
        task.note_loaded(lineage.spec.name, f"Rules: {', '.join(rules)}.")
    for problem in problems:
        task.warn("rules", problem)
    state = task.state
    text = message(
        "opening",
        rules=rules,
        instructions=state.options.instructions,
        git=state.options.allow_git,
        brief=state.brief,
        goal=state.goal if lineage.spec.sees_goal else None,
        index=index,
        assignment=assignment,
    )
    if (handoff := lineage.state.predecessor) is None:
        return text
    heard = state.messages[: lineage.state.messages_heard]
    return message(
        "taking_over",
        opening=text,
        told=told if told and told not in assignment + handoff.pending else None,
        document=document_on_disk(task, handoff),
        messages=[each.text for each in heard if state.brief and each.text not in state.brief],
        answers=[each for each in state.questions.values() if each.role == lineage.spec.name and each.reply],
        pending=handoff.pending,
    )
