"""Writes a task's notes into the workbench. They mirror the journal and can be rebuilt from it."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from flower_ls.domain import entries as e
from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.record import Json
from flower_ls.domain.state import EDITABLE, Editable, TaskState
from flower_ls.domain.text import same_text
from flower_ls.runtime.task.store import Store
from flower_ls.workspace.files import write_atomically


class Notes:
    def __init__(self, task_id: str, store: Store) -> None:
        self._task_id, self._store = task_id, store

    def folder(self, state: TaskState) -> Path:
        return self._store.workbench.notes(self._task_id, archived=state.archived)

    def edit_on_disk(
        self, state: TaskState, name: Editable, warn: Callable[[str], None] = lambda _: None
    ) -> str | None:
        """The file's text, if it differs from the current revision. `warn` hears of a guessed encoding."""
        if (official := state.in_force(name)) is None:
            return None
        try:
            data = (self.folder(state) / name).read_bytes()
            text = (
                official
                if data == official.encode()
                else self._store.secrets.with_references(decode(data, lambda doubt: warn(f"{name} {doubt}")))
            )
        except (OSError, InvalidInput):
            return None
        return None if same_text(text, official) or self._is_behind(state, name, text) else text

    def encoding_warnings(self, state: TaskState, name: Editable) -> list[str]:
        doubts: list[str] = []
        self.edit_on_disk(state, name, doubts.append)
        return doubts

    def _is_behind(self, state: TaskState, name: Editable, text: str) -> bool:
        """Whether the file is an old revision that was not replaced because of a crash or a full disk."""
        modified = (self.folder(state) / name).stat().st_mtime
        if modified > datetime.fromisoformat(state.revised_at[name]).timestamp() + 0.001:
            return False
        return self.was_in_force(name, text)

    def was_in_force(self, name: Editable, text: str) -> bool:
        """Whether `text` is any of the file's revisions."""
        journal, task_id = self._store.journal, self._task_id
        if name == "brief.md":
            revisions = [entry.markdown for entry in journal.of_kind(task_id, e.BriefRevised)]
        else:
            revisions = [entry.goal.markdown for entry in journal.of_kind(task_id, e.GoalRevised)]
        return any(same_text(text, revision) for revision in revisions)

    def set_aside(self, state: TaskState, name: Editable, edit: str) -> list[e.Warned]:
        """Writes the current revision over `edit`, which is saved next to it."""
        kept = f"{Path(name).stem}.unused-{self._store.journal.newest(self._task_id)}.md"
        self.write(state, kept, edit)
        self.write(state, name, state.in_force(name) or "")
        return [
            e.Warned(code="edit_kept", text=f"{name} had an edit that was not applied. It is now in {kept}.")
        ]

    def follow(self, before: TaskState, after: TaskState) -> list[e.Warned]:
        """Updates the files after a state change. Returns warnings for the user."""
        warnings = []
        try:
            if before.archived != after.archived and self.folder(before).is_dir():
                _move(self.folder(before), self.folder(after))
            for name in EDITABLE:
                if (text := after.in_force(name)) is not None and text != before.in_force(name):
                    warnings += self._replace(before, after, name, text)
            if before.questions is not after.questions:
                self.write(after, "questions.md", "".join(_question_log(after)))
            if before.status is not after.status or before.steps is not after.steps:
                self.write(
                    after,
                    "manifest.json",
                    json.dumps(self._manifest(after), indent=2, ensure_ascii=False) + "\n",
                )
        except (OSError, Refusal) as error:
            # The journal has everything, so the task continues. An ended task already reported its error.
            if after.active:
                warnings.append(
                    e.Warned(code="notes", text=f"The task's notes could not be written: {error}")
                )
        return warnings

    def restore(self, state: TaskState) -> None:
        """Writes the notes that are missing or out of date."""
        with suppress(OSError, Refusal):  # the next change reports it
            elsewhere = self._store.workbench.notes(self._task_id, archived=not state.archived)
            if not self.folder(state).exists() and elsewhere.is_dir():
                _move(elsewhere, self.folder(state))
            for name in EDITABLE:
                text, path = state.in_force(name), self.folder(state) / name
                if text is not None and (not path.exists() or self._needs_writing(state, name, text)):
                    self.write(state, name, text)
        if not (self.folder(state) / "manifest.json").exists():
            self.follow(msgspec.structs.replace(state, questions={}, steps={}), state)

    def _needs_writing(self, state: TaskState, name: Editable, text: str) -> bool:
        on_disk = (self.folder(state) / name).read_bytes().decode("utf-8", "replace")
        return not same_text(on_disk, text) and self._is_behind(state, name, on_disk)

    def _replace(self, before: TaskState, after: TaskState, name: Editable, text: str) -> list[e.Warned]:
        """Writes a new revision. An edit on disk that was never applied is saved next to it."""
        before = msgspec.structs.replace(before, archived=after.archived)
        warnings: list[e.Warned] = []
        edit = self.edit_on_disk(
            before, name, lambda text: warnings.append(e.Warned(code="encoding", text=text))
        )
        if edit is None:
            self.write(after, name, text)
            return []
        if same_text(edit, text):
            return warnings  # the file is the source of this revision, and may be open in an editor
        return warnings + self.set_aside(after, name, edit)

    def write(self, state: TaskState, name: str, text: str) -> None:
        if not self._store.workspace.is_dir():
            raise FileNotFoundError(f"the workspace {self._store.workspace} has been moved or deleted")
        self._store.repair_workbench()
        write_atomically(self.folder(state) / name, text)

    def _manifest(self, state: TaskState) -> Json:
        faults = self._store.journal.of_kind(self._task_id, e.Faulted)
        costs = state.cost_by("step")

        def step(name: str) -> Json:
            sessions = [session for session in state.sessions.values() if session.started.step == name]
            return {
                "step": name,
                "state": state.steps[name].phase,
                "attempts": state.steps[name].attempt,
                "costUsd": costs.get(name, 0),
                "sessions": [{"role": s.started.role, "sessionId": s.started.session_id} for s in sessions],
                "retired": [session_id for session in sessions for session_id in session.retired],
                "errors": [f"{fault.role}: {fault.text}" for fault in faults if fault.step == name][-50:],
            }

        return {
            "taskId": self._task_id,
            "title": state.title,
            "status": state.status.status,
            "reason": state.status.reason,
            "message": state.status.message,
            "costUsd": state.cost_usd,
            "estimated": state.estimated,
            "steps": [step(name) for name in state.steps],
            "verdict": msgspec.to_builtins(state.verdict),
            "byHand": state.by_hand,
        }


def _move(folder: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(target)


def _question_log(state: TaskState) -> Iterator[str]:
    yield "# Questions\n"
    for question in state.questions.values():
        yield f"\n## {question.question_id} ({question.kind}, from the {question.role or 'runtime'})\n\n"
        yield "Approve the goal?\n\n" if question.proposal else f"{question.text}\n\n"
        if question.options:
            yield "".join(f"- {option.label}\n" for option in question.options) + "\n"
        yield f"**{question.state.capitalize()}**" + (f": {question.reply}\n" if question.reply else "\n")
