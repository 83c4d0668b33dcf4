"""Passes on what the clarifier found out, so that later sessions need not explore the project again."""

from collections.abc import Sequence
from contextlib import suppress

from anyio import to_thread

from flower_ls.config.claude_code import may_deny_reading
from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.prompts import message
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.task.task import Task
from flower_ls.workspace.rules import Rules

MOST_FILES = 30
FILE_BYTES, ALL_BYTES = 24_000, 60_000
"""A larger file is only named, since a session will want just a part of it."""


def relevant_files(task: Task, key: str, named: Sequence[str] | None) -> tuple[str, ...]:
    """The files that session `key` has `named`, or else read.

    Only a file that it could read counts, so that naming one does not get round a deny rule.
    """
    worked = _successful_calls(task, key)
    calls = (each for each in task.entries(e.ToolCalled) if each.key == key and each.call_id in worked)
    read = _in_tree(task, [call.path for call in calls if call.tool == "Read" and call.path])
    return tuple(path for path in (read if named is None else _in_tree(task, named)) if path in read)[
        :MOST_FILES
    ]


def _successful_calls(task: Task, key: str) -> set[str]:
    return {each.call_id for each in task.entries(e.ToolReturned) if each.key == key and not each.is_error}


def _in_tree(task: Task, paths: Sequence[str]) -> list[str]:
    inside = []
    for path in paths:
        with suppress(InvalidInput):
            inside.append(task.tree.relative(path))
    return list(dict.fromkeys(inside))


async def notes_for(lineage: Lineage) -> str:
    """The notes and the files' names. A session that starts from the whole task also gets their text."""
    state, texts = lineage.task.state, {}
    job = state.jobs.get(lineage.job_id or "")
    wants_text = job.started.in_place_of if job else lineage.spec.gets_files
    if wants_text and state.relevant_files and not lineage.state.predecessor:
        with suppress(Refusal):  # the snapshot that the task needs reports it
            listed = await lineage.tree.snapshots.listed(state.relevant_files)  # ignored files hold secrets
            texts = await to_thread.run_sync(_elements, lineage, listed)
    others = [name for name in state.relevant_files if name not in texts]
    return message("project_notes", notes=state.project_notes, files=list(texts.values()), others=others)


def _elements(lineage: Lineage, names: Sequence[str]) -> dict[str, str]:
    """The files that fit. The user may have added a deny rule since the clarifier read them."""
    texts, room = {}, min(ALL_BYTES, lineage.window.headroom)
    for name in names:
        is_denied = may_deny_reading(lineage.run.settings.deny_rules, lineage.task.workspace / name)
        if not is_denied and (text := _text_of(lineage, name, min(room, FILE_BYTES))):
            texts[name], room = _element(name, text), room - len(text.encode())
    return texts


def objection_to_overwrite(lineage: Lineage, name: str | None) -> str | None:
    """The binary refuses a Write over an unseen change, but only after a Read or a Write of that file."""
    task, key = lineage.task, lineage.key
    if name is None or name not in task.state.relevant_files:
        return None
    since, given = 0, ""
    for seq, _, turn in task.stamped(e.TurnStarted):
        if isinstance(turn, e.TurnStarted) and (turn.key, turn.mark) == (key, 0):
            since, given = seq, turn.message
    if _tag(name) not in given or _element(name, _text_of(lineage, name, FILE_BYTES) or "") in given:
        return None
    calls = (each for each in task.entries(e.ToolCalled, since) if (each.key, each.path) == (key, name))
    worked = _successful_calls(task, key)
    if any(each.tool == "Read" or (each.tool == "Write" and each.call_id in worked) for each in calls):
        return None
    return f"{name} has changed since your first message. Read it before you overwrite it."


def _tag(name: str) -> str:
    return f'<file path="{name}">\n'


def _element(name: str, text: str) -> str:
    return _tag(name) + text.removesuffix("\n") + "\n</file>"


def _text_of(lineage: Lineage, name: str, most_bytes: int) -> str | None:
    """None for a file that is better left to Read: it may have become a link, or have rules or secrets."""
    path = lineage.tree.folder.resolve() / name
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= most_bytes and path.resolve() == path:
            text = path.read_text(encoding="utf-8")
            is_secret = path.name.startswith(".env") or lineage.task.secrets.mask(text) != text
            if not (is_secret or "\0" in text or Rules(lineage.tree.folder).specific([name])):
                return text
    return None
