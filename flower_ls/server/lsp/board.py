"""Keeps one client's view of the tasks current: publishes diagnostics, and has hints asked for again."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from flower_ls.domain import entries as e
from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.text import lines_of
from flower_ls.domain.verdict import CheckResult
from flower_ls.runtime.task import Task
from flower_ls.server.lsp.marks import Mark, Place, marks
from flower_ls.server.lsp.offers import Offer, offers
from flower_ls.server.lsp.peer import Peer
from flower_ls.server.lsp.sheet import Sheet, Trial
from flower_ls.server.lsp.texts import Texts, real

if TYPE_CHECKING:
    from flower_ls.server.lsp.shapes import Shapes

_AT_ONCE = (
    e.GoalRevised, e.GoalApproved, e.VerdictChanged, e.StatusChanged, e.QuestionChanged, e.ArchiveChanged,
)  # fmt: skip
_TICK_S = 1
"""How soon a new cost shows, and an edit on disk."""
_MAX_SOURCE = 4 << 20


@dataclass
class _Shown:
    drawn_from: object = None
    marks: list[Mark] = field(default_factory=list)
    inline: object = None
    """The hints and lenses."""
    trials: dict[str, Trial] = field(default_factory=dict)
    running: list[str] = field(default_factory=list)


def goal_path(task: Task) -> Path:
    return real(task.notes.folder(task.state) / "goal.md")


class Board:
    def __init__(self, peer: Peer, texts: Texts) -> None:
        self._peer, self._texts = peer, texts
        self.tasks: dict[Task, _Shown] = {}
        """Those that have a goal, and that this client has met."""
        self._published: dict[str, list[Mark] | None] = {}
        """By URI. None where the client may or may not still have them."""

    @cached_property
    def shapes(self) -> "Shapes":
        from flower_ls.server.lsp.shapes import Shapes

        return Shapes(self._peer.abilities)

    def task_at(self, path: Path | None) -> Task | None:
        """The task whose goal `path` is."""
        candidates = self.tasks if path and path.name == "goal.md" else ()
        return next((task for task in candidates if goal_path(task) == path), None)

    def sheet(self, task: Task) -> Sheet:
        assert task.state.goal is not None
        if (text := self._texts.get(goal_path(task))) is None:
            with suppress(OSError):  # some editors remove a file to save it
                text = task.notes.edit_on_disk(task.state, "goal.md")
        shown = self.tasks[task]
        return Sheet(
            task.state, task.state.goal.markdown if text is None else text, shown.trials, shown.running
        )

    def offers(self, task: Task, sheet: Sheet) -> list[Offer]:
        return list(offers(sheet, task.id, own_ui=self._peer.abilities.own_ui))

    def watch(self, task: Task, entry: e.Entry) -> None:
        if isinstance(entry, e.VerdictChanged) and not entry.verdict.stale and task in self.tasks:
            self.tasks[task].trials.clear()
        if isinstance(entry, e.JobStarted | e.JobEnded | e.VerdictChanged):
            self.outdate_trials(task)
        if isinstance(entry, _AT_ONCE):
            self.show(task)

    async def keep_current(self) -> None:
        while True:
            await anyio.sleep(_TICK_S)
            for task in tuple(self.tasks) if self._peer.outbox.has_room else ():
                self.show(task)

    def show(self, task: Task) -> None:
        """Cheap, unless the task or its goal.md has changed."""
        if task.state.goal is not None:
            shown = self.tasks.setdefault(task, _Shown())
            if shown.drawn_from != _sources(task):
                self.draw(task)

    def draw(self, task: Task, *, refresh: bool = True) -> None:
        """`refresh` is false where the client asks for hints and lenses by itself, as after typing."""
        shown, sheet, path = self.tasks[task], self.sheet(task), goal_path(task)
        is_open = self._texts.get(path) is not None
        shown.drawn_from = _sources(task)
        found = marks(sheet, self._texts.uri(path), partial(self._locate, task), with_lints=is_open)
        shown.marks = [] if task.state.archived and not task.state.active else list(found)
        self._publish()
        before, shown.inline = shown.inline, (sheet.hints(), self.offers(task, sheet)) if is_open else None
        if refresh and is_open and shown.inline != before:
            for method in self._peer.abilities.refreshes:
                self._peer.request(method)

    def redraw(self, path: Path) -> None:
        """For a file that was opened or closed. Some clients drop the diagnostics of a closed one."""
        if (uri := self._texts.uri(path)) in self._published:
            self._published[uri] = None
        for task in tuple(self.tasks):
            self.draw(task)

    @contextmanager
    def running(self, task: Task, check_ids: Collection[str]) -> Iterator[None]:
        shown = self.tasks[task]
        shown.running += check_ids
        self.draw(task)
        try:
            yield
        finally:
            for check_id in check_ids:
                shown.running.remove(check_id)
            self.draw(task)

    def take_trials(self, task: Task, results: Iterable[CheckResult]) -> None:
        ran = {each.id: Trial(each, task.clock.now()) for each in results if each.state != "not_run"}
        self.tasks[task].trials.update(ran)

    def outdate_trials(self, task: Task) -> None:
        if (shown := self.tasks.get(task)) and shown.trials:
            shown.trials = {id_: trial._replace(stale=True) for id_, trial in shown.trials.items()}
            self.draw(task)

    def _publish(self) -> None:
        wanted: dict[str, list[Mark]] = {uri: [] for uri in self._published}
        for shown in self.tasks.values():
            for mark in shown.marks:
                wanted.setdefault(mark.place.uri, []).append(mark)
        for uri, found in wanted.items():
            if found != self._published.get(uri):
                diagnostics = self.shapes.diagnostics(found)
                self._peer.notify("textDocument/publishDiagnostics", {"uri": uri, "diagnostics": diagnostics})
        self._published = {uri: found for uri, found in wanted.items() if found}

    def _locate(self, task: Task, result: CheckResult) -> Place | None:
        """The line that the judge names, if it is in a text file of the task's."""
        folder = task.tree.folder
        with suppress(OSError, ValueError, InvalidInput, RuntimeError):  # a model can name anything
            path = (folder / (result.path or "")).resolve()
            if path.is_relative_to(folder.resolve()) and path.is_file() and path.stat().st_size < _MAX_SOURCE:
                text = self._texts.get(path)
                lines = lines_of(decode(path.read_bytes()) if text is None else text)
                return Place.on(self._texts.uri(path), lines, result.line or 1)
        return None


def _sources(task: Task) -> object:
    try:
        on_disk = (task.notes.folder(task.state) / "goal.md").stat()
    except OSError:
        return task.state, None
    return task.state, on_disk.st_mtime_ns, on_disk.st_size
