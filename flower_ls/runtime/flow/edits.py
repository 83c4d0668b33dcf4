"""Makes sure that the brief and the goal are still the user's, before anything is judged by them."""

import difflib
import hashlib

from flower_ls.domain.errors import Refusal
from flower_ls.domain.questions import options
from flower_ls.domain.text import head_and_tail
from flower_ls.runtime.notes import EDITABLE, Editable, in_force
from flower_ls.runtime.questions import ask, draft
from flower_ls.runtime.revisions import adopt_edits, edit, settle_notes
from flower_ls.runtime.run import Run
from flower_ls.runtime.wording import message

_CHOICES = options(keep="Keep the edit: it is mine", discard="Discard it")


async def review_notes(run: Run) -> None:
    """Asks about each edit that an agent or a check could have made."""
    task = run.task
    adopt_edits(task)
    for name in EDITABLE if task.state.notes_exposed else ():
        if (text := task.notes.edit_on_disk(task.state, name)) is not None:
            await _review(run, name, text)
    settle_notes(task)


async def _review(run: Run, name: Editable, text: str) -> None:
    task, official = run.task, in_force(run.state, name) or ""
    lines = difflib.unified_diff(official.splitlines(), text.splitlines(), "in force", "on disk", lineterm="")
    wording = message("edit", name=name, diff=head_and_tail("\n".join(lines), 8000))
    key = f"edit:{hashlib.sha256((official + text).encode()).hexdigest()}"
    question = await ask(run, key, lambda: draft("edit", wording, _CHOICES))
    try:
        if question.option == "keep":
            edit(task, name, text)
        elif task.notes.edit_on_disk(task.state, name) == text:
            task.record(*task.notes.set_aside(task.state, name, text))
    except Refusal as refusal:
        task.warn(refusal.code, f"{refusal} The last good revision stays in force.")
