"""One conversation in the editor. Sends each prompt to the task that it is for, and waits for a pause."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from functools import partial

import anyio
from acp import schema as s
from msgspec.structs import replace

from flower_ls.cli.acp import identity, views
from flower_ls.cli.acp.editor import Editor
from flower_ls.cli.acp.follower import Follower
from flower_ls.cli.acp.inputs import Prompt
from flower_ls.cli.acp.link import Link
from flower_ls.cli.acp.markdown import TEXT
from flower_ls.cli.acp.progress import ask_oracle
from flower_ls.cli.acp.tool_calls import title
from flower_ls.cli.client import is_for_oracle, is_live, without_mark
from flower_ls.cli.connection import Refused
from flower_ls.cli.dialogue import NewBudget, Unclear, is_bare_answer, read_reply
from flower_ls.cli.exits import Failure
from flower_ls.domain.questions import Question
from flower_ls.domain.record import Json
from flower_ls.protocol.messages import AnswerParams, StateResult, TaskSummary

_REPLAYED_ENTRIES = 1000
_REPLAYED_SIDE_TASKS = 10
_REPLAYED_SIDE_ENTRIES = 100

Launch = Callable[[Json], Awaitable[str]]
"""Starts or resumes a task with these further options, and returns its id."""


class Session:
    """A session has one full task at a time, and any number of quick edits and questions beside it."""

    def __init__(self, editor: Editor, link: Link, options: Json) -> None:
        self.editor, self.link, self.mode = editor, link, "task"
        self._options = options
        self._followers: list[Follower] = []
        """The one that was started or resumed last is at the end."""
        self._turns = anyio.Lock()
        self._turn: anyio.CancelScope | None = None
        self._driven: Follower | None = None
        self._needs_consent: Callable[[], Awaitable[None]] | None = None

    async def load(self, tasks: Sequence[TaskSummary]) -> None:
        """Replays the last full task, and the last few quick edits and questions."""
        client = await self.link.client()
        main = [task for task in tasks if task.placement != "beside"][-1:]
        shown = main + [task for task in tasks if task.placement == "beside"][-_REPLAYED_SIDE_TASKS:]
        for task in tasks:
            if task not in shown:
                self.editor.usage(task.task_id, task.cost_usd, 0, None)
                continue
            state = await client.state(task.task_id)
            self._followers.append(follower := Follower(self.editor, state, state.seq))
            await follower.replay(
                client, state, _REPLAYED_ENTRIES if task in main else _REPLAYED_SIDE_ENTRIES
            )
        last_used = identity.mode_of(shown[0].workflow) if shown else "task"
        self.mode = identity.saved_mode(self.link.place, self.editor.session_id) or last_used
        for follower in self._followers:
            await self.link.follow(follower)

    def detach(self) -> None:
        """Ends the open turn, and follows nothing more. The tasks go on."""
        self._driven = None
        if self._turn:
            self._turn.cancel()
        for follower in self._followers:
            self.link.forget(follower)

    async def turn(self, action: Callable[[], Awaitable[None]]) -> s.StopReason:
        if self._turn and not self._turn.cancel_called:
            raise Failure("This session is still working on a prompt. Cancel that, or wait until it ends.")
        self._turn = scope = anyio.CancelScope()
        try:
            async with self._turns:
                self._driven = None
                self.editor.begin_turn()
                with scope:
                    await action()
                if scope.cancel_called and self._driven:
                    await self._stop(self._driven)
        finally:
            self._turn = None if self._turn is scope else self._turn
        return "cancelled" if scope.cancel_called else "end_turn"

    async def cancel(self) -> None:
        """Cancels the open turn, which stops its task. Between turns it stops the session's tasks."""
        if self._turn:
            self._turn.cancel()
            return
        async with self._turns:
            await self.stop()

    async def stop(self) -> bool:
        """Returns whether anything was running."""
        client = await self.link.client()
        live = [each for each in self._followers if is_live(await client.state(each.task_id))]
        for follower in live:
            await self._stop(follower)
        return bool(live)

    def latest(self, *modes: str) -> Follower | None:
        return next(
            (each for each in self._followers[::-1] if identity.mode_of(each.workflow) in modes), None
        )

    async def send(self, prompt: Prompt) -> None:
        """Handles a prompt that is not a command."""
        if is_for_oracle(prompt.typed):
            await self.ask(prompt.without(prompt.typed[0]))
            return
        client, follower = await self.link.client(), self.latest(self.mode)
        state = await client.state(follower.task_id) if follower else None
        if follower and state and (question := self._awaiting_answer(follower, state)):
            await self._answer(follower, state, question, prompt)
            return
        if is_bare_answer(prompt.typed):
            await self._refuse_stray(prompt.typed)
        if self.mode == "ask":
            await self.ask(prompt)
        elif follower and state and (self.mode == "task" or is_live(state)):
            await self.resume(follower, prompt, {})
        else:
            await self.start(self.mode, prompt)

    async def ask(self, prompt: Prompt) -> None:
        """The oracle answers if there is a task. It takes no attachments, so those go to a plain agent."""
        if not without_mark(prompt.typed):
            raise Failure("There is no question. Write it after /oracle or the question mark.")
        if (task := self.latest("task", "quick")) and not prompt.attachments:
            await ask_oracle(await self.link.client(), self.editor, task.task_id, prompt.text)
        elif earlier := self.latest("ask"):
            await self.resume(earlier, prompt, {})
        else:
            await self.start("ask", prompt)

    async def start(self, mode: str, prompt: Prompt, *, replacing: bool = False) -> None:
        client = await self.link.client()
        options = {**self._options, "conversation": self.editor.session_id}
        archived = None
        if mode == "ask":
            options |= {"workflow": "once", "timeoutS": 0, "worktree": False, "isolate": False}
        elif mode == "quick":
            main = self.latest("task")
            state = await client.state(main.task_id) if main else None
            builds_on = state and state.status == "done" and not (state.copy or options.get("worktree"))
            options |= {"workflow": "quick", **({"editOf": state.task_id} if state and builds_on else {})}
        elif not options.get("worktree"):
            archived = await self._to_be_archived(replacing=replacing)

        async def launch(more: Json) -> str:
            task_id = await client.start(
                prompt.text, options | more, new=mode == "task", attachments=prompt.attachments
            )
            self._say_archived(archived)
            return task_id

        await self._drive(None, launch)

    async def resume(self, follower: Follower, prompt: Prompt | None, options: Json) -> None:
        client = await self.link.client()
        is_archived = (await client.state(follower.task_id)).placement == "archived"
        archived = await self._to_be_archived(replacing=False) if is_archived else None
        text, attachments = (prompt.text, prompt.attachments) if prompt else (None, ())

        async def launch(more: Json) -> str:
            await client.resume(follower.task_id, text, options | more, attachments=attachments)
            if archived and not (await client.state(follower.task_id)).archived:
                self._say_archived(archived)
            return follower.task_id

        await self._drive(follower, launch)

    async def skip(self) -> None:
        for follower, state, question in await self._open_questions():
            if question.kind == "clarify":
                params = AnswerParams(task_id=state.task_id, question_id=question.question_id, skip=True)
                await self._submit(follower, state, params)
                return
        raise Failure("No agent's question is open. Other questions need one of their options.")

    async def consent(self) -> None:
        retry, self._needs_consent = self._needs_consent, None
        if retry is None:
            raise Failure("Nothing is waiting for your consent. Send your prompt first.")
        await retry()

    def _awaiting_answer(self, follower: Follower, state: StateResult) -> Question | None:
        """A prompt never answers a question that the user has not been shown."""
        return next((each for each in state.questions if each.question_id == follower.progress.asked), None)

    async def _open_questions(self) -> list[tuple[Follower, StateResult, Question]]:
        client = await self.link.client()
        tasks = [(each, await client.state(each.task_id)) for each in self._followers[::-1]]
        return [(*task, question) for task in tasks if (question := self._awaiting_answer(*task))]

    async def _refuse_stray(self, typed: str) -> None:
        """An answer without its question would start a task or enter a brief, and cost money."""
        if asking := await self._open_questions():
            mode = identity.MODES[identity.mode_of(asking[0][0].workflow)].name
            raise Failure(f"“{typed}” was not sent. To answer the open question, switch to the mode {mode}.")
        if self.mode != "ask":
            otherwise = ", or send /resume to follow the task" * bool(self._followers)
            raise Failure(f"“{typed}” was not sent: no question is open. Say what should be done{otherwise}.")

    async def _answer(
        self, follower: Follower, state: StateResult, question: Question, prompt: Prompt
    ) -> None:
        try:
            reply = read_reply(state.task_id, question, prompt.typed, attended=True)
        except Unclear as unclear:
            self.editor.say(views.invalid(unclear))
            return
        meant = identity.saved_question(self.link.place, self.editor.session_id, state.task_id)
        if isinstance(reply, NewBudget):
            await self.resume(follower, None, {"budgetUsd": reply.usd})
        elif reply.text:
            await self._submit(
                follower, state, replace(reply, text=prompt.text, attachments=prompt.attachments)
            )
        elif meant not in (None, question.question_id):  # some clients show nothing between turns
            self.editor.say(
                "Your answer was not sent, since the question has changed since your last message."
            )
            follower.ask_as_text(state, question)
            self._save_question(follower, question)
        else:
            if prompt.attachments:
                self.editor.say("The attachments were not sent, since your answer is one of the options.")
            await self._submit(follower, state, reply)

    async def _submit(self, follower: Follower, state: StateResult, answer: AnswerParams) -> None:
        client = await self.link.client()

        async def launch(_: Json) -> str:
            await client.answer(answer)
            return state.task_id

        if is_live(state):
            await self._drive(follower, launch)
        else:
            with follower.acting():
                await launch({})
                await self.resume(follower, None, {})

    async def _drive(self, follower: Follower | None, launch: Launch, more: Json | None = None) -> None:
        await anyio.lowlevel.checkpoint()
        self._needs_consent = None
        with anyio.CancelScope(shield=True):  # a cancelled turn must know which task to stop
            try:
                with follower.acting() if follower else nullcontext():
                    task_id = await launch(more or {})
            except Refused as refusal:
                if refusal.code != "needs_consent":
                    raise
                self._needs_consent = partial(self._drive, follower, launch, {"consent": True})
                raise Failure(f"{refusal} To give it, send /consent.") from None
            self._driven = driven = follower or await self._follow(task_id)
            self._followers = [*(each for each in self._followers if each is not driven), driven]
        self._save_question(driven, None)
        self._save_question(driven, await driven.until_paused())

    def _save_question(self, follower: Follower, question: Question | None) -> None:
        question_id = question.question_id if question else None
        identity.save_question(self.link.place, self.editor.session_id, follower.task_id, question_id)

    async def _follow(self, task_id: str) -> Follower:
        state = await (await self.link.client()).state(task_id)
        follower = Follower(self.editor, state, 0)
        if not (self._followers and state.placement == "beside"):
            self.editor.update(s.SessionInfoUpdate(title=title(state.title)))
        with follower.acting():
            await self.link.follow(follower)
        return follower

    async def _stop(self, follower: Follower) -> None:
        with follower.acting():
            await (await self.link.client()).stop(follower.task_id)
        await follower.until_paused()

    async def _to_be_archived(self, *, replacing: bool) -> TaskSummary | None:
        """The workspace's current task. Only /new replaces one that is running."""
        tasks = await (await self.link.client()).tasks()
        current = next((task for task in tasks if task.placement == "current"), None)
        if current and is_live(current) and not replacing:
            raise Failure(
                f"The task “{current.title}” is {current.status} in this folder. Open it from the editor's "
                "list of sessions, or send /new PROMPT to stop and archive it. The modes Quick edit and Ask "
                "work beside it."
            )
        return current

    def _say_archived(self, task: TaskSummary | None) -> None:
        if task:
            self.editor.say(TEXT.line(f"The task “{task.title}” is archived. It can be resumed later."))
