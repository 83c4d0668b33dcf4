"""Answers the requests for hints, hovers, lenses and actions. Outside goal.md there is next to nothing."""

from collections.abc import Callable
from typing import Any

from flower_ls.runtime.task import Task
from flower_ls.server.documents import Documents
from flower_ls.server.lsp import params as p
from flower_ls.server.lsp.evidence import evidence
from flower_ls.server.lsp.marks import Place
from flower_ls.server.lsp.offers import run_check
from flower_ls.server.lsp.sheet import Sheet
from flower_ls.server.lsp.texts import file_of


class Inline:
    def __init__(self, documents: Documents, *, markdown: bool) -> None:
        self._documents, self._board, self._markdown = documents, documents.board, markdown

    async def hints(self, params: p.InRange) -> list[Any]:
        if (task := await self._task(params)) is None:
            return []
        sheet = self._board.sheet(task)
        hints = (hint for hint in sheet.hints() if hint.line in params.range.lines)
        return [self._board.shapes.hint(hint, _place(params, sheet, hint.line)) for hint in hints]

    async def hover(self, params: p.AtPosition) -> Any:
        if (task := await self._task(params)) is None:
            return None
        sheet, line = self._board.sheet(task), params.position.line + 1
        if (row := next((row for row in sheet.rows if line in row.lines), None)) is None:
            return None
        text = evidence(task, row, markdown=self._markdown)
        return self._board.shapes.hover(text, _place(params, sheet, line))

    async def lenses(self, params: p.InDocument) -> list[Any]:
        if (task := await self._task(params)) is None:
            return []
        sheet = self._board.sheet(task)
        return [
            self._board.shapes.lens(each, _place(params, sheet, each.lines[0] if each.lines else sheet.title))
            for each in self._board.offers(task, sheet)
        ]

    async def actions(self, params: p.ForActions) -> list[Any]:
        if params.context.only:  # ours have no kind, so that no fix-on-save can approve a goal
            return []
        asked = params.range.lines
        if task := await self._task(params):
            offers = self._board.offers(task, self._board.sheet(task))
            here = [each for each in offers if each.lines and any(line in asked for line in each.lines)]
            found = [*here, *(each for each in offers if each.lines is None)]
        else:
            found = [
                run_check(task.id, mark.code)._replace(title=f"Run check {mark.code}")
                for task, shown in self._board.tasks.items()
                for mark in shown.marks
                if mark.place.uri == params.text_document.uri and mark.place.line in asked
                if _has_command(task, mark.code)
            ]
        return [self._board.shapes.action(offer) for offer in found]

    async def _task(self, params: p.InDocument) -> Task | None:
        path = file_of(params.text_document.uri)
        if path is None or path.name != "goal.md":
            return None
        await self._documents.task_of(path)
        if task := self._board.task_at(path):
            self._documents.freshen_now_and_then()
        return task


REQUESTS: dict[str, tuple[type[Any], Callable[[Inline, Any], Any]]] = {
    "textDocument/inlayHint": (p.InRange, Inline.hints),
    "textDocument/hover": (p.AtPosition, Inline.hover),
    "textDocument/codeLens": (p.InDocument, Inline.lenses),
    "textDocument/codeAction": (p.ForActions, Inline.actions),
}


def _place(params: p.InDocument, sheet: Sheet, line: int) -> Place:
    return Place.on(params.text_document.uri, sheet.lines, line)


def _has_command(task: Task, check_id: str) -> bool:
    goal = task.state.approved_goal
    return goal is not None and any(check.id == check_id and check.command for check in goal.checks)
