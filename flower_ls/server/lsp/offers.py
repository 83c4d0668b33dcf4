"""What can be done from goal.md as the task stands. Each offer is a code lens and a code action."""

from collections.abc import Iterator
from typing import NamedTuple

from flower_ls.domain.record import Json
from flower_ls.runtime.admission import has_news
from flower_ls.server.lsp.sheet import Sheet, cost_and_budget


class Offer(NamedTuple):
    title: str
    command: str
    argument: Json
    lines: range | None = None
    """Those of its check. Without them it is the whole task's."""


def offers(sheet: Sheet, task_id: str, *, own_ui: bool) -> Iterator[Offer]:
    state, task = sheet.state, {"taskId": task_id}
    for question in state.open_questions:
        if question.kind == "approval":
            answer = {**task, "questionId": question.question_id, "option": "approve"}
            yield Offer("Approve", "flower.answer", answer)
    if state.open_questions and not own_ui:
        yield Offer("Answer…", "flower.ask", task)
    runnable = [row for row in sheet.rows if row.check.command] if state.approved_goal else []
    if runnable:
        yield Offer("Run all", "flower.verify", task)
    if state.active:
        yield Offer("Stop", "flower.stop", task)
    elif state.status.status != "done" or has_news(state):
        yield Offer("Resume", "flower.resume", task)
    yield Offer(cost_and_budget(state), "flower.showCost", task)
    for row in runnable:
        yield run_check(task_id, row.check.id)._replace(lines=row.lines)


def run_check(task_id: str, check_id: str) -> Offer:
    return Offer("Run check", "flower.verify", {"taskId": task_id, "checkIds": [check_id]})
