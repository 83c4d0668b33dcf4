"""The context passed to an operation, and the registry of operations by protocol method."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import anyio

from flower_ls.config.settings import Settings, resolve
from flower_ls.domain.errors import Refusal
from flower_ls.domain.record import Record
from flower_ls.protocol import messages as m
from flower_ls.runtime.scheduling.supervisor import Started, StartRequest, Supervisor
from flower_ls.runtime.task.task import Task
from flower_ls.runtime.task.user_edits import adopt_edits
from flower_ls.service.subscriptions import Subscriptions
from flower_ls.service.workspace import Service, TaskView
from flower_ls.workspace.processes.keeper import MARKER


class Cancelled(Exception):
    """The caller has cancelled the operation."""


@dataclass
class Call:
    """One request of one client."""

    service: Service
    subscriptions: Subscriptions
    environ: Mapping[str, str]
    editor_settings: Mapping[str, object] = field(default_factory=dict)
    editor_servers: Mapping[str, object] = field(default_factory=dict)
    on_task: Callable[[TaskView], None] = lambda _: None
    """Called with the task that the request refers to."""
    after_reply: Callable[[], None] = lambda: None
    """Set by an operation whose notifications must follow its result. The front end calls it."""
    _scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)

    @property
    def supervisor(self) -> Supervisor:
        return self.service.supervisor

    def cancel(self) -> None:
        """Cancels only `cancellable` blocks, so a start or a stop is never left half done."""
        self._scope.cancel()

    @contextmanager
    def cancellable(self, what: str) -> Iterator[None]:
        with self._scope:
            yield
        if self._scope.cancelled_caught:
            raise Cancelled(f"{what} was cancelled.")

    def settings(self) -> Settings:
        """Reads the settings on every call, so a replaced key takes effect without a restart."""
        settings = self.supervisor.settings(
            lambda: resolve(self.service.workspace, self.environ, self.editor_settings)
        )
        return replace(settings, editor_servers=self.editor_servers)

    def start_request(self, given: Mapping[str, object]) -> StartRequest:
        return StartRequest(dict(given), self.settings)

    def require_user(self) -> None:
        """Agents and checks have this variable. Like the guards, it prevents only accidents."""
        if MARKER in self.environ:
            raise Refusal(
                "not_allowed", "Only the user may run this command, not an agent. Name it in your report."
            )

    def learn_secrets(self) -> None:
        """Call this before storing user text, which may contain this client's key."""
        with suppress(Refusal):  # a start reports a bad setting
            self.settings()

    async def task(self, params: m.TaskParams) -> Task:
        """Returns the task, after applying the user's edits to its brief and goal."""
        task = await self.supervisor.task(params.task_id)
        with suppress(Refusal):  # the user must be able to view the task when the disk is full
            adopt_edits(task)
        self.on_task(TaskView(task))
        return task

    async def view(self, params: m.TaskParams) -> TaskView:
        return TaskView(await self.task(params))

    def follow(self, started: Started) -> m.TaskRef:
        self.after_reply = lambda: self.subscriptions.follow(started.task, started.after_seq)
        return m.TaskRef(task_id=started.task.id)


Operation = TypeVar("Operation", bound=Callable[[Call, Any], Awaitable[Record]])
OPERATIONS: dict[str, Callable[[Call, Any], Awaitable[Record]]] = {}


def operation(method: str) -> Callable[[Operation], Operation]:
    def register(function: Operation) -> Operation:
        OPERATIONS[method] = function
        return function

    return register
