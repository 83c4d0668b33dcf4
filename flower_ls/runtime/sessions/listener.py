"""Observes one turn: journals its events, and decides whether calls may run and the turn continues."""

import os
import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path

import anyio
from msgspec.structs import replace

from flower_ls.agent.listener import Continue, Ended, Paused
from flower_ls.config.places import user_home
from flower_ls.domain import entries as e
from flower_ls.domain import prices, shell
from flower_ls.domain.faults import Fault
from flower_ls.domain.guards import commands as guards
from flower_ls.domain.prices import Tokens
from flower_ls.domain.record import Json
from flower_ls.domain.tampering.files import configures_tests, is_test
from flower_ls.domain.text import head_and_tail, one_line
from flower_ls.domain.tools import FILE_WRITERS, OUR_PREFIX, READ_TOOLS, SUBMIT_HANDOFF, has_effects
from flower_ls.domain.window import tokens_in
from flower_ls.prompts import message
from flower_ls.runtime.checks.tampering import changed_tests
from flower_ls.runtime.sessions import budget, handoffs, permissions
from flower_ls.runtime.sessions.editor_errors import WorkersErrors
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.messages import News, deliveries
from flower_ls.runtime.sessions.project_notes import objection_to_overwrite
from flower_ls.runtime.sessions.repeats import Loop, Repeats
from flower_ls.runtime.task.errors import StepAbort
from flower_ls.runtime.task.guards import objection_to_command, objection_to_write
from flower_ls.runtime.task.head import require_same_head
from flower_ls.runtime.task.store import Write
from flower_ls.runtime.task.task import Delta, iso
from flower_ls.runtime.task.write_lock import keep_both_versions
from flower_ls.workspace.rules import Rules
from flower_ls.workspace.sandbox import ADVICE


class ContextGauge:
    def __init__(self, level: int) -> None:
        self._request = level
        self._output = self._results = 0

    @property
    def level(self) -> int:
        """The size that the next request would have."""
        return self._request + self._output + self._results

    def add_output(self, text: str) -> None:
        self._output += tokens_in(text)

    def add_result(self, text: str) -> None:
        self._results += tokens_in(text)

    def correct(self, reported: Tokens) -> Tokens:
        """Records a response's usage, and returns it with missing counts replaced by estimates."""
        self._request, self._output = reported.context or self._request, reported.output or self._output
        return replace(
            reported, input=reported.input if reported.context else self._request, output=self._output
        )

    def next_round(self) -> None:
        self._request, self._output, self._results = self.level, 0, 0


SILENCE_S = 60
"""After this long without output from the model, the task is shown as waiting."""

WARN_AT = 0.8
"""The share of the budget that triggers a warning."""

_WRITING_ROUNDS = 2
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")
_SUMMARY_FIELDS = ("command", "job", "question", "statement", "goal", "pattern", "url", "query", "skill")


class TurnListener:
    """`level` is the size of the turn's first request."""

    def __init__(self, lineage: Lineage, level: int, repeats: Repeats) -> None:
        self.lineage = lineage
        self.model = lineage.model
        self.responses = 0
        self.gauge = ContextGauge(level)
        self.repeats = repeats
        self._run, self._task, self._session = lineage.run, lineage.task, lineage.state.started
        self._mask, self._masked = self._task.secrets.mask, self._task.secrets.streaming()
        self._gap = ""
        self._awaiting = False
        self._activity = anyio.Event()
        self.write_lock = lineage.run.writing(is_command=False) if lineage.spec.writes else None
        self._rules = Rules(lineage.tree.folder)
        self._rounds = 0
        self._inputs: dict[str, tuple[str, str]] = {}
        self._before: dict[str, str | None] = {}
        self._between: dict[str, tuple[str, str]] = {}
        """The snapshots around each call during which files changed."""
        self._blocked: list[str] = []
        """The paths that the sandbox kept from this round's calls."""
        self._maybe_edited: set[str] = set()
        """This round's paths of file tools, and an empty one after a command that names tests."""
        self._edited_tests: set[str] = set()
        self._file_news_heard = len(lineage.task.state.file_news)
        self._editor_errors = WorkersErrors(lineage)

    def awaits_model(self, waiting: bool) -> None:
        self._awaiting = waiting
        self._activity.set()
        self._run.end_wait(self)

    async def show_silence(self) -> None:
        """Reports a silent stream to the user until the binary times out and retries."""
        while True:
            self._activity = anyio.Event()
            async with anyio.create_task_group() as group:
                if self._awaiting:
                    group.start_soon(self._silence)
                await self._activity.wait()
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
        self._gap = "\n\n" if self._run.aside else ""  # no journal entry separates the oracle's texts
        self.gauge.add_output(text)
        self._remark(e.Said, text=text)

    def called(self, call_id: str, tool: str, arguments: Json) -> None:
        self.gauge.add_output(str(arguments))
        self.repeats.called(call_id, tool, arguments)
        named = (f"'{arguments[name]}'" for name in ("file_path", "path") if name in arguments)
        self._inputs[call_id] = tool, " ".join([str(arguments.get("command", "")), *named])
        path = self.path_in(arguments)
        for folder in (self.lineage.tree.folder, self._task.workspace):
            path = path.relative_to(folder) if path and path.is_relative_to(folder) else path
        shown_input = self._mask(
            str(next((arguments[name] for name in _SUMMARY_FIELDS if name in arguments), path or ""))
        )
        summary = head_and_tail(shown_input, 1000) if tool == "Bash" else one_line(shown_input, 200)
        shown = tool.removeprefix(OUR_PREFIX)
        self._remark(
            e.ToolCalled, call_id=call_id, tool=shown, summary=summary, path=path and path.as_posix()
        )

    def returned(self, call_id: str, text: str, is_error: bool) -> None:
        self.gauge.add_result(text)
        self._run.spill.scrub(text)
        text = self._mask(text)
        self.repeats.returned(call_id, text, is_error)
        tool, given = self._inputs.pop(call_id, ("", ""))
        if (sandbox := self.lineage.shell.sandbox) and (is_error or tool not in READ_TOOLS):
            self._blocked += sandbox.blocked(given, text)
        shown, between = head_and_tail(text, 2000), self._between.pop(call_id, None)
        self._remark(e.ToolReturned, call_id=call_id, text=shown, is_error=is_error, between=between)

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
        """Records a failed request. With `retry_in_s`, the task is waiting until the model responds."""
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
                address=self._run.settings.shown_url,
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

    async def refusal(self, call_id: str, tool: str, arguments: Json) -> str | None:
        lineage, run = self.lineage, self.lineage.run
        if lineage.state.handoff and tool != OUR_PREFIX + SUBMIT_HANDOFF:
            return "Your context is full. Only the handoff can be written now."
        folder, objection = lineage.tree.folder, None
        if tool in FILE_WRITERS:
            objection = objection_to_write(self.path_in(arguments), folder, run.task.workbench)
            name = lineage.tree.name_of(self.path_in(arguments) or Path())
            objection = objection or (objection_to_overwrite(lineage, name) if tool == "Write" else None)
            self._maybe_edited.update(filter(None, [name]))
        elif tool == "Read" and str(arguments.get("file_path")).lower().endswith(_IMAGES):
            objection = message("no_images") if self.model in run.text_only_models else None
        elif tool == "Bash":
            command = str(arguments.get("command", ""))
            if re.search("test|spec", command) and not shell.only_looks(command):
                self._maybe_edited.add("")
            objection = objection_to_command(
                command,
                folders=(folder, run.task.workspace),
                settings=run.settings,
                options=run.state.options,
            )
        objection = objection or await permissions.denial(lineage, self.write_lock, call_id, tool, arguments)
        if not objection and self.write_lock and has_effects(tool):
            await require_same_head(run)
            if write := self._write_of(tool, arguments):
                await self.write_lock.begin(call_id, write)
                self._before[call_id] = None if lineage.copy else self._task.state.tree
        return objection

    def _write_of(self, tool: str, arguments: Json) -> Write | None:
        """What the call may do to the task's tree."""
        tree, command = self._task.tree, str(arguments.get("command", "")) if tool == "Bash" else ""
        if tool in FILE_WRITERS:
            name = tree.name_of(self.path_in(arguments) or Path())
            return Write("file", name) if name and not name.startswith(".flower/") else None
        if command and shell.only_looks(command):
            return None
        if self.lineage.copy:  # it can still reach the tree, but the user is more likely to be at work there
            return Write("command" if str(tree.folder) in command else "background")
        # The guards have allowed it, so only a commit or a switch can be refused without the user's leave.
        may_move = bool(self._run.state.options.allow_git) and guards.objection(
            command, workspace=str(tree.folder)
        )
        return Write("command", moves_head=bool(may_move))

    async def call_ended(self, call_id: str | None, *, leaves_processes: bool) -> None:
        if self.write_lock:
            await self.write_lock.end(call_id, leaves_processes=leaves_processes)
        before, after = self._before.pop(call_id or "", None), self._task.state.tree
        if call_id and before and after and before != after:
            self._between[call_id] = before, after

    def note_for(self, tool: str, arguments: Json) -> str:
        """The rules for a folder or file type, the first time the session works on it."""
        lineage, task = self.lineage, self.lineage.task
        named = [arguments.get(field) for field in ("file_path", "notebook_path", "path")]
        named += shell.words(str(arguments.get("command", ""))) if tool == "Bash" else []
        found = self._rules.specific(each for each in named if isinstance(each, str))
        if not (names := tuple(name for name in found if name not in lineage.state.rules)):
            return ""
        rules, problems = self._rules.read(names)
        for problem in problems:
            task.warn("rules", problem)
        task.record(e.RulesGiven(key=lineage.key, role=lineage.spec.name, names=names))
        self.gauge.add_result(note := message("nested_rules", rules=rules))
        return note

    def pause(self) -> Paused | None:
        lineage, level = self.lineage, self.gauge.level
        out_of_money = lineage.is_over_its_cap or (not lineage.run.aside and budget.must_wait(lineage.run))
        return (
            Paused(level)
            if out_of_money or (not lineage.state.handoff and handoffs.is_full(lineage, level))
            else None
        )

    async def between_rounds(self, *, must_end: bool) -> Continue | Paused | Ended:
        lineage, run, level = self.lineage, self.lineage.run, self.gauge.level
        if lineage.spec.writes and not lineage.copy:
            await keep_both_versions(run.task)
        await require_same_head(run)
        self.gauge.next_round()
        self._rounds += 1
        if self.repeats.loop and not lineage.state.handoff:
            return self._end_loop(self.repeats.loop)
        if paused := self.pause():
            return paused
        if lineage.state.handoff:
            return Continue() if self._rounds < _WRITING_ROUNDS and not must_end else Ended("", ())
        handoffs.note_level(lineage, level)
        if must_end:
            return Paused(level)
        news = self._news() if lineage.gets_updates else News()
        run.task.record(*deliveries(lineage.key, lineage.spec, news))
        notes = [news.text, self.repeats.take_warning(), self._note_on_sandbox(), await self._note_on_tests()]
        notes.append(await self._editor_errors.note())
        return Continue("\n\n".join(filter(None, notes)))

    def _note_on_sandbox(self) -> str:
        paths, self._blocked, sandbox = self._blocked, [], self.lineage.shell.sandbox
        for path in paths:
            self._task.warn("sandbox", f"The sandbox kept the {self._session.role} from {path}. {ADVICE}")
        return message("sandbox", paths=paths, keeps_writes=sandbox.keeps_writes) if paths and sandbox else ""

    async def _note_on_tests(self) -> str:
        """Tells a worker, once for each file, that proof will put back a test that it has changed."""
        lineage, state = self.lineage, self._task.state
        paths, self._maybe_edited = self._maybe_edited, set()
        job, goal = state.jobs.get(lineage.job_id or ""), state.goal
        if not (job and goal and state.first_tree and state.options.proof):
            return ""
        if not any(not path or is_test(path) or configures_tests(path) for path in paths):
            return ""
        changed = await changed_tests(
            lineage.tree.snapshots, state.first_tree, job.started.tree, await lineage.snapshot(), goal
        )
        new = [path for path in changed if path not in self._edited_tests and (path in paths or "" in paths)]
        self._edited_tests.update(new)
        return message("edited_tests", paths=new) if new else ""

    def _news(self) -> News:
        state = self.lineage.task.state
        heard, self._file_news_heard = self._file_news_heard, len(state.file_news)
        return News(
            messages=state.messages[self.lineage.state.messages_heard :], files=state.file_news[heard:]
        )

    def _end_loop(self, loop: Loop) -> Ended:
        lineage, spec = self.lineage, self.lineage.spec
        report = loop.report
        self.repeats.reset()
        if not (lineage.job_id or spec.submits or spec.plans):  # nobody would read its report
            raise StepAbort(report, reason="no_progress")
        lineage.task.record(
            e.Warned(code="repeating", text=f"The {spec.name} was stopped: it kept repeating one call.")
        )
        return Ended(report, ())
