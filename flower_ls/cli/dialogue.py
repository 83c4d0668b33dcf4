"""The command line's own questions, which come before anything is changed. Any gesture ends them."""

from functools import partial

from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.race import race
from flower_ls.cli.replies import NO, YES, normal
from flower_ls.cli.terminal.text import GAP, line
from flower_ls.cli.user import User
from flower_ls.cli.views import questions


class Dialogue:
    """Only for a user who is at the keyboard."""

    def __init__(self, user: User) -> None:
        self._user = user

    async def confirm(self, text: str) -> bool:
        return await self.choose(text, ["Yes", "No"], dict.fromkeys(YES, 1) | dict.fromkeys(NO, 2)) == 1

    async def choose(self, text: str, labels: list[str], by_word: dict[str, int] | None = None) -> int:
        """The number of the chosen label. Enter chooses none."""
        screen = self._user.dialogue
        screen.show(questions.menu(text, labels))
        numbers = {str(number): number for number in range(1, len(labels) + 1)} | (by_word or {})
        hint = f"1-{len(labels)} picks an option{' · or y/n' if by_word else ''}"
        while (typed := normal(await self.read(hint))) not in numbers:
            screen.warn(f"Answer with a number from 1 to {len(labels)}.")
        screen.show([line(labels[numbers[typed] - 1], lead=("→ ", "bold cyan")), GAP])
        return numbers[typed]

    async def read(self, hint: str) -> str:
        typed = await race(partial(self._user.keyboard.read, hint), self._user.gestures.wait)
        self.heed_gestures()
        return typed if isinstance(typed, str) else ""

    def heed_gestures(self) -> None:
        if self._user.gestures.pending:
            raise Failure("Interrupted. Nothing was changed.", Exit.INTERRUPTED)
