"""Imports the brief and the goal left by flower, the terminal program. Its files are not changed."""

import re
from pathlib import Path
from typing import NamedTuple

from flower_ls.domain import entries as e
from flower_ls.domain import goal_text
from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.runtime.flow.approval import have_approved
from flower_ls.runtime.task.user_edits import MAX_TEXT, parse_goal
from flower_ls.runtime.workflow.steps import Context

BRIEF, GOAL = ".flower/notes/需求.md", ".flower/notes/目标.md"
_NOT_FILLED_IN = "(未填)"


class LegacyNotes(NamedTuple):
    title: str
    entries: list[e.Entry]


def legacy_notes(workspace: Path) -> LegacyNotes | None:
    """The goal is imported unapproved, because it could come from a cloned repository."""
    try:
        brief = _read(workspace, BRIEF)
    except (OSError, InvalidInput) as error:
        raise Refusal("storage", f"flower's {BRIEF} cannot be read: {error} Or start a new task.") from error
    if brief is None:
        return None
    if _NOT_FILLED_IN in brief:  # flower would clarify it again, too
        return LegacyNotes(brief, [])
    entries: list[e.Entry] = [e.BriefRevised(markdown=brief, author="runtime")]
    try:
        if markdown := _read(workspace, GOAL):
            found = parse_goal(markdown, None)
            goal = parse_goal(goal_text.render(found.statement, found.checks), None)
            entries.append(e.GoalRevised(goal=goal, author="user"))
    except (OSError, InvalidInput, Refusal) as error:
        entries.append(
            e.Warned(code="invalid_goal", text=f"{GOAL} is not used, so a new goal is set: {error}")
        )
    files = (BRIEF, GOAL) if isinstance(entries[-1], e.GoalRevised) else (BRIEF,)
    prose = re.search(r"^[^#<>\s].*", brief, re.MULTILINE)
    return LegacyNotes(prose[0] if prose else brief, [e.Inherited(files=files), *entries])


def applies(ctx: Context) -> bool:
    """Whether the goal was imported from flower and no user input requires a new one."""
    state = ctx.run.state
    return state.inherited and state.goal is not None and state.goal_call_id is None and not any(state.said)


async def approve_inherited(ctx: Context) -> None:
    if ctx.options.goal and applies(ctx):
        await have_approved(ctx.run, "approval:inherited")


def _read(workspace: Path, name: str) -> str | None:
    path = workspace / name
    if not path.is_file():
        return None
    if path.resolve() != path or path.stat().st_size > MAX_TEXT:
        raise InvalidInput("It is a link, or too large.")
    return text if (text := decode(path.read_bytes())).strip() else None
