"""`workspace/executeCommand`: every flower/* request as a command, and the few that only an editor needs."""

from collections.abc import Sequence
from typing import Any

from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.questions import ORACLE_MARKS
from flower_ls.domain.text import count
from flower_ls.domain.verdict import CheckResult
from flower_ls.protocol import messages as m
from flower_ls.protocol.methods import REQUESTS
from flower_ls.server.handlers import HANDLERS, Call
from flower_ls.server.lsp import params as p
from flower_ls.server.lsp.peer import Level, Peer
from flower_ls.server.lsp.progress import Progresses
from flower_ls.server.lsp.prompts import approves
from flower_ls.server.lsp.seen import require_seen_checks, require_seen_goal

METHODS = {method.replace("/", "."): method for method in REQUESTS}
"""By command."""


def argument_of(params: p.Execute) -> Any:
    match params.arguments:
        case None | () | (None,) | ([],):  # [] is Lua's empty table
            return {}
        case (argument,):
            return argument
        case _:
            raise InvalidInput(f"`arguments` of {params.command} must be one object, with its params.")


async def perform(call: Call, method: str, params: Any) -> Any:
    """A flower/* request, by whichever way it came. What a user runs of the goal shows on its lines."""
    typed = p.typed(params, REQUESTS[method].params)
    if not isinstance(typed, m.VerifyParams) or typed.markdown is not None:
        return await HANDLERS[method](call, typed)
    task, board = await call.task(typed), call.documents.board
    if task.state.goal is None:
        return await HANDLERS[method](call, typed)
    asked = [c.id for c in task.state.goal.checks if c.command and c.id in (typed.check_ids or [c.id])]
    with board.running(task, asked):
        result = await HANDLERS[method](call, typed)
        assert isinstance(result, m.VerifyResult)
        board.take_trials(task, result.checks)
        return result


class Commands:
    def __init__(self, peer: Peer, progresses: Progresses) -> None:
        self._peer, self._progresses = peer, progresses

    async def execute(self, call: Call, method: str, params: Any, token: int | str | None) -> Any:
        """A request that a click has made."""
        match p.typed(params, REQUESTS[method].params):
            case m.VerifyParams(markdown=None) as verify:
                require_seen_checks(call.documents, await call.task(verify), verify.check_ids)
            case m.AnswerParams() as answer:
                task = await call.task(answer)
                question = task.state.questions.get(answer.question_id)
                if question and question.state == "open" and approves(question, answer.option, answer.text):
                    require_seen_goal(call.documents, task, from_prompt=False)
            case _:
                pass
        return await self.perform(call, method, params, token)

    async def perform(self, call: Call, method: str, params: Any, token: int | str | None = None) -> Any:
        """An editor drops a command's result, so what the user waits for is shown."""
        title = _slow(method, params)
        progress = title and self._progresses.begin("request", title, call.cancellable.cancel, token)
        try:
            result = await perform(call, method, params)
        finally:
            if progress:
                progress.end("")
        match None if self._peer.abilities.own_ui else result:
            case m.OracleResult(answer=str(answer)) | m.TaskRef(answer=str(answer)):
                self._peer.tell(answer)
            case m.VerifyResult(checks=checks):
                self._peer.tell(*_outcome(checks))
            case m.DoctorResult(report=report):
                self._peer.tell(report)
            case _:
                pass
        return result


def _slow(method: str, params: Any) -> str | None:
    """The title of a request that takes a while and can be cancelled."""
    given = params if isinstance(params, dict) else {}
    words = given.get("text") or given.get("prompt") or given.get("message")
    if method == "flower/oracle" or str(words).lstrip().startswith(ORACLE_MARKS):
        return "Asking the oracle"
    return {"flower/verify": "Running checks", "flower/doctor": "Examining the installation"}.get(method)


def _outcome(checks: Sequence[CheckResult]) -> tuple[str, Level]:
    ran = [check for check in checks if check.state != "not_run"]
    if failed := [check.id for check in ran if check.state != "achieved"]:
        return f"{len(failed)} of {count(len(ran), 'command')} failed: {', '.join(failed)}.", Level.WARNING
    return f"{count(len(ran), 'command')} passed." if ran else "There is no command to run.", Level.INFO
