"""One task's notifications: each entry once, and in order."""

from collections.abc import Callable
from typing import get_args

from flower_ls.cli.client import Client, decode, is_live
from flower_ls.cli.connection import Notification
from flower_ls.domain.questions import Question
from flower_ls.domain.record import Record
from flower_ls.protocol.messages import StateResult
from flower_ls.protocol.methods import NOTIFICATIONS
from flower_ls.protocol.notifications import EventKind, StatusNotice


class Feed:
    """Passes every notification to `show`, raw and (where this version knows it) decoded."""

    def __init__(
        self,
        client: Client,
        task_id: str,
        after_seq: int,
        show: Callable[[Notification, Record | None], None],
    ) -> None:
        self.task_id = task_id
        self._client = client
        self._seq = after_seq
        self._show = show

    async def subscribe(self) -> None:
        """Asks for all that has not been shown. Call it after a resume, which subscribes to less."""
        await self._client.subscribe(self.task_id, self._seq)

    async def present(self) -> StateResult:
        """The task as it stands, once all that led there has been shown."""
        state = await self._client.state(self.task_id)
        await self._catch_up(state.seq)
        return state

    async def until_rest(self, note: Callable[[Question], None] = lambda _: None) -> StateResult:
        """Shows all until the task has ended. `note` is told of its questions."""
        while True:
            notice = await self._next()
            if isinstance(notice, Question):
                note(notice)
            elif isinstance(notice, StatusNotice) and not is_live(notice):
                state = await self._client.state(self.task_id)
                if not is_live(state):  # else another client has already resumed it
                    await self._catch_up(state.seq)
                    return state

    async def _next(self) -> Record | None:
        while True:
            notification = await self._client.connection.notification()
            seq = notification.params.get("seq")
            # Two subscriptions overlap for a moment; the later one repeats what is passed over here.
            if notification.params.get("taskId") == self.task_id and seq in (None, self._seq + 1):
                break
        self._seq = seq or self._seq
        notice = _decoded(notification)
        self._show(notification, notice)
        return notice

    async def _catch_up(self, seq: int) -> None:
        while self._seq < seq:
            await self._next()


def _decoded(notification: Notification) -> Record | None:
    method, params = notification
    if method not in NOTIFICATIONS or (
        method == "flower/event" and params["kind"] not in get_args(EventKind)
    ):
        return None
    return decode(params, NOTIFICATIONS[method])
