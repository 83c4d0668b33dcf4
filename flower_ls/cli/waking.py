"""From what the user asked for, and the task that is already there, to a task to follow."""

from collections.abc import Awaitable, Callable
from functools import partial

from flower_ls.cli.client import Client, is_for_oracle, is_live
from flower_ls.cli.connection import Refused
from flower_ls.cli.consulting import consult_on
from flower_ls.cli.dialogue import Dialogue
from flower_ls.cli.exits import Failure
from flower_ls.cli.feed import Feed
from flower_ls.cli.order import Order
from flower_ls.cli.race import race
from flower_ls.cli.starting import set_going
from flower_ls.cli.user import User
from flower_ls.cli.views import questions, summary
from flower_ls.domain.record import Json
from flower_ls.domain.text import one_line
from flower_ls.protocol.messages import StateResult

_RECENT_ENTRIES = 40


class Waking:
    """The dialogue before a task is set going. Any gesture ends it, with nothing changed."""

    def __init__(self, client: Client, user: User, order: Order) -> None:
        self._client = client
        self._user = user
        self._order = order
        self._dialogue = Dialogue(user)

    async def run(self) -> Feed:
        order = self._order
        current = None if order.quick else await self._client.current(order.task_id)
        if current is None and (title := await self._left_by_flower()):
            return await self._take_over(title)
        if current is None or await self._wants_another(current):
            prompt = order.prompt or order.default_prompt or await self._ask_for_prompt()
            return await self._start(prompt, current)
        self._user.screen.show(summary.banner(current))
        if order.own_workflow:
            return await self._continue(current, None)
        sentence = order.prompt or await self._ask_for_sentence(current)
        if sentence and current.status == "done" and await self._is_new_task():
            return await self._start(sentence, current)
        # The dialogue may have taken hours.
        return await self._continue(await self._client.state(current.task_id), sentence)

    async def _wants_another(self, current: StateResult) -> bool:
        order = self._order
        if order.new or (order.in_a_copy and current.copy is None):
            return True
        if not order.own_workflow:
            return order.in_a_copy and bool(order.prompt)
        if current.status == "done" or current.options.workflow != order.own_workflow:
            return True
        return bool(order.prompt) and order.prompt != await self._client.prompt(current.task_id)

    async def _left_by_flower(self) -> str | None:
        order = self._order
        bare = not (order.prompt or order.default_prompt or order.new)
        return (await self._client.listing()).from_flower if bare else None

    async def _take_over(self, title: str) -> Feed:
        self._user.screen.show(
            [summary.fact("Task", title, "bold"), summary.fact("From", summary.FROM_FLOWER)]
        )
        task_id = await self._set_going(partial(self._client.resume, None, None))
        feed = Feed(self._client, task_id, 0, self._user.notify)
        await feed.subscribe()
        return feed

    async def _start(self, prompt: str, current: StateResult | None) -> Feed:
        new = bool(current or self._order.own_workflow or self._order.new) and not self._order.in_a_copy
        task_id = await self._set_going(partial(self._client.start, prompt, new=new))
        if new and current and (await self._client.state(current.task_id)).archived:
            self._user.screen.show([summary.fact("Archived", current.title)])
        self._user.screen.show([summary.fact("Task", one_line(prompt, 300), "bold")])
        return Feed(self._client, task_id, 0, self._user.notify)

    async def _continue(self, task: StateResult, sentence: str | None) -> Feed:
        resume = partial(self._client.resume, task.task_id, sentence)
        if not is_live(task):
            await self._set_going(resume)
        elif sentence or self._order.options:
            await resume(self._order.options)
        # Whoever joins a task sees what led up to now. A script has no banner, so it sees an ending too.
        joins = is_live(task) and not self._order.detach
        stays_done = task.status == "done" and not sentence
        recent = _RECENT_ENTRIES if joins or (stays_done and self._order.json) else 0
        feed = Feed(self._client, task.task_id, max(task.seq - recent, 0), self._user.notify)
        await feed.subscribe()
        return feed

    async def _set_going(self, request: Callable[[Json], Awaitable[str]]) -> str:
        return await set_going(self._client, self._user, request, self._order.options)

    async def _ask_for_prompt(self) -> str:
        order = self._order
        if not self._user.keyboard.attended:
            flag = "--worktree" if order.in_a_copy else "--new" if order.new else None
            missing = f"{flag} needs a prompt" if flag else "There is no task here yet"
            raise Failure(f'{missing}. Say what should be done: {order.program} {flag or "go"} "…"')
        self._user.dialogue.show(questions.menu("What should be done?", []))
        while is_for_oracle(prompt := await self._dialogue.read("a sentence is enough; questions follow")):
            self._user.dialogue.warn("Text that starts with ? is for a task's oracle, and this starts one.")
        if prompt:
            return prompt
        raise Failure("The prompt is empty, so nothing was started.")

    async def _ask_for_sentence(self, task: StateResult) -> str | None:
        if is_live(task) or self._order.detach or not self._user.keyboard.attended:
            return None
        enter = "Enter leaves it as it is" if task.status == "done" else "Enter continues"
        hint = f"{enter} · or say what you want now · ?text asks the oracle"
        while is_for_oracle(typed := await self._dialogue.read(hint)):
            consult = partial(consult_on, self._user.dialogue, self._client, task.task_id, typed)
            try:
                await race(consult, self._user.gestures.wait)
            except Refused as refusal:
                self._user.dialogue.warn(str(refusal))
        return typed or None

    async def _is_new_task(self) -> bool:
        if self._order.task_id or not self._user.keyboard.attended:
            return False
        labels = ["A follow-up: it builds on this task's brief and goal", "A new task: this one is archived"]
        return (
            await self._dialogue.choose("That task is done. Is this a follow-up or a new task?", labels) == 2
        )
