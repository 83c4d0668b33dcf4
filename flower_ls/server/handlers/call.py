"""What a handler is given, and how it is found by its method."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import anyio

from flower_ls.config.settings import Settings, resolve
from flower_ls.domain.errors import Refusal
from flower_ls.domain.record import Record
from flower_ls.protocol import messages as m
from flower_ls.runtime.supervisor import Order, Started, Supervisor
from flower_ls.runtime.task import Task
from flower_ls.server.documents import Documents
from flower_ls.server.subscriptions import Subscriptions


@dataclass
class Call:
    """One request of one client."""

    supervisor: Supervisor
    subscriptions: Subscriptions
    documents: Documents
    environ: Mapping[str, str]
    editor_settings: Mapping[str, object]
    cancellable: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    after_reply: Callable[[], None] = lambda: None

    def settings(self) -> Settings:
        """Read anew each time, so that a replaced key counts without a restart."""
        return self.supervisor.settings(
            lambda: resolve(self.supervisor.workspace, self.environ, self.editor_settings)
        )

    def order(self, given: Mapping[str, object]) -> Order:
        return Order(dict(given), self.settings)

    def learn_secrets(self) -> None:
        """Before a text of the user's is stored, which may hold this client's key."""
        with suppress(Refusal):  # a start reports a bad setting
            self.settings()

    async def task(self, params: m.TaskParams) -> Task:
        task = await self.supervisor.task(params.task_id)
        self.documents.show(task)
        return task

    def follow(self, started: Started) -> m.TaskRef:
        self.after_reply = lambda: self.subscriptions.follow(started.task, started.after_seq)
        return m.TaskRef(task_id=started.task.id)


Handler = TypeVar("Handler", bound=Callable[[Call, Any], Awaitable[Record]])
HANDLERS: dict[str, Callable[[Call, Any], Awaitable[Record]]] = {}


def handles(method: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS[method] = handler
        return handler

    return register
