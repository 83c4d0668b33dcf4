"""One workspace's tasks as a front end sees them: their life cycle, and a read-only view of each."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from flower_ls.domain import entries as e
from flower_ls.domain.state import Editable, TaskState
from flower_ls.runtime.scheduling.queue import INTERRUPTED, Queue
from flower_ls.runtime.scheduling.supervisor import Supervisor
from flower_ls.runtime.task.task import Clock, Task


@dataclass(frozen=True)
class TaskView:
    """A live, read-only view of a task. Two views of the same task are equal."""

    _task: Task

    @property
    def id(self) -> str:
        return self._task.id

    @property
    def state(self) -> TaskState:
        return self._task.state

    @property
    def folder(self) -> Path:
        """The task's working directory: the workspace or its worktree."""
        return self._task.tree.folder

    @property
    def notes_folder(self) -> Path:
        return self._task.notes.folder(self.state)

    def edit_on_disk(self, name: Editable) -> str | None:
        return self._task.notes.edit_on_disk(self.state, name)

    def was_in_force(self, name: Editable, text: str) -> bool:
        return self._task.notes.was_in_force(name, text)

    def judged_at(self) -> datetime:
        verdicts = reversed(self._task.stamped(e.VerdictChanged))
        times = (
            at for _, at, entry in verdicts if isinstance(entry, e.VerdictChanged) and not entry.verdict.stale
        )
        return datetime.fromisoformat(next(times, self.state.since))


class Service:
    """Use it with `async with`. On exit, running tasks stop and can be resumed later."""

    def __init__(
        self, workspace: Path | str, environ: Mapping[str, str], *, clock: Clock | None = None
    ) -> None:
        self.supervisor = supervisor = Supervisor(workspace, environ, clock=clock)
        """Used by the operations, never by a front end."""
        self.workspace, self.secrets, self.buffers = (
            supervisor.workspace,
            supervisor.secrets,
            supervisor.buffers,
        )
        self.notices, self.outlines = supervisor.notices, supervisor.outlines
        self.release = supervisor.release
        self.queue = Queue(supervisor)
        """Used by the operations, never by a front end."""
        self._exit = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self._exit.enter_context(self.supervisor.watching(self.queue.watch))
        await self._exit.enter_async_context(self.supervisor)
        return self

    async def __aexit__(self, *failure: Any) -> bool | None:
        return await self._exit.__aexit__(*failure)

    @property
    def busy(self) -> bool:
        """Whether a task is running or waiting, or the queue is about to start one."""
        return self.supervisor.busy or self.queue.is_running

    async def suspend(self) -> None:
        """Ends every run before the host exits. The tasks and the queue can be resumed."""
        await self.queue.stop(INTERRUPTED)
        await self.supervisor.suspend()

    async def view(self, task_id: str | None = None) -> TaskView:
        return TaskView(await self.supervisor.task(task_id))

    async def check_staleness(self, task: TaskView) -> None:
        """Applies pending edits and, if the task is not running, checks whether its verdict is stale."""
        await self.supervisor.check_staleness(await self.supervisor.task(task.id))

    @contextmanager
    def watching(self, watch: Callable[[TaskView, e.Entry], None]) -> Iterator[None]:
        """Calls `watch`, which must not block, with every new entry of every task."""
        with self.supervisor.watching(
            lambda task, what: watch(TaskView(task), what.entry) if isinstance(what, e.Stamped) else None
        ):
            yield
