"""Writes what happens in a turn to the journal."""

import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path

import anyio

from flower_ls.config.places import user_home
from flower_ls.domain import entries as e
from flower_ls.domain import prices
from flower_ls.domain.faults import Fault
from flower_ls.domain.record import Json
from flower_ls.domain.text import head_and_tail, one_line
from flower_ls.domain.tools import OUR_PREFIX
from flower_ls.runtime.clock import iso
from flower_ls.runtime.sessions.gauge import Gauge
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.repeats import Repeats
from flower_ls.runtime.task import Delta

SILENCE_S = 60
"""After this long without a word from the model, the task shows that it waits."""

WARN_AT = 0.8
"""The share of the budget that draws a warning."""

_TELLING = ("command", "job", "question", "statement", "goal", "pattern", "url", "query", "skill")


class Recorder:
    """The listener of one turn, but for its decisions. `level` is its first request's size."""

    def __init__(self, lineage: Lineage, level: int, repeats: Repeats) -> None:
        self.lineage = lineage
        self.model = lineage.model
        self.responses = 0
        self.gauge = Gauge(level)
        self.repeats = repeats
        self._run, self._task, self._session = lineage.run, lineage.run.task, lineage.state.started
        self._mask, self._masked = self._task.site.secrets.mask, self._task.site.secrets.streaming()
        self._gap = ""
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
        if text := self._masked(text):
            self._run.show(Delta(self._session.role, self.lineage.job_id, self._gap + text))
            self._gap = ""

    def said(self, text: str) -> None:
        self.writes("")
        self._gap = "\n\n" if self._run.aside else ""  # no entry tells the oracle's texts apart
        self.gauge.add_output(text)
        self._remark(e.Said, text=text)

    def called(self, call_id: str, tool: str, arguments: Json) -> None:
        self.gauge.add_output(str(arguments))
        self.repeats.called(call_id, tool, arguments)
        path = self.path_in(arguments)
        for folder in (self.lineage.tree.folder, self._task.site.workspace):
            path = path.relative_to(folder) if path and path.is_relative_to(folder) else path
        telling = self._mask(
            str(next((arguments[name] for name in _TELLING if name in arguments), path or ""))
        )
        summary = head_and_tail(telling, 1000) if tool == "Bash" else one_line(telling, 200)
        shown = tool.removeprefix(OUR_PREFIX)
        self._remark(
            e.ToolCalled, call_id=call_id, tool=shown, summary=summary, path=path and path.as_posix()
        )

    def returned(self, call_id: str, text: str, is_error: bool) -> None:
        self.gauge.add_result(text)
        self._run.spill.scrub(text)
        text = self._mask(text)
        self.repeats.returned(call_id, text, is_error)
        self._remark(e.ToolReturned, call_id=call_id, text=head_and_tail(text, 2000), is_error=is_error)

    def spent(self, model: str, reported: prices.Tokens, exact: bool, in_turn: bool) -> None:
        self.responses += exact
        state, session, aside = self._task.state, self._session, self._run.aside
        tokens = self.gauge.correct(reported) if in_turn else reported
        price = prices.listed_price(model, self._run.settings.prices)
        cost = prices.cost_of(tokens, price or prices.assumed_price(model))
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
        session, text = self._session, head_and_tail(self._mask(fault.text), 2000)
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
            self._run.wait(self, reason, one_line(text, 300), retry_in_s)

    def warns(self, code: str, text: str) -> None:
        self._task.warn(code, text)

    def loaded(self, plugins: Sequence[str], skills: Sequence[str], servers: Sequence[str]) -> None:
        parts = {"Plugins": plugins, "Skills": skills, "MCP servers": servers}
        text = " ".join(f"{name}: {', '.join(sorted(each))}." for name, each in parts.items() if each)
        self._task.note_loaded(self._session.role, text)

    def path_in(self, arguments: Json) -> Path | None:
        """The real path that a file tool is called with."""
        path = arguments.get("file_path") or arguments.get("notebook_path")
        if not isinstance(path, str) or "\0" in path:
            return None
        home = user_home(self._run.settings.command_environ()) if path.lstrip().startswith("~") else None
        path = f"{home}{path.strip()[1:]}" if home and path.strip()[:2] in ("~", "~/") else path.strip()
        return Path(os.path.realpath(self.lineage.tree.folder / path))

    def _remark(self, kind: Callable[..., e.Remark], **fields: object) -> None:
        if not self._run.aside:
            session = self._session
            self._task.record(kind(key=session.key, role=session.role, job_id=self.lineage.job_id, **fields))
