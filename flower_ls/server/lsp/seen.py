"""Makes sure that what a click approves or runs is what the user sees in the editor."""

from collections.abc import Collection

from msgspec.structs import replace

from flower_ls.domain.errors import Refusal
from flower_ls.domain.goal import Check
from flower_ls.domain.text import same_text
from flower_ls.runtime import revisions
from flower_ls.runtime.notes import EDITABLE, Editable, in_force
from flower_ls.runtime.task import Task
from flower_ls.server.documents import Documents
from flower_ls.server.lsp.board import goal_path


def require_seen_goal(documents: Documents, task: Task, *, from_prompt: bool) -> None:
    """A prompt shows the goal itself, so there an open file may be behind, though not ahead."""
    revisions.adopt_edits(task)
    for name in EDITABLE:
        text, official = documents.texts.get(goal_path(task).with_name(name)), in_force(task.state, name)
        if text is None or official is None or same_text(text, official):
            continue
        may_be_behind = from_prompt or name == "brief.md"
        if not (may_be_behind and task.notes.was_in_force(name, text)):
            raise _unseen(name, "approved")


def require_seen_checks(documents: Documents, task: Task, check_ids: Collection[str] | None) -> None:
    revisions.adopt_edits(task)
    if task.state.goal is None or documents.texts.get(goal_path(task)) is None:
        return

    def asked(checks: Collection[Check]) -> list[Check]:
        return [replace(check, line=0) for check in checks if check_ids is None or check.id in check_ids]

    if asked([row.check for row in documents.board.sheet(task).rows]) != asked(task.state.goal.checks):
        raise _unseen("goal.md", "run")


def _unseen(name: Editable, verb: str) -> Refusal:
    problem = f"Nothing was {verb}: the {name} in your editor is not the one in force."
    return Refusal("stale_revision", f"{problem} Save it to put it in force, or reload it, and try again.")
