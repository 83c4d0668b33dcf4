"""What connected editors tell of their files, so that a save during a job counts as the user's."""

from collections.abc import Callable, Hashable, Iterable
from pathlib import Path

from flower_ls.runtime.files.unsaved import Unsaved
from flower_ls.runtime.task import Task


class Buffers:
    """`editor` stands for a connection, and `path` is real and absolute."""

    def __init__(self, unsaved: Unsaved, tasks: Callable[[], Iterable[Task]]) -> None:
        self._unsaved, self._tasks = unsaved, tasks

    async def typed(self, editor: Hashable, path: Path, text: str) -> None:
        if self._unsaved.typed(editor, path, text) and (task := self._writer_of(path)):
            await task.snapshot()  # what the task has made of the file, which a save would hide

    async def saved(self, editor: Hashable, path: Path) -> None:
        self._unsaved.closed(editor, path)
        if task := self._writer_of(path):
            self._unsaved.note_save(path)
            await task.snapshot()

    def closed(self, editor: Hashable, path: Path) -> None:
        self._unsaved.closed(editor, path)

    def left(self, editor: Hashable) -> None:
        self._unsaved.left(editor)

    def _writer_of(self, path: Path) -> Task | None:
        writing = (task for task in self._tasks() if task.tree.owner == task.id)
        return next((task for task in writing if path.is_relative_to(task.tree.folder)), None)
