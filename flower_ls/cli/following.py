"""Stays with a task until it ends, or until the user stops or leaves it."""

import sys
from functools import partial

from flower_ls.cli.client import Client, is_for_oracle, is_live
from flower_ls.cli.connection import Refused
from flower_ls.cli.exits import Exit, exit_for
from flower_ls.cli.feed import Feed
from flower_ls.cli.interview import Interview, consult_oracle
from flower_ls.cli.order import Order
from flower_ls.cli.race import race
from flower_ls.cli.terminal.gestures import Gesture
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.text import GAP, line
from flower_ls.cli.user import User
from flower_ls.cli.views import summary
from flower_ls.domain.questions import Question
from flower_ls.protocol.messages import StateResult, StatusNotice


class Following:
    """Two things go on side by side: the feed is shown, and the user is listened to."""

    def __init__(self, client: Client, user: User, order: Order, feed: Feed) -> None:
        self._client = client
        self._user = user
        self._order = order
        self._feed = feed
        # The commands that lead on act on the current task, which a quick edit is not.
        self._program = None if order.quick else order.program

    async def run(self) -> Exit:
        state = await self._catch_up()
        if not is_live(state):
            return await self._report(state)
        if self._order.detach:
            return self._detach(state, self._user.screen)
        keys = "Ctrl-C interrupts · Ctrl-D detaches" if self._order.place.daemon else "Ctrl-C interrupts"
        self._user.activity.begin(state, keys)
        interview = Interview(self._client, self._user, self._feed, state, autopilot=self._order.autopilot)
        match await race(partial(self._watch, interview), partial(self._listen, interview)):
            case StateResult() as ended:
                return await self._report(ended)
            case Gesture.LEAVE | Gesture.CLOSE_PIPE if self._order.place.daemon:
                # Standard output may be the very thing that closed.
                return self._detach(state, self._user.screen if sys.stdout.isatty() else Screen(sys.stderr))
            case _:
                return await self._stop()

    async def _catch_up(self) -> StateResult:
        """The task as it stands, once all that led there has been shown."""
        state = await self._client.state(self._feed.task_id)
        await self._feed.catch_up(state.seq)
        return state

    async def _watch(self, interview: Interview) -> StateResult:
        while True:
            notice = await self._feed.next()
            if isinstance(notice, Question):
                interview.note(notice)
            elif isinstance(notice, StatusNotice) and not is_live(notice):
                state = await self._client.state(self._feed.task_id)
                if not is_live(state):  # else another client has already resumed it
                    await self._feed.catch_up(state.seq)
                    return state

    async def _listen(self, interview: Interview) -> Gesture:
        """Returns the gesture that ends our stay."""
        gestures = self._user.gestures
        while True:
            await race(interview.run, gestures.wait)
            gesture = gestures.pending.pop(0)
            if gesture is not Gesture.INTERRUPT or not self._user.keyboard.attended:
                return gesture
            # Ctrl-C also ends a `| tee`, which must not rob the user of the second Ctrl-C.
            if second := await race(self._take_message, partial(gestures.wait, but=Gesture.CLOSE_PIPE)):
                return second

    async def _take_message(self) -> None:
        screen, task_id = self._user.dialogue, self._feed.task_id
        screen.show([GAP, line("What should the task know? It works on while you type.", style="bold")])
        while typed := await self._user.keyboard.read(
            "a message cuts in · Enter goes on · Ctrl-C stops the task"
        ):
            if is_for_oracle(typed):
                await consult_oracle(self._client, self._user, task_id, typed)
                continue
            try:
                await self._client.interrupt(task_id, typed)
            except Refused as refusal:
                screen.warn(str(refusal))
            else:
                return
        screen.show([line("No message: the task goes on.", style="dim"), GAP])

    async def _stop(self) -> Exit:
        with self._user.activity.aside("stopping"):
            await self._client.stop(self._feed.task_id)
            await self._report(await self._catch_up())
        return Exit.INTERRUPTED

    def _detach(self, state: StateResult, screen: Screen) -> Exit:
        screen.show([GAP, line("Detached. The task goes on without this terminal.", style="bold")])
        screen.show(summary.next_steps(state, self._program))
        return Exit.OK

    async def _report(self, state: StateResult) -> Exit:
        changes = await self._client.changes(state.task_id) if self._order.quick else None
        self._user.screen.show(summary.outcome(state, await self._client.cost(state.task_id), changes))
        self._user.screen.show(summary.next_steps(state, self._program))
        return exit_for(state)
