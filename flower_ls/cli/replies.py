"""Reads a line as the answer to a question."""

import re
import unicodedata
from functools import partial
from typing import NamedTuple

from flower_ls.cli import limits
from flower_ls.domain.questions import Question
from flower_ls.protocol.messages import AnswerParams

YES = ("y", "yes", "ok")
NO = ("n", "no")
_YES_OR_NO = {"appeal": ("approve", "reject"), "permission": ("allow", "deny")}
_AMOUNT = re.compile(r"\$ *(\S*)")


class Unclear(Exception):
    """The line is no answer. The message says what would be one."""


class NewBudget(NamedTuple):
    """The line changes the budget, and leaves the question open."""

    usd: float | None


def normal(typed: str) -> str:
    """`typed` without the differences of case and width, so that ２ from an input method is 2."""
    return unicodedata.normalize("NFKC", typed).casefold()


def read_reply(task_id: str, question: Question, typed: str, *, attended: bool) -> AnswerParams | NewBudget:
    answer = partial(AnswerParams, task_id=task_id, question_id=question.question_id)
    word = normal(typed)
    for number, option in enumerate(question.options, 1):
        if word in (str(number), option.id):
            return answer(option=option.id)
    if question.kind == "clarify":
        return answer(text=typed) if typed else answer(skip=True)
    # Skipping any other kind stops the task or drops an edit, which a stray Enter must not do.
    if not typed and not attended:
        return answer(skip=True)
    if question.kind == "approval" and word in YES:
        return answer(option="approve")
    if question.kind in _YES_OR_NO and word in (*YES, *NO):
        return answer(option=_YES_OR_NO[question.kind][word in NO])
    if question.kind in ("approval", "budget") and (amount := _AMOUNT.fullmatch(word)):
        usd = _budget(amount[1])
        return NewBudget(usd) if question.kind == "approval" else answer(option="raise", budget_usd=usd)
    # Text sends a model off to revise the goal, at a price: a slip of the finger is not worth that.
    if question.free_text and word and not word.isdecimal() and word not in (*YES, *NO):
        return answer(text=typed)
    otherwise = ", or say in words what should change" if question.free_text else ""
    if question.kind == "budget":
        otherwise = ", or with a new budget such as $40"
    raise Unclear(f"Answer with a number from 1 to {len(question.options)}{otherwise}.")


def _budget(amount: str) -> float | None:
    try:
        return limits.dollars(amount)
    except ValueError:
        raise Unclear("A budget is an amount such as $40 or $0.50, or $none for no limit.") from None
