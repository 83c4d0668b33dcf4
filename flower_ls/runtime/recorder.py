"""Writes what happens in a turn to the journal, and makes the decisions that a turn asks for."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import anyio

from flower_ls.domain import entries as e
from flower_ls.domain import prices, shell
from flower_ls.domain.faults import Fault
from flower_ls.domain.record import Json
from flower_ls.domain.text import head_and_tail, one_line
from flower_ls.domain.tools import FILE_WRITERS, OUR_PREFIX, SUBMIT_HANDOFF
from flower_ls.runtime.clock import iso
from flower_ls.runtime.gauge import Gauge
from flower_ls.runtime.lineage import Lineage
from flower_ls.runtime.notes import EDITABLE
from flower_ls.runtime.repeats import Repeats
from flower_ls.runtime.task import Delta
from flower_ls.runtime.wording import message
from flower_ls.workspace.rules import nested_names, read_rules

SILENCE_S = 60
"""After this long without a word from the model, the task shows that it waits."""

WARN_AT = 0.8
"""The share of the budget that draws a warning."""

_TELLING = ("command", "job", "question", "statement", "goal", "pattern", "url", "query", "skill")


class Recorder:
    """The listener of one turn, but for the decision between rounds. `level` is its first request's size."""

    def __init__(self, lineage: Lineage, level: int) -> None:
        self.lineage = lineage
        self.responses = 0
        self.gauge = Gauge(level)
        self.repeats = Repeats()
        self._run, self._task, self._session = lineage.run, lineage.run.task, lineage.state.started
        self._awaiting = False
        self._sign_of_life = anyio.Event()

    def awaits_model(self, waiting: bool) -> None:
        self._awaiting = waiting
        self._sign_of_life.set()
        self._run.go_on(self)

    async def show_silence(self) -> None:
        """The binary gives up on a silent stream and asks again; until then, say what is going on."""
        while True:
            self._sign_of_life = anyio.Event()
            async with anyio.create_task_group() as group:
                if self._awaiting:
                    group.start_soon(self._silence)
                await self._sign_of_life.wait()
                group.cancel_scope.cancel()

    async def _silence(self) -> None:
        await self._task.clock.sleep(SILENCE_S)
        text = f"The model has sent the {self._session.role} nothing for {SILENCE_S} s."
        self._run.wait(self, "silence", f"{text} If the connection stays silent, the request is sent again.")

    def writes(self, text: str) -> None:
        self._task.show(Delta(self._session.role, self.lineage.job_id, text))

    def said(self, text: str) -> None:
        self.gauge.add_output(text)
        self._remark(e.Said, text=text)

    def called(self, call_id: str, tool: str, arguments: Json) -> None:
        self.gauge.add_output(str(arguments))
        self.repeats.called(call_id, tool, arguments)
        path = self._path_in(arguments)
        if path and path.is_relative_to(self._task.site.workspace):
            path = path.relative_to(self._task.site.workspace)
        telling = next((arguments[name] for name in _TELLING if name in arguments), path or "")
        summary = head_and_tail(str(telling), 1000) if tool == "Bash" else one_line(str(telling), 200)
        shown = tool.removeprefix(OUR_PREFIX)
        self._remark(
            e.ToolCalled, call_id=call_id, tool=shown, summary=summary, path=path and path.as_posix()
        )

    def returned(self, call_id: str, text: str, is_error: bool) -> None:
        self.gauge.add_result(text)
        self.repeats.returned(call_id, text, is_error)
        self._remark(e.ToolReturned, call_id=call_id, text=head_and_tail(text, 2000), is_error=is_error)

    def spent(self, model: str, reported: prices.Tokens, exact: bool, in_turn: bool) -> None:
        self.responses += exact
        state, session, aside = self._task.state, self._session, self._run.aside
        tokens = self.gauge.correct(reported) if in_turn else reported
        price = prices.listed_price(model, self._run.settings.prices)
        cost = prices.cost_of(tokens, price or prices.UNKNOWN_MODEL)
        estimated = price is None or not exact or tokens != reported
        self._task.record(
            e.Spent(
                key=session.key,
                role=session.role,
                step=session.step,
                round=state.step_state(session.step).attempt,
                job_id=self.lineage.job_id,
                model=model,
                tokens=tokens,
                cost_usd=cost,
                estimated=estimated,
                total_usd=state.cost_usd + (0 if aside else cost),
                total_estimated=state.estimated or (estimated and not aside),
                aside=aside,
                in_turn=in_turn,
            )
        )
        budget = state.options.budget_usd
        if budget and state.cost_usd < WARN_AT * budget <= self._task.state.cost_usd:
            text = f"The task has spent {WARN_AT:.0%} of its budget of {prices.dollars(budget)}."
            self._task.record(e.Warned(code="budget", text=text))

    def retries(self, fault: Fault) -> None:
        self.faulted(fault, fault.retry_after_s)

    def faulted(self, fault: Fault, retry_in_s: float | None) -> None:
        """Records a failed request. With `retry_in_s` the task waits, until the model is next heard from."""
        session, text = self._session, head_and_tail(fault.text, 2000)
        retry_at = None if retry_in_s is None else iso(self._task.clock.now() + timedelta(seconds=retry_in_s))
        self._task.record(
            e.Faulted(
                key=session.key,
                role=session.role,
                step=session.step,
                fault=fault.kind,
                text=text,
                retry_at=retry_at,
            )
        )
        if retry_in_s is not None:
            reason = "transient" if fault.kind == "crash" else fault.kind
            self._run.wait(self, reason, one_line(fault.text, 300), retry_in_s)

    def warns(self, code: str, text: str) -> None:
        self._task.warn(code, text)

    def refusal(self, tool: str, arguments: Json) -> str | None:
        if self.lineage.state.handoff and tool != OUR_PREFIX + SUBMIT_HANDOFF:
            return "Your context is full. Only the handoff can be written now."
        path = self._path_in(arguments) if tool in FILE_WRITERS else None
        if path and path.name in EDITABLE and path.is_relative_to(self._task.site.workbench.root / "notes"):
            return "Only the user changes the brief and the goal. If one is wrong, say so in your report."
        return None

    def note_for(self, tool: str, arguments: Json) -> str:
        """The rules of a folder, when the session first works in it."""
        workspace, session = self._task.site.workspace, self.lineage.state
        named = [arguments.get(field) for field in ("file_path", "notebook_path", "path")]
        named += shell.words(str(arguments.get("command", ""))) if tool == "Bash" else []
        found = nested_names(workspace, (each for each in named if isinstance(each, str)))
        if not (names := tuple(name for name in found if name not in session.rules)):
            return ""
        rules, problems = read_rules(workspace, names)
        for problem in problems:
            self._task.warn("rules", problem)
        self._task.record(e.RulesGiven(key=self.lineage.key, role=self._session.role, names=names))
        self.gauge.add_result(note := message("nested_rules", rules=rules))
        return note

    def _path_in(self, arguments: Json) -> Path | None:
        path = arguments.get("file_path") or arguments.get("notebook_path")
        if not isinstance(path, str) or "\0" in path:
            return None
        return (self._task.site.workspace / path).resolve()

    def _remark(self, kind: Callable[..., e.Remark], **fields: object) -> None:
        if not self._run.aside:
            session = self._session
            self._task.record(kind(key=session.key, role=session.role, job_id=self.lineage.job_id, **fields))
