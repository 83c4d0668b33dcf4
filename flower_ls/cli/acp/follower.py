"""Follows one task for one session: shows its progress, asks its questions and reports how it ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import anyio

from flower_ls.cli.acp import dialogs, views
from flower_ls.cli.acp.editor import Editor
from flower_ls.cli.acp.markdown import TEXT, paragraphs
from flower_ls.cli.acp.progress import Progress, ask_oracle
from flower_ls.cli.client import Client, decoded, is_for_oracle, is_live
from flower_ls.cli.connection import Notification, Refused
from flower_ls.cli.dialogue import NewBudget, Unclear
from flower_ls.cli.exits import Failure
from flower_ls.domain.questions import Question
from flower_ls.domain.text import count
from flower_ls.protocol import notifications as n
from flower_ls.protocol.messages import HistoryParams, StateResult
from flower_ls.task_groups import race

_TO_RESUME = {"budget": "/resume --budget DOLLARS", "rounds": "/resume --rounds N"}


class Follower:
    """It also works between turns, since a task can be answered or resumed from another client.

    A task *pauses* when it ends, or when a question has been shown as text. That is where a turn ends.
    """

    def __init__(self, editor: Editor, state: StateResult, after_seq: int) -> None:
        self.task_id, self.workflow = state.task_id, state.options.workflow
        self.edit_of = state.options.edit_of
        self.seq = after_seq
        self.progress = Progress(editor, state)
        self.scope = anyio.CancelScope()
        self._editor = editor
        self._changed = anyio.Event()
        self._news: dict[str | None, int] = {}
        """The last entry about each question, and under None the last about the status."""
        self._ending = 0
        self._shown: Question | int | None = None
        """What the last pause showed: a question, or the ending with that entry."""
        self._waits = self._waits_served = 0
        self._was_live = is_live(state)
        self._failure: Failure | None = None

    async def replay(self, client: Client, state: StateResult, most: int) -> None:
        """Shows the last `most` entries up to `state`, and the question or the report that they lead to."""
        params = HistoryParams(task_id=self.task_id, before_seq=state.seq + 1, limit=most)
        entries = await client.history(params)
        if left_out := state.seq - len(entries):
            self._editor.user_said(await client.prompt(self.task_id) or "")
            whole = f"`flower-ls log --task {self.task_id}` prints the whole history."
            self._editor.say(f"Not shown: {count(left_out, 'earlier event')}. {whole}")
        notices = [decoded(Notification(each.method, each.params)) for each in entries]
        await self.progress.replay(client, state, [each for each in notices if each])
        if not is_live(state):
            await self._report(client, state)
        for question in state.questions[:1] if state.status != "done" else ():
            self.ask_as_text(state, question)
            if is_live(state) and not (
                self._editor.has_forms or question.permission
            ):  # else a dialog follows
                self._shown = question

    async def receive(self, client: Client, notification: Notification) -> None:
        seq = notification.params.get("seq")
        if seq not in (None, self.seq + 1):  # subscriptions overlap, and the later one repeats this entry
            return
        try:
            if notice := decoded(notification):
                await self.progress.show(client, notice)
            if isinstance(notice, n.StatusNotice | n.QuestionNotice):
                self._news[notice.question_id if isinstance(notice, Question) else None] = notice.seq
            if isinstance(notice, n.StatusNotice) and not is_live(notice):
                self._ending = notice.seq
        finally:
            self.seq = seq or self.seq
            self._wake()

    @contextmanager
    def acting(self) -> Iterator[None]:
        """Surrounds a prompt's request. `until_paused` then shows the next pause, even if it repeats."""
        shown, self._shown, self._failure, self.progress.echoes = self._shown, None, None, False
        try:
            yield
        except BaseException:
            self._shown, self.progress.echoes = self._shown or shown, True
            self._wake()
            raise

    async def until_paused(self) -> Question | None:
        """Returns the question that the task has paused for, if any."""
        self._waits = wait = self._waits + 1
        self._wake()
        await self._until(lambda: self._waits_served >= wait or self._failure is not None)
        if self._waits_served < wait and self._failure:
            self._waits_served, self.progress.echoes = wait, True
            raise self._failure
        return self._shown if isinstance(self._shown, Question) else None

    def lose_connection(self, failure: Failure) -> None:
        self.progress.end()
        if self._was_live and self.progress.echoes and self._waits == self._waits_served:  # no turn says so
            self._editor.say(TEXT.line(str(failure)))
        self._was_live = False
        self._fail(failure)

    def _fail(self, failure: Failure) -> None:
        """Ends the turn that waits for this task, if there is one."""
        self._failure = failure
        self._wake()

    async def run(self, client: Client) -> None:
        with anyio.CancelScope() as self.scope:
            while True:
                wait, seq = self._waits, self.seq
                try:
                    state = await client.state(self.task_id)
                    seq = state.seq
                    await self._until(partial(self._has_seen, seq))
                    await self._until(self._is_not_acting)  # a prompt's request would outdate `state`
                    if wait > self._waits_served:
                        self.progress.echoes = True
                    if await self._attend(client, state, wait):
                        self._waits_served = wait
                        self._wake()
                except Refused as refusal:
                    self._fail(refusal)
                await self._until(partial(self._has_news, seq, wait))

    async def _attend(self, client: Client, state: StateResult, wait: int) -> bool:
        """Does what `state` calls for. Returns whether the task has paused."""
        if self._has_news(state.seq, wait):
            return False
        if state.status == "interrupted" and wait == self._waits_served:  # `lose_connection` reports that
            return True
        self._was_live = is_live(state)
        if not is_live(state):
            await self._report(client, state)
            return True
        # A task that has just been resumed may yet withdraw a question that is still open.
        due = (each for each in state.questions if state.status == "waiting" or each.permission)
        if (question := next(due, None)) is None:
            return False
        if question == self._shown:
            return True

        def is_outdated() -> bool:
            return (
                max(self._news.get(question.question_id, 0), self._ending) > state.seq or self._waits > wait
            )

        if await race(partial(self._needs_text, client, state, question), partial(self._until, is_outdated)):
            self.ask_as_text(state, question)
            self._shown = question
            return True
        return False

    async def _needs_text(self, client: Client, state: StateResult, question: Question) -> bool:
        """Asks in a dialog. Returns whether that gave no valid answer."""
        try:
            if (answer := await dialogs.ask(self._editor, state, question)) is None:
                return True
            if isinstance(answer, NewBudget):  # the server sends the approval again if that is a change
                await client.resume(self.task_id, None, {"budgetUsd": answer.usd})
                return answer.usd == state.options.budget_usd
            if answer.text and is_for_oracle(str(answer.text)):
                await ask_oracle(client, self._editor, self.task_id, answer.text)
                return True
            await client.answer(answer)
        except Unclear as unclear:
            self._editor.say(views.invalid(unclear))
            return True
        except Refused as refusal:
            self._editor.say(TEXT.line(str(refusal)))
            return refusal.code != "question_closed"
        return False

    def ask_as_text(self, state: StateResult, question: Question) -> None:
        self.progress.asked = question.question_id
        self._editor.say(paragraphs(views.question(question, state.paths.goal), views.choices(question)))

    async def _report(self, client: Client, state: StateResult) -> None:
        if self._shown == self._ending:
            return
        self._shown = self._ending
        if state.status != "done":
            command = _TO_RESUME.get(state.reason or "", "/resume")
            self._editor.say(f"The task is saved. `{command}` continues it.")
        if state.status != "done" or self.workflow != "once":  # a question's answer is all there is to say
            self._editor.say((await client.top_of_report(self.task_id)).strip())

    def _is_not_acting(self) -> bool:
        return self.progress.echoes or self._waits > self._waits_served

    def _has_seen(self, seq: int) -> bool:
        return self.seq >= seq

    def _has_news(self, seq: int, wait: int) -> bool:
        return self._waits > wait or max(self._news.values(), default=0) > seq

    def _wake(self) -> None:
        self._changed.set()
        self._changed = anyio.Event()

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            await self._changed.wait()
