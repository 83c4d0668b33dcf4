"""What is shown on the lines of goal.md, worked out from a task's state and the text in the editor."""

import re
from collections.abc import Iterator

from lsprotocol import types
from pygls.workspace import PositionCodec

from flower_ls.domain import goal_text
from flower_ls.domain.goal import Check, revise
from flower_ls.domain.prices import dollars
from flower_ls.domain.state import TaskState
from flower_ls.domain.verdict import CheckResult

_LABELS = {"achieved": "✓ achieved", "not_achieved": "✗ not achieved", "unachievable": "! unachievable"}


def _remark(result: CheckResult) -> str:
    remarks = {
        "flaky": result.flaky,
        "timed out": result.timed_out,
        "not run yet": result.deferred,
        "appealed": result.original,
    }
    return "".join(f" · {remark}" for remark, applies in remarks.items() if applies)


class Annotations:
    def __init__(self, state: TaskState, text: str, codec: PositionCodec) -> None:
        self._state, self._codec = state, codec
        self._lines = re.split(r"\r\n|\r|\n", text)  # LSP's line ends; str.splitlines knows more
        self._problem: goal_text.GoalSyntaxError | None = None
        self._checks: tuple[Check, ...] = ()
        try:
            # The editor's text may differ from the goal in force, so its checks are matched to that goal's.
            self._checks = revise(state.goal, text, *goal_text.parse(text)).checks
        except goal_text.GoalSyntaxError as problem:
            self._problem = problem

    def diagnostics(self) -> list[types.Diagnostic]:
        if self._problem:
            message = f"{self._problem.problem} The last good revision stays in force."
            return [
                self._diagnostic(self._problem.line, message, types.DiagnosticSeverity.Error, "invalid_goal")
            ]
        found = []
        for check, result in self._results():
            if result.state != "achieved":
                failed = result.state == "not_achieved"
                severity = types.DiagnosticSeverity.Error if failed else types.DiagnosticSeverity.Warning
                message = f"{self._label(result.state)[2:].capitalize()}: {result.reason}"
                found.append(self._diagnostic(check.line, message, severity, check.id))
        return found

    def hints(self) -> list[types.InlayHint]:
        state, verdict = self._state, self._state.verdict
        standing = f"{self._label(verdict.state)} in round {verdict.round}" if verdict else "not judged yet"
        cost = ("about " if state.estimated else "") + dollars(state.cost_usd)
        title = next((number for number, line in enumerate(self._lines, start=1) if line.startswith("#")), 1)
        return [
            self._hint(title, f"{standing} · {cost}", state.status.message),
            *(
                self._hint(check.line, self._label(result.state) + _remark(result), result.reason)
                for check, result in self._results()
            ),
        ]

    def _results(self) -> Iterator[tuple[Check, CheckResult]]:
        results = {result.id: result for result in self._state.verdict.checks} if self._state.verdict else {}
        return ((check, results[check.id]) for check in self._checks if check.id in results)

    def _label(self, state: str) -> str:
        return _LABELS[state] + (" (stale)" if self._state.verdict and self._state.verdict.stale else "")

    def _range(self, line: int) -> types.Range:
        index = min(line, len(self._lines)) - 1
        text = self._lines[index].rstrip()
        start, end = len(text) - len(text.lstrip()), self._codec.client_num_units(text)
        return types.Range(
            types.Position(index, self._codec.client_num_units(text[:start])), types.Position(index, end)
        )

    def _diagnostic(
        self, line: int, message: str, severity: types.DiagnosticSeverity, code: str
    ) -> types.Diagnostic:
        return types.Diagnostic(
            range=self._range(line), message=message, severity=severity, code=code, source="flower"
        )

    def _hint(self, line: int, label: str, tooltip: str | None) -> types.InlayHint:
        # As plain text: the reason is a model's.
        plain = types.MarkupContent(kind=types.MarkupKind.PlainText, value=tooltip) if tooltip else None
        return types.InlayHint(position=self._range(line).end, label=label, tooltip=plain, padding_left=True)
