"""Starts, resumes or attaches to a task, depending on the invocation and the workspace's current task."""

from collections.abc import Awaitable, Callable
from functools import partial

from flower_ls.cli.client import Client, Feed, is_for_oracle, is_live
from flower_ls.cli.connection import Refused
from flower_ls.cli.console import Console
from flower_ls.cli.dialogue import Dialogue
from flower_ls.cli.exits import Failure
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.messages import consult_on
from flower_ls.cli.views import questions, summary
from flower_ls.cli.views.summary import fact
from flower_ls.domain.record import Json
from flower_ls.domain.text import one_line
from flower_ls.protocol.messages import StateResult
from flower_ls.task_groups import race


async def launch(
    client: Client, user: Console, request: Callable[[Json], Awaitable[str]], options: Json
) -> str:
    """Returns the id of the task."""
    if payer := (await client.describe()).payer:
        user.screen.show([fact("Paid by", payer)])
    Dialogue(user).raise_if_interrupted()
    try:
        return await request(options)
    except Refused as refusal:
        if refusal.code != "needs_consent":
            raise
        await _ask_for_consent(user, str(refusal))
    return await request({**options, "consent": True})


async def _ask_for_consent(user: Console, problem: str) -> None:
    if not user.keyboard.attended:
        raise Failure(f"{problem}\nIf you trust that endpoint, run this again with --consent.")
    user.dialogue.warn(problem)
    if not await Dialogue(user).confirm("Send your credential to that endpoint?"):
        raise Failure("Nothing was sent, and nothing was started.")


_RECENT_ENTRIES = 40


class Launcher:
    """The dialogue before a task starts or resumes. Any signal ends it without changing anything."""

    def __init__(self, client: Client, user: Console, invocation: Invocation) -> None:
        self._client = client
        self._user = user
        self._invocation = invocation
        self._dialogue = Dialogue(user)

    async def run(self) -> Feed:
        invocation = self._invocation
        current = None if invocation.quick else await self._client.current(invocation.task_id)
        if current is None and (title := await self._left_by_flower()):
            return await self._take_over(title)
        if current is None or await self._wants_another(current):
            prompt = invocation.prompt or invocation.default_prompt or await self._ask_for_prompt()
            return await self._start(prompt, current)
        self._user.screen.show(summary.banner(current))
        if invocation.own_workflow:
            return await self._continue(current, None)
        message = invocation.prompt or await self._ask_for_message(current)
        if message and current.status == "done" and await self._is_new_task():
            return await self._start(message, current)
        # The dialogue may have taken hours.
        return await self._continue(await self._client.state(current.task_id), message)

    async def _wants_another(self, current: StateResult) -> bool:
        invocation = self._invocation
        if invocation.new or (invocation.in_a_copy and current.copy is None):
            return True
        if not invocation.own_workflow:
            return invocation.in_a_copy and bool(invocation.prompt)
        if current.status == "done" or current.options.workflow != invocation.own_workflow:
            return True
        return bool(invocation.prompt) and invocation.prompt != await self._client.prompt(current.task_id)

    async def _left_by_flower(self) -> str | None:
        invocation = self._invocation
        bare = not (invocation.prompt or invocation.default_prompt or invocation.new)
        return (await self._client.listing()).from_flower if bare else None

    async def _take_over(self, title: str) -> Feed:
        self._user.screen.show(
            [summary.fact("Task", title, "bold"), summary.fact("From", summary.FROM_FLOWER)]
        )
        task_id = await self._launch(partial(self._client.resume, None, None))
        feed = Feed(self._client, task_id, 0, self._user.notify)
        await feed.subscribe()
        return feed

    async def _start(self, prompt: str, current: StateResult | None) -> Feed:
        new = (
            bool(current or self._invocation.own_workflow or self._invocation.new)
            and not self._invocation.in_a_copy
        )
        task_id = await self._launch(partial(self._client.start, prompt, new=new))
        if new and current and (await self._client.state(current.task_id)).archived:
            self._user.screen.show([summary.fact("Archived", current.title)])
        self._user.screen.show([summary.fact("Task", one_line(prompt, 300), "bold")])
        return Feed(self._client, task_id, 0, self._user.notify)

    async def _continue(self, task: StateResult, message: str | None) -> Feed:
        resume = partial(self._client.resume, task.task_id, message)
        if not is_live(task):
            await self._launch(resume)
        elif message or self._invocation.options:
            await resume(self._invocation.options)
        # A client that attaches sees recent entries. --json has no banner, so it gets a done task's too.
        joins = is_live(task) and not self._invocation.detach
        stays_done = task.status == "done" and not message
        recent = _RECENT_ENTRIES if joins or (stays_done and self._invocation.json) else 0
        feed = Feed(self._client, task.task_id, max(task.seq - recent, 0), self._user.notify)
        await feed.subscribe()
        return feed

    async def _launch(self, request: Callable[[Json], Awaitable[str]]) -> str:
        return await launch(self._client, self._user, request, self._invocation.options)

    async def _ask_for_prompt(self) -> str:
        invocation = self._invocation
        if not self._user.keyboard.attended:
            flag = "--worktree" if invocation.in_a_copy else "--new" if invocation.new else None
            missing = f"{flag} needs a prompt" if flag else "There is no task here yet"
            raise Failure(f'{missing}. Say what should be done: {invocation.program} {flag or "go"} "…"')
        self._user.dialogue.show(questions.menu("What should be done?", []))
        while is_for_oracle(prompt := await self._dialogue.read("a sentence is enough; questions follow")):
            self._user.dialogue.warn("Text that starts with ? asks the oracle, but this is a new task.")
        if prompt:
            return prompt
        raise Failure("The prompt is empty, so nothing was started.")

    async def _ask_for_message(self, task: StateResult) -> str | None:
        if is_live(task) or self._invocation.detach or not self._user.keyboard.attended:
            return None
        enter = "Enter leaves it as it is" if task.status == "done" else "Enter continues"
        hint = f"{enter} · or type a message · ?text asks the oracle"
        while is_for_oracle(typed := await self._dialogue.read(hint)):
            consult = partial(consult_on, self._user.dialogue, self._client, task.task_id, typed)
            try:
                await race(consult, self._user.signals.wait)
            except Refused as refusal:
                self._user.dialogue.warn(str(refusal))
        return typed or None

    async def _is_new_task(self) -> bool:
        if self._invocation.task_id or not self._user.keyboard.attended:
            return False
        labels = ["A follow-up: it builds on this task's brief and goal", "A new task: this one is archived"]
        return (
            await self._dialogue.choose("That task is done. Is this a follow-up or a new task?", labels) == 2
        )
