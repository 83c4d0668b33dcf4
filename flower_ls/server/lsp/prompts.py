"""Puts a task's questions to the user through `window/showMessageRequest`."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from flower_ls.domain.questions import Question
from flower_ls.domain.record import Json
from flower_ls.runtime.task import Task
from flower_ls.server.documents import Documents
from flower_ls.server.lsp.board import goal_path
from flower_ls.server.lsp.chores import Chores
from flower_ls.server.lsp.drafts import Drafts
from flower_ls.server.lsp.peer import Level, Peer
from flower_ls.server.lsp.plain import printable
from flower_ls.server.lsp.seen import require_seen_goal

Perform = Callable[[str, Json], Awaitable[object]]
"""Makes a flower/* request on the user's behalf."""

_AGAIN = "The command flower.ask shows it again."


class _Prompt(NamedTuple):
    question: Question
    request_id: str | None
    """None once the user has replied. A dismissed question does not come back by itself."""


class Prompts:
    def __init__(
        self, peer: Peer, chores: Chores, documents: Documents, drafts: Drafts, perform: Perform
    ) -> None:
        self._peer, self._chores, self._documents = peer, chores, documents
        self._drafts, self._perform = drafts, perform
        self._prompts: dict[tuple[Task, str], _Prompt] = {}

    def follow(self, task: Task) -> None:
        """Shows what has opened, and withdraws what has closed or changed."""
        wanted = {each.question_id: each for each in task.state.open_questions if task.state.active}
        for (owner, id_), prompt in tuple(self._prompts.items()):
            if owner is task and (
                id_ not in wanted or (prompt.request_id and wanted[id_] != prompt.question)
            ):
                self._withdraw(task, id_)
        for question in wanted.values():
            if (task, question.question_id) not in self._prompts:
                self._put(task, question)

    def ask(self, task: Task) -> None:
        """Shows every open question, also one that was dismissed or whose task is at rest."""
        for question in task.state.open_questions:
            self._withdraw(task, question.question_id)
            self._put(task, question)

    def write(self, task: Task, question: Question) -> None:
        async def send(text: str) -> None:
            await self._answer(task, question, {"text": text})

        self._drafts.open("answer.md", question.text, send)

    def _withdraw(self, task: Task, question_id: str) -> None:
        if (prompt := self._prompts.pop((task, question_id), None)) and prompt.request_id:
            self._peer.notify("$/cancelRequest", {"id": prompt.request_id})

    def _put(self, task: Task, question: Question) -> None:
        key, choices = (task, question.question_id), self._choices(task, question)

        async def take(choice: Callable[[], Awaitable[None]]) -> None:
            if not await self._chores.attempt(choice):
                self._withdraw(task, question.question_id)  # so that it is put again once it changes

        def replied(result: Any, succeeded: bool) -> None:
            choice = choices.get(str(result.get("title"))) if isinstance(result, dict) else None
            if self._prompts.get(key) == prompt:
                self._prompts[key] = _Prompt(question, None)
                if succeeded and not choice:
                    self._peer.tell(f"The question stays open. {_AGAIN}")
            if choice and task.state.questions[question.question_id] == question:
                self._chores.soon(partial(take, choice))
            elif choice:  # not every editor takes a withdrawn prompt off the screen
                self._peer.tell(
                    "That question has closed or changed. Your choice was not taken.", Level.WARNING
                )

        actions = [{"title": title} for title in choices]
        params = {"type": int(Level.INFO), "message": printable(question.text), "actions": actions}
        prompt = _Prompt(question, self._peer.request("window/showMessageRequest", params, replied))
        self._prompts[key] = prompt

    def _choices(self, task: Task, question: Question) -> dict[str, Callable[[], Awaitable[None]]]:
        """By title, which is all that some clients send back."""

        async def write() -> None:
            self.write(task, question)

        async def open_goal() -> None:
            path = goal_path(task)
            self._peer.show_document(self._documents.texts.uri(path), 1, f"The goal is in {path}.")

        answer = partial(self._answer, task, question)
        listed: list[tuple[str, Callable[[], Awaitable[None]]]] = [
            (" ".join(printable(option.label).split()), partial(answer, {"option": option.id}))
            for option in question.options
        ]
        if question.free_text:
            listed.append(("Write an answer…", write))
        if question.kind == "clarify":
            listed.append(("Skip", partial(answer, {"skip": True})))
        if question.kind == "approval":
            listed.append(("Open goal.md", open_goal))
        choices: dict[str, Callable[[], Awaitable[None]]] = {}
        for number, (title, choice) in enumerate(listed, start=1):
            while title in choices:
                title += f" ({number})"
            choices[title] = choice
        return choices

    async def _answer(self, task: Task, question: Question, answer: Json) -> None:
        await self._chores.caught_up()
        if approves(question, answer.get("option"), answer.get("text")):
            require_seen_goal(self._documents, task, from_prompt=True)
        await self._perform(
            "flower/answer", {"taskId": task.id, "questionId": question.question_id, **answer}
        )
        if not task.state.active and task.state.questions[question.question_id].state != "open":
            self._peer.tell("The answer is stored. It takes effect when you resume the task.")


def approves(question: Question, option: str | None, text: str | None) -> bool:
    """An option's id may be typed as text."""
    chosen = option or (text or "").strip().lower()
    return question.kind == "approval" and any(each.id == chosen for each in question.options)
