"""Runs a goal's commands, and makes sure that the goal is still the user's."""

import difflib
import hashlib

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.goal import Goal
from flower_ls.domain.questions import options
from flower_ls.domain.text import head_and_tail
from flower_ls.domain.verdict import Evidence
from flower_ls.runtime.notes import EDITABLE, Editable, in_force
from flower_ls.runtime.questions import ask, draft
from flower_ls.runtime.revisions import adopt_edits, edit
from flower_ls.runtime.run import Run
from flower_ls.workspace.checks import run_check

_CHOICES = options(keep="Keep the edit: it is mine", discard="Discard it")


def goal_of(run: Run) -> Goal:
    assert run.state.goal is not None
    return run.state.goal


async def gather_evidence(run: Run, goal: Goal) -> Evidence:
    """One after the other, since they share a tree. `goal` must have been approved."""
    task, settings, runs = run.task, run.settings, []
    for check in goal.checks:
        if check.command is None:
            continue
        task.record(e.CheckStarted(check_id=check.id, run=check.command))
        with run.working(writes=True):
            ran = await run_check(
                check,
                workspace=task.site.workspace,
                environ=settings.command_environ(),
                scratch=task.site.scratch,
                timeout_s=settings.check_timeout_s,
            )
        task.record(e.CheckEnded(run=ran))
        runs.append(ran)
    tree = await task.snapshot()
    if left_out := task.site.snapshots.not_covered:
        task.warn("not_covered", head_and_tail(f"Snapshots do not cover: {'; '.join(left_out)}", 2000))
    return Evidence(goal_revision=goal.revision, tree=tree, runs=tuple(runs))


async def review_notes(run: Run) -> None:
    """Asks about each edit of the brief or the goal that an agent or a check could have made."""
    task = run.task
    adopt_edits(task)
    if task.state.notes_exposed:
        for name in EDITABLE:
            if (text := task.notes.edit_on_disk(task.state, name)) is not None:
                await _review(run, name, text)
        task.record(e.NotesSettled())


async def _review(run: Run, name: Editable, text: str) -> None:
    task, official = run.task, in_force(run.state, name) or ""
    lines = difflib.unified_diff(official.splitlines(), text.splitlines(), "in force", "on disk", lineterm="")
    wording = (
        f"{name} was changed while agents were at work, so the edit may be theirs and not yours.\n\n"
        f"````diff\n{head_and_tail(chr(10).join(lines), 8000)}\n````"
    )
    key = f"edit:{hashlib.sha256((official + text).encode()).hexdigest()}"
    question = await ask(run, key, lambda: draft("edit", wording, _CHOICES))
    try:
        if question.option == "keep":
            edit(task, name, text)
        elif task.notes.edit_on_disk(task.state, name) == text:
            task.notes.restore(task.state, overwrite=(name,))
    except Refusal as refusal:
        task.warn(refusal.code, f"{refusal} The last good revision stays in force.")
