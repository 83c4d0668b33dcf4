"""From what the user asked for, and the task that is already there, to a task to follow."""

from collections.abc import Awaitable, Callable
from functools import partial

from flower_ls.cli.client import Client, is_for_oracle, is_live
from flower_ls.cli.connection import Refused
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.feed import Feed
from flower_ls.cli.interview import consult_oracle
from flower_ls.cli.order import Order
from flower_ls.cli.race import race
from flower_ls.cli.replies import NO, YES, normal
from flower_ls.cli.terminal.text import GAP, line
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

    async def run(self) -> Feed:
        if self._order.verbose:
            self._user.screen.show(summary.settings(await self._client.describe()))
        current = None if self._order.quick else await self._client.current()
        if current is None or self._order.new:
            prompt = self._order.prompt or self._order.default_prompt or await self._ask_for_prompt()
            return await self._start(prompt, current)
        self._user.screen.show(summary.banner(current))
        sentence = self._order.prompt or await self._ask_for_sentence(current)
        if sentence and current.status == "done" and await self._is_new_task():
            return await self._start(sentence, current)
        # The dialogue may have taken hours.
        return await self._continue(await self._client.state(current.task_id), sentence)

    async def _start(self, prompt: str, current: StateResult | None) -> Feed:
        task_id = await self._set_going(partial(self._client.start, prompt, new=current is not None))
        if current:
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
        stays_done = task.status == "done" and not sentence
        recent = _RECENT_ENTRIES if is_live(task) or (stays_done and self._order.json) else 0
        feed = Feed(self._client, task.task_id, max(task.seq - recent, 0), self._user.notify)
        await feed.subscribe()
        return feed

    async def _set_going(self, request: Callable[[Json], Awaitable[str]]) -> str:
        if payer := (await self._client.describe()).payer:
            self._user.screen.show([summary.fact("Paid by", payer)])
        self._heed_gestures()
        try:
            return await request(self._order.options)
        except Refused as refusal:
            if refusal.code != "needs_consent":
                raise
            await self._ask_for_consent(str(refusal))
        return await request({**self._order.options, "consent": True})

    async def _ask_for_prompt(self) -> str:
        if not self._user.keyboard.attended:
            missing = "--new needs a prompt" if self._order.new else "There is no task here yet"
            raise Failure(f'{missing}. Say what should be done: {self._order.program} go "…"')
        self._user.dialogue.show(questions.menu("What should be done?", []))
        if prompt := await self._read("a sentence is enough; questions follow"):
            return prompt
        raise Failure("The prompt is empty, so nothing was started.")

    async def _ask_for_sentence(self, task: StateResult) -> str | None:
        if is_live(task) or self._order.detach or not self._user.keyboard.attended:
            return None
        enter = "Enter leaves it as it is" if task.status == "done" else "Enter continues"
        while is_for_oracle(typed := await self._read(f"{enter} · or say what you want now")):
            consult = partial(consult_oracle, self._client, self._user, task.task_id, typed)
            await race(consult, self._user.gestures.wait)
        return typed or None

    async def _is_new_task(self) -> bool:
        if not self._user.keyboard.attended:
            return False
        labels = ["A follow-up: it builds on this task's brief and goal", "A new task: this one is archived"]
        return await self._choose("That task is done. Is this a follow-up or a new task?", labels, {}) == 2

    async def _ask_for_consent(self, problem: str) -> None:
        if not self._user.keyboard.attended:
            raise Failure(f"{problem}\nIf you trust that endpoint, run this again with --consent.")
        self._user.dialogue.warn(problem)
        by_word = dict.fromkeys(YES, 1) | dict.fromkeys(NO, 2)
        if await self._choose("Send your credential to that endpoint?", ["Yes", "No"], by_word) == 2:
            raise Failure("Nothing was sent, and nothing was started.")

    async def _choose(self, text: str, labels: list[str], by_word: dict[str, int]) -> int:
        """The number of the chosen label. Enter chooses none."""
        self._user.dialogue.show(questions.menu(text, labels))
        numbers = {str(number): number for number in range(1, len(labels) + 1)} | by_word
        while (typed := normal(await self._read(f"1-{len(labels)} picks an option"))) not in numbers:
            self._user.dialogue.warn(f"Answer with a number from 1 to {len(labels)}.")
        self._user.dialogue.show([line(labels[numbers[typed] - 1], lead=("→ ", "bold cyan")), GAP])
        return numbers[typed]

    async def _read(self, hint: str) -> str:
        typed = await race(partial(self._user.keyboard.read, hint), self._user.gestures.wait)
        self._heed_gestures()
        return typed if isinstance(typed, str) else ""

    def _heed_gestures(self) -> None:
        if self._user.gestures.pending:
            raise Failure("Interrupted. Nothing was changed.", Exit.INTERRUPTED)
