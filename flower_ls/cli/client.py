"""The flower/* requests that the command line makes, with their types."""

from typing import TypeVar

import msgspec

from flower_ls.cli.connection import Connection, Refused
from flower_ls.cli.exits import Failure
from flower_ls.domain.record import Json, Record
from flower_ls.protocol import messages as m

R = TypeVar("R", bound=Record)


def decode(value: object, kind: type[R]) -> R:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise Failure(
            f"The server sent a {kind.__name__} that this flower-ls cannot read ({error}). "
            "Use the same version for the editor and the command line."
        ) from None


def is_for_oracle(text: str | None) -> bool:
    return (text or "").startswith(("?", "？"))


def is_live(task: m.TaskSummary | m.StatusNotice) -> bool:
    return task.status in ("running", "waiting")


class Client:
    """One method for each request."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    async def describe(self) -> m.DescribeResult:
        return await self._call("flower/describe", m.Empty(), m.DescribeResult)

    async def current(self) -> m.StateResult | None:
        """The workspace's current task, if it has one."""
        try:
            return await self._call("flower/state", m.TaskParams(), m.StateResult)
        except Refused as refusal:
            if refusal.code == "no_task":
                return None
            raise

    async def tasks(self) -> tuple[m.TaskSummary, ...]:
        return (await self._call("flower/tasks", m.Empty(), m.TasksResult)).tasks

    async def state(self, task_id: str) -> m.StateResult:
        return await self._call("flower/state", m.TaskParams(task_id=task_id), m.StateResult)

    async def cost(self, task_id: str) -> m.CostResult:
        return await self._call("flower/getCost", m.TaskParams(task_id=task_id), m.CostResult)

    async def changes(self, task_id: str, *, patch: bool = False) -> m.ChangesResult:
        return await self._call(
            "flower/changes", m.ChangesParams(task_id=task_id, patch=patch), m.ChangesResult
        )

    async def verify(self, params: m.VerifyParams) -> m.VerifyResult:
        return decode(await self.connection.request("flower/verify", params, slow=True), m.VerifyResult)

    async def start(self, prompt: str, options: Json, *, new: bool) -> str:
        params = m.StartParams(prompt=prompt, options=options)
        return (await self._call("flower/new" if new else "flower/start", params, m.TaskRef)).task_id

    async def resume(self, task_id: str, message: str | None, options: Json) -> str:
        params = m.ResumeParams(task_id=task_id, message=message, options=options)
        return (await self._call("flower/resume", params, m.TaskRef)).task_id

    async def subscribe(self, task_id: str, after_seq: int) -> None:
        await self._call(
            "flower/subscribe", m.SubscribeParams(task_id=task_id, after_seq=after_seq), m.Newest
        )

    async def stop(self, task_id: str) -> None:
        await self._call("flower/stop", m.TaskParams(task_id=task_id), m.Empty)

    async def answer(self, params: m.AnswerParams) -> None:
        await self._call("flower/answer", params, m.Empty)

    async def interrupt(self, task_id: str, text: str) -> None:
        await self._call(
            "flower/send", m.SendParams(task_id=task_id, text=text, interrupt=True), m.MessageRef
        )

    async def oracle(self, task_id: str, question: str) -> m.OracleResult:
        params = m.OracleParams(task_id=task_id, question=question)
        return decode(await self.connection.request("flower/oracle", params, slow=True), m.OracleResult)

    async def _call(self, method: str, params: Record, result: type[R]) -> R:
        return decode(await self.connection.request(method, params), result)
