"""The person or script at the other end, and all that they are shown of a task."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from flower_ls.cli.connection import Notification
from flower_ls.cli.order import Order
from flower_ls.cli.terminal.gestures import Gesture, Gestures
from flower_ls.cli.terminal.keyboard import Keyboard, open_keyboard
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.views import questions
from flower_ls.cli.views.activity import StatusLine
from flower_ls.cli.views.progress import Progress
from flower_ls.domain.questions import Question
from flower_ls.domain.record import Record


@dataclass(kw_only=True)
class User:
    screen: Screen
    """Takes the account of the task. With --json it is stderr."""
    dialogue: Screen
    """Takes what calls for a reply. It is `screen`, unless that leads away from the person who types."""
    stream: Screen | None
    """Takes the notifications, with --json."""
    keyboard: Keyboard
    gestures: Gestures
    activity: StatusLine
    progress: Progress
    _shown: set[str] = field(default_factory=set)
    _last_asked: Question | None = None

    def notify(self, notification: Notification, notice: Record | None) -> None:
        if self.stream:
            self.stream.json(notification._asdict())
        if notice is None:
            return
        self.activity.note(notice)
        if isinstance(notice, Question) and notice.state != "open":
            self.screen.show(questions.settled(notice, was_shown=notice.question_id in self._shown))
        elif not self.stream:
            self.screen.show(self.progress.lines(notice))

    def show_question(self, question: Question, goal_path: str) -> None:
        if self.dialogue is self.screen:
            self._shown.add(question.question_id)
        self.dialogue.show(questions.asked(question, goal_path, after=self._last_asked))
        self._last_asked = question


def screen_for(order: Order) -> Screen:
    return Screen(sys.stderr if order.json else sys.stdout)


@asynccontextmanager
async def meet_user(
    order: Order, screen: Screen, gestures: Gestures, *, status: bool = True
) -> AsyncIterator[User]:
    stream = Screen(sys.stdout) if order.json else None
    activity = StatusLine()
    async with open_keyboard(screen, gestures, activity.status_line if status else lambda _: "") as keyboard:
        closing = Gesture.LEAVE if sys.stdout.isatty() else Gesture.CLOSE_PIPE
        (stream or screen).on_close = lambda: gestures.add(closing)
        redirected = keyboard.attended and not screen.stream.isatty()
        yield User(
            screen=screen,
            dialogue=Screen(sys.stderr) if redirected else screen,
            stream=stream,
            keyboard=keyboard,
            gestures=gestures,
            activity=activity,
            progress=Progress(verbose=order.verbose),
        )
