"""`workspace/executeCommand`: every flower/* request as a command, plus a few editor-only commands."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from lsprotocol import types
from msgspec.structs import replace

from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.questions import ORACLE_MARKS
from flower_ls.domain.record import Json
from flower_ls.domain.text import count
from flower_ls.domain.verdict import CheckResult
from flower_ls.protocol import messages as m
from flower_ls.protocol.methods import REQUESTS
from flower_ls.server.lsp.background import Background
from flower_ls.server.lsp.client import Client
from flower_ls.server.lsp.diagnostics import OpenGoals
from flower_ls.server.lsp.documents import Documents
from flower_ls.server.lsp.progress import Progress, cost_report
from flower_ls.server.lsp.questions import Drafts, Questions, approves
from flower_ls.service import OPERATIONS, Call, TaskView, tasks

_METHODS = {method.replace("/", "."): method for method in REQUESTS}
COMMANDS = (*_METHODS, "flower.ask", "flower.write", "flower.showCost", "flower.writeCommit")
_DRIVING = ("flower.start", "flower.new", "flower.resume", "flower.ask", "flower.write")
_TRUST = "Trust this endpoint"
_SLOW = {
    "flower/verify": "Running checks",
    "flower/doctor": "Checking the installation",
    "flower/commit": "Committing",
    "flower/pullRequest": "Opening a pull request",
}


async def perform(call: Call, goals: OpenGoals, method: str, params: Any) -> Any:
    """Runs an operation for a request or a command. Checks that the user runs are shown in goal.md."""
    is_verify = isinstance(params, m.VerifyParams) and params.markdown is None
    if not is_verify or (goal := (task := await call.view(params)).state.goal) is None:
        return await OPERATIONS[method](call, params)
    with goals.running(
        task, [c.id for c in goal.checks if c.command and c.id in (params.check_ids or [c.id])]
    ):
        result = await OPERATIONS[method](call, params)
        assert isinstance(result, m.VerifyResult)
        goals.add_trials(task, result.checks)
        return result


class Commands:
    def __init__(
        self,
        client: Client,
        background: Background,
        documents: Documents,
        calling: Callable[[], AbstractContextManager[Call]],
        environ: Mapping[str, str],
    ) -> None:
        self._client, self._background, self._documents, self._calling = (
            client,
            background,
            documents,
            calling,
        )
        self.drafts = Drafts(client, background, environ.get("TMPDIR") or None)
        self.questions = Questions(client, background, documents, self.drafts, self._on_users_behalf)
        self.shows_questions = client.can("window.show_message") and not client.own_ui
        """Whether to show questions and outcomes. A plain flower/* client would not answer the prompts."""

    async def execute(self, call: Call, params: types.ExecuteCommandParams) -> Any:
        command, argument = params.command, _argument_of(params)
        self.shows_questions |= command in _DRIVING and not self._client.own_ui
        if command not in _METHODS:
            own = {
                "flower.ask": self._ask,
                "flower.write": self._write,
                "flower.showCost": self._show_cost,
                "flower.writeCommit": self._write_commit,
            }
            await own[command](call, m.validated(argument, m.TaskParams))
            return m.Empty()
        await self._require_seen(call, m.validated(argument, REQUESTS[_METHODS[command]].params))
        result = await self._perform(call, _METHODS[command], argument, params.work_done_token)
        if isinstance(result, m.TaskRef) and self.shows_questions:  # a question may already be open
            self.questions.follow(await call.service.view(result.task_id))
        return result

    def stop(self, task: TaskView) -> None:
        self._background.soon(partial(self._on_users_behalf, "flower/stop", {"taskId": task.id}))

    async def _require_seen(self, call: Call, params: object) -> None:
        """A click must approve or run what the user sees in the editor."""
        if isinstance(params, m.VerifyParams) and params.markdown is None:
            self._documents.require_seen_checks(await call.view(params), params.check_ids)
        elif isinstance(params, m.AnswerParams):
            question = (task := await call.view(params)).state.questions.get(params.question_id)
            if question and question.state == "open" and approves(question, params.option, params.text):
                self._documents.require_seen_goal(task, from_prompt=False)

    async def _on_users_behalf(self, method: str, params: Json) -> None:
        with self._calling() as call:
            await self._perform(call, method, params)
            call.after_reply()

    async def _perform(self, call: Call, method: str, params: Json, token: int | str | None = None) -> Any:
        """Also shows the result to the user, because editors discard a command's result."""
        typed = m.validated(params, REQUESTS[method].params)
        if isinstance(typed, m.ReportParams) and not self._client.own_ui:
            typed = replace(typed, save=True)
        title = _progress_title(method, params)
        progress = Progress(self._client, "request", title, call.cancel, token) if title else None
        try:
            with self._offering_consent(method, params):
                result = await perform(call, self._documents.goals, method, typed)
        finally:
            if progress:
                progress.end("")
        match None if self._client.own_ui else result:
            case m.OracleResult(answer=str(text)) | m.TaskRef(answer=str(text)) | m.DoctorResult(report=text):
                self._client.tell(text)
            case m.VerifyResult(checks=checks):
                self._tell_outcome(checks)
            case m.ReportResult(path=str(path)):
                self._client.show_document(Path(path).as_uri(), 1, f"The report is in {path}.")
            case m.CommitResult(commit=str(commit)):
                done = f"Committed {count(len(result.files), 'file')} as {commit[:9]} on {result.branch}."
                (self._client.warn if result.warnings else self._client.tell)(
                    "\n".join([done, *result.warnings])
                )
            case m.PullRequestResult(url=str(url)):
                self._client.tell(f"{result.message} {url}")
            case m.PullRequestResult():
                self._client.tell(f"{result.message}\n\n{result.title}\n\n{result.body}")
            case _:
                pass
        return result

    @contextmanager
    def _offering_consent(self, method: str, params: Json) -> Iterator[None]:
        """Asks for consent. The request still fails, and is repeated if the user agrees."""

        def replied(title: str | None, _succeeded: bool) -> None:
            if title == _TRUST:
                options = {**(params.get("options") or {}), "consent": True}
                self._background.soon(partial(self._on_users_behalf, method, {**params, "options": options}))

        try:
            yield
        except Refusal as refusal:
            if refusal.code == "needs_consent" and self.shows_questions and method != "flower/oracle":
                self._client.ask(str(refusal), ["Cancel", _TRUST], replied, types.MessageType.Warning)
            raise

    async def _ask(self, call: Call, params: m.TaskParams) -> None:
        if not (task := await call.view(params)).state.open_questions:
            raise Refusal("question_closed", "No question is open.")
        if self.shows_questions:
            self.questions.ask(task)

    async def _write(self, call: Call, params: m.TaskParams) -> None:
        """Opens a draft file for the next input: a task, an answer, or a message."""
        if not (params.task_id or (await tasks.tasks(call, m.Empty())).current_task_id):
            start = partial(self._on_users_behalf, "flower/start")
            self.drafts.open(
                "task.md", "What should be done? This starts a task.", lambda text: start({"prompt": text})
            )
            return
        task = await call.view(params)
        if question := next((each for each in task.state.open_questions if each.free_text), None):
            self.questions.write(task, question)
        else:
            purpose = f"A message for the task “{task.state.title}”. If it is not running, it resumes."
            resume = partial(self._on_users_behalf, "flower/resume")
            self.drafts.open("message.md", purpose, lambda text: resume({"taskId": task.id, "message": text}))

    async def _write_commit(self, call: Call, params: m.TaskParams) -> None:
        """Opens the prepared commit message as a draft. Saving it commits."""
        task = {"taskId": (await call.view(params)).id}
        plan = await self._perform(call, "flower/commit", {**task, "dryRun": True})
        files = [f"{each.change} {each.path}" for each in plan.files[:50]]
        commit = partial(self._on_users_behalf, "flower/commit")
        self.drafts.open(
            "commit.md",
            "\n".join([f"Saving this file commits on {plan.branch}:", *files, *plan.warnings]),
            lambda text: commit({**task, "message": text, "check": False}),
            plan.message,
        )

    async def _show_cost(self, call: Call, params: m.TaskParams) -> None:
        self._client.tell(cost_report((await call.view(params)).state))

    def _tell_outcome(self, checks: Sequence[CheckResult]) -> None:
        ran = [check for check in checks if check.state != "not_run"]
        tests = "".join(f" {check.id}: {check.tests.summary}." for check in ran if check.tests)
        if failed := [check.id for check in ran if check.state != "achieved"]:
            self._client.warn(
                f"{len(failed)} of {count(len(ran), 'command')} failed: {', '.join(failed)}.{tests}"
            )
        else:
            self._client.tell(
                f"{count(len(ran), 'command')} passed.{tests}" if ran else "There is no command to run."
            )


def _argument_of(params: types.ExecuteCommandParams) -> Any:
    match params.arguments:
        case None | () | (None,) | ([],):  # [] is Lua's empty table
            return {}
        case (argument,):
            return argument
        case _:
            raise InvalidInput(f"`arguments` of {params.command} must be one object, with its params.")


def _progress_title(method: str, params: Json) -> str | None:
    """Returns a title for a slow, cancellable request, and None for any other."""
    words = params.get("text") or params.get("prompt") or params.get("message")
    if method == "flower/oracle" or str(words).lstrip().startswith(ORACLE_MARKS):
        return "Asking the oracle"
    return _SLOW.get(method)
