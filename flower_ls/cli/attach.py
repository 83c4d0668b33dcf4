"""Starts, resumes or attaches to a task, depending on the invocation and the workspace's current task."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from flower_ls.cli.client import Client, Feed, is_for_oracle, is_live
from flower_ls.cli.connection import Refused
from flower_ls.cli.console import Console
from flower_ls.cli.dialogue import Dialogue, normal
from flower_ls.cli.exits import Failure
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.messages import consult_on
from flower_ls.cli.terminal.text import GAP
from flower_ls.cli.views import markdown, questions, summary
from flower_ls.cli.views.summary import fact
from flower_ls.domain.commit_message import asks_only_to_commit
from flower_ls.domain.record import Json
from flower_ls.domain.text import one_line
from flower_ls.protocol.messages import StateResult
from flower_ls.task_groups import race

T = TypeVar("T")


async def launch(client: Client, user: Console, request: Callable[[Json], Awaitable[T]], options: Json) -> T:
    """Makes a request that starts work, and repeats it with the user's consent if it needs that."""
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
_AFTERWARDS = {
    "follow_up": "A follow-up: it builds on this task's brief and goal, and is judged",
    "new": "A new task: this one is archived",
    "quick": "A quick edit: one worker, and then the checks, without a judge",
    "report": "Read the report",
    "commit": "Commit the task's changes",
}


class WantsCommit(Exception):
    """The user chose to commit instead. That may open an editor, so the keyboard must be released first."""

    def __init__(self, task_id: str) -> None:
        self.task_id = task_id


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
        has_top = current.round and not (invocation.prompt or invocation.detach)
        top = await self._client.top_of_report(current.task_id) if has_top else ""
        self._user.screen.show([*summary.banner(current), *markdown.lines(top), GAP])
        if invocation.own_workflow:
            return await self._continue(current, None)
        kind, message = await self._ask_what_next(current)
        if message and kind == "new":
            return await self._start(message, current)
        if message and kind == "quick":
            options = {**invocation.options, "workflow": "quick", "editOf": current.task_id}
            self._invocation = replace(invocation, options=options)
            return await self._start(message, None)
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
        invocation = self._invocation
        new = bool(current or invocation.own_workflow or invocation.new) and not invocation.in_a_copy
        task_id = await self._launch(
            partial(self._client.start, prompt, new=new, attachments=invocation.attachments)
        )
        if new and current and (await self._client.state(current.task_id)).archived:
            self._user.screen.show([summary.fact("Archived", current.title)])
        self._user.screen.show([summary.fact("Task", one_line(prompt, 300), "bold")])
        return Feed(self._client, task_id, 0, self._user.notify)

    async def _continue(self, task: StateResult, message: str | None) -> Feed:
        resume = partial(self._client.resume, task.task_id, message, attachments=self._invocation.attachments)
        if not is_live(task):
            await self._launch(resume)
        elif message or self._invocation.options or self._invocation.attachments:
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

    async def _ask_for_prompt(self, hint: str = "a sentence is enough; questions follow") -> str:
        invocation = self._invocation
        if not self._user.keyboard.attended:
            flag = "--worktree" if invocation.in_a_copy else "--new" if invocation.new else None
            missing = f"{flag} needs a prompt" if flag else "There is no task here yet"
            raise Failure(f'{missing}. Say what should be done: {invocation.program} {flag or "go"} "…"')
        await self._client.prepare()
        self._user.dialogue.show(questions.menu("What should be done?", []))
        while is_for_oracle(prompt := await self._dialogue.read(hint)):
            self._user.dialogue.warn("Text that starts with ? asks the oracle, but this is a new task.")
        if prompt:
            return prompt
        raise Failure("The prompt is empty, so nothing was started.")

    async def _ask_what_next(self, task: StateResult) -> tuple[str, str | None]:
        """Returns a key of `_AFTERWARDS`, and the user's text if there is one."""
        invocation = self._invocation
        if not self._user.keyboard.attended or is_live(task) or (invocation.detach and not invocation.prompt):
            return "follow_up", invocation.prompt
        if task.status != "done":
            return "follow_up", invocation.prompt or await self._read(
                task, "Enter continues · or type a message"
            )
        can_edit = not (task.copy or task.options.runs_beside)
        offered = {"follow_up": not task.is_final, "quick": can_edit, "commit": not task.committed}
        kinds = [kind for kind in _AFTERWARDS if offered.get(kind, True)]
        choices = {str(number): kind for number, kind in enumerate(kinds, 1)}
        choices |= {word: word for word in ("report", "commit")}
        typed = invocation.prompt
        while not typed:
            self._user.dialogue.show(questions.menu("What next?", [_AFTERWARDS[kind] for kind in kinds]))
            typed = await self._read(task, "Enter leaves it as it is · a number · or type a message")
            match choices.get(normal(typed or "")):
                case None if typed and normal(typed).isdecimal():
                    self._user.dialogue.warn(f"Answer with a number from 1 to {len(kinds)}.")
                case None:
                    break
                case "commit":
                    raise WantsCommit(task.task_id)
                case "report":
                    report = await self._client.report(task.task_id)
                    self._user.dialogue.show([GAP, *markdown.lines(report.markdown), GAP])
                case str(kind):
                    return kind, await self._ask_for_prompt("a sentence is enough")
            typed = None
        is_named = invocation.task_id and not task.is_final
        if not typed or is_named or asks_only_to_commit(typed):  # the server refuses the last
            return "follow_up", typed
        kinds = [kind for kind in kinds if kind not in ("report", "commit")]
        question = (
            "Its workflow accepts no follow-up here."
            if task.is_final
            else "Is this a follow-up or a new task?"
        )
        number = await self._dialogue.choose(
            f"That task is done. {question}", [_AFTERWARDS[k] for k in kinds]
        )
        return kinds[number - 1], typed

    async def _read(self, task: StateResult, hint: str) -> str | None:
        await self._client.prepare()
        while is_for_oracle(typed := await self._dialogue.read(f"{hint} · ?text asks the oracle")):
            consult = partial(consult_on, self._user.dialogue, self._client, task.task_id, typed)
            try:
                await race(consult, self._user.signals.wait)
            except Refused as refusal:
                self._user.dialogue.warn(str(refusal))
        return typed or None
