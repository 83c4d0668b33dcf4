"""Writes the closing summary of an achieved task. It is built from the journal, without a model."""

import anyio

from flower_ls.domain import entries as e
from flower_ls.domain.handoff import dead_ends_in
from flower_ls.domain.prices import dollars
from flower_ls.runtime.changes import undo
from flower_ls.runtime.prompts import message
from flower_ls.runtime.sessions.handoffs import document_on_disk
from flower_ls.runtime.task.task import Task
from flower_ls.runtime.task.write_lock import WriteLock
from flower_ls.workspace.rules import remember
from flower_ls.workspace.workbench import refresh_index


async def summarise(task: Task) -> None:
    state, store = task.state, task.store
    verdict = state.verdict
    if (
        verdict is None
        or state.goal is None
        or not state.options.goal
        or state.options.clarify_only
        or verdict.state == "not_achieved"
    ):
        return
    session = state.sessions.get(state.steps[state.judged_step or ""].session_key)
    handoffs = [each.predecessor for each in state.sessions.values() if each.predecessor]
    index = await anyio.to_thread.run_sync(refresh_index, store.workbench, task.id)
    text = message(
        "summary",
        goal=state.goal,
        verdict=verdict,
        account=session.ended.text if session and session.ended else "",
        changes=(await undo.changes(task, at=verdict.tree)).files,
        dead_ends=list(filter(None, (dead_ends_in(document_on_disk(task, handoff)) for handoff in handoffs))),
        scripts=[line for line in index.splitlines() if line.startswith("- `.flower/scripts/")],
        cost=dollars(state.cost_usd, state.estimated),
    )
    task.notes.write(state, "summary.md", f"# Summary\n\n{text}\n")
    path = str(task.notes.folder(state) / "summary.md")
    if state.options.remember:
        holds = await task.snapshot() in (verdict.tree, state.summary_tree)
        async with WriteLock(task):
            for problem in remember(task.tree.folder, f"# The last task that flower finished\n\n{text}"):
                task.warn("remember", problem)
            task.record(e.Summarised(path=path, tree=await task.tree.snapshots.take() if holds else None))
    else:
        task.record(e.Summarised(path=path))
