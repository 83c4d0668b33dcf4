"""Turns one task's notifications into the editor's session updates."""

from collections.abc import Sequence
from pathlib import Path

from acp import schema as s
from msgspec.structs import replace

from flower_ls.cli.acp import views
from flower_ls.cli.acp.editor import Editor
from flower_ls.cli.acp.markdown import TEXT, Prose, paragraphs, prose, verbatim
from flower_ls.cli.acp.tool_calls import Content, ToolCalls, diffs, kind_of, note, output, title
from flower_ls.cli.client import Client, is_live, without_mark
from flower_ls.cli.connection import Refused
from flower_ls.cli.messages import price
from flower_ls.cli.views import events
from flower_ls.cli.views.formatting import words
from flower_ls.cli.views.questions import UNANSWERED
from flower_ls.cli.views.status_line import Streamed
from flower_ls.domain.findings import Finding
from flower_ls.domain.plan import Milestone
from flower_ls.domain.record import Record
from flower_ls.domain.tools import FILE_WRITERS
from flower_ls.domain.verdict import CheckResult, CommandRun, Verdict
from flower_ls.protocol import notifications as n
from flower_ls.protocol.messages import ChangesParams, StateResult

_REPLAYED_DIFFS = 20


class Speech:
    """One message of a model, which arrives in pieces and then in full."""

    def __init__(self, editor: Editor) -> None:
        self._editor, self._streamed, self._prose = editor, Streamed(), Prose()

    def add(self, piece: str) -> None:
        self._editor.say(self._prose.add(self._streamed.add(piece)), self)

    def end(self, whole: str = "") -> None:
        self._editor.say(self._prose.add(self._streamed.end(whole)) + self._prose.end(), self)


class Progress:
    def __init__(self, editor: Editor, state: StateResult) -> None:
        self.echoes = True
        """Whether the user's texts are shown. The editor already has those of its own prompt."""
        self.asked: str | None = None
        """The id of the question that is on the screen as text."""
        self.root = Path(state.copy) if state.copy else editor.folder
        self._editor, self._task_id = editor, state.task_id
        self._has_steps = not state.options.runs_beside
        self._step = ""
        self._calls = ToolCalls(editor)
        self._edited: dict[object, str] = {}
        self._speech: Speech | None = None
        self._lines = events.Progress(verbose=False)
        self._checks = {check.id: check.text for check in state.checks}
        self._goal: n.GoalNotice | None = None
        self._windows: dict[str | None, int | None] = {None: state.window}
        self._last_answer: str | None = None

    async def replay(self, client: Client, state: StateResult, notices: Sequence[Record]) -> None:
        """Shows past entries. Only the last edits have diffs, since each takes several requests."""
        edits = [each.seq for each in notices if isinstance(each, n.EventNotice) and each.between]
        without_diff = set(edits[:-_REPLAYED_DIFFS])
        for notice in notices:
            match notice:
                case n.CostNotice() | n.EventNotice(kind="plan" | "retry"):
                    pass
                case n.EventNotice() if notice.seq in without_diff:
                    await self.show(client, replace(notice, between=None))
                case _:
                    await self.show(client, notice)
        if state.milestones:
            self._plan(state.milestones)
        self._editor.usage(self._task_id, state.cost_usd, state.context, state.window)

    async def show(self, client: Client, notice: Record) -> None:
        match notice:
            case n.DeltaNotice(job_id=None) if notice.role not in ("check", "oracle"):
                self._speech = self._speech or Speech(self._editor)
                self._speech.add(notice.text)
            case n.EventNotice(kind="tool_result"):
                await self._returned(client, notice)
            case n.EventNotice():
                self._event(notice)
            case n.CostNotice():
                window = self._windows.get(notice.role, self._windows[None])
                self._editor.usage(self._task_id, notice.cost_usd, notice.context, window)
                self._as_printed(notice)
            case n.GoalNotice():
                self._goal, self._checks = notice, {check.id: check.text for check in notice.checks}
            case n.VerdictNotice(stale=False):
                self._verdict(notice)
            case n.VerdictNotice() | n.HandoffNotice(phase="done"):
                self._as_printed(notice)
            case n.QuestionNotice() if notice.state != "open":
                self._closed(notice)
            case n.StatusNotice() if not is_live(notice):
                self.end()
            case n.StatusNotice(status="waiting", message=str(message)) if notice.reason != "question":
                self._editor.say(TEXT.line(message))
            case _:
                pass

    def end(self) -> None:
        """Ends the text and the tool calls that are still open."""
        self._end_speech()
        self._calls.end_all()

    def _event(self, event: n.EventNotice) -> None:
        editor, text = self._editor, (event.text or "").strip()
        match event:
            case n.EventNotice(kind="task") | n.EventNotice(kind="message", state="queued"):
                if self.echoes and text != self._last_answer:
                    editor.user_said(text)
            case n.EventNotice(kind="text", job_id=None):
                self._speech = self._speech or Speech(editor)
                self._end_speech(text)
            case n.EventNotice(kind="text"):  # workers run side by side, so their text is not streamed
                editor.think(paragraphs(f"**Job {event.job_id}**", prose(text)))
            case n.EventNotice(kind="session" | "turn"):
                if event.window:
                    self._windows[event.role] = event.window
            case n.EventNotice(kind="loaded") | n.EventNotice(kind="message", state="delivered"):
                pass
            case n.EventNotice(kind="step"):
                step = words(event.step or "").capitalize() + f", round {event.round}" * bool(event.is_work)
                if event.state == "started" and self._has_steps and step != self._step:
                    self._step = step
                    editor.say(f"### {TEXT.line(step)}")
            case n.EventNotice(kind="tool_call", tool=str(tool)):
                if not events.is_ours(tool):
                    self._called(event, tool, text)
            case n.EventNotice(kind="job", state="started"):
                self._calls.start(event.job_id, f"Job {event.job_id}: {text}", "think", note(prose(text)))
            case n.EventNotice(kind="job"):
                self._calls.end(event.job_id, note(prose(text)), failed=event.state != "done")
            case n.EventNotice(kind="check", check_ids=(check_id,)):
                self._check(check_id, text, event.result)
            case n.EventNotice(kind="plan"):
                self._plan(event.milestones or ())
            case n.EventNotice(kind="approval", state=state):
                if self._goal and state in ("flag", "unattended", "appeal"):
                    commands = views.goal(
                        self._goal.checks, self._goal.suite.run if self._goal.suite else None
                    )
                    editor.say(paragraphs("**Goal**", prose(self._goal.statement), commands))
            case n.EventNotice(kind="copy", job_id=None, path=str(path)):
                self.root = Path(path)
                self._as_printed(event)
            case n.EventNotice(kind="retry" | "error"):
                if event.job_id is None:
                    self._end_speech()
                self._as_printed(event)
            case _:
                self._as_printed(event)

    def _as_printed(self, notice: Record) -> None:
        """Says what the command line prints for it, if anything."""
        for line in self._lines.lines(notice):
            lead = line.lead.plain.strip()  # a speaker, or a mark
            self._editor.say(TEXT.line(f"{lead}{':' * lead[-1:].isalnum()} {line.body.plain}"))

    def _end_speech(self, whole: str = "") -> None:
        if self._speech:
            self._speech.end(whole)
        self._speech = None

    def _called(self, event: n.EventNotice, tool: str, summary: str) -> None:
        kind, key = kind_of(tool), (event.job_id, event.call_id)
        name = summary if kind == "execute" else f"{tool} {summary}"
        command = note(verbatim(summary, "sh")) if kind == "execute" and title(summary) != summary else []
        locations = [s.ToolCallLocation(path=str(self.root / event.path))] if event.path else []
        self._calls.start(key, name or tool, kind, command, locations)
        if tool in FILE_WRITERS and event.path:
            self._edited[key] = event.path

    async def _returned(self, client: Client, event: n.EventNotice) -> None:
        key = (event.job_id, event.call_id)
        edited = self._edited.pop(key, None)
        changed: list[Content] = []
        if event.between and key in self._calls:
            try:
                changes = await client.changes(ChangesParams(task_id=self._task_id, between=event.between))
                # Another worker may have written in the meantime.
                own = tuple(each for each in changes.files if each.path == edited) or changes.files
                changed = await diffs(client, self._task_id, self.root, replace(changes, files=own))
            except Refused as refusal:
                changed = note(TEXT.line(f"The changes cannot be shown. {refusal}"))
        result = [] if edited and changed else output(event.text)
        self._calls.end(key, [*result, *changed], failed=bool(event.is_error))

    def _check(self, check_id: str, command: str, run: CommandRun | None) -> None:
        key = ("check", check_id)
        if run and run.deferred:
            self._editor.say(f"Check {check_id} is deferred until the quick checks pass.")
            return
        if run is None or key not in self._calls:
            command = run.run if run else command
            name = f"Check {check_id}: {self._checks.get(check_id, command)}"
            self._calls.start(key, name, "execute", note(verbatim(command, "sh")))
        if run:
            facts = filter(None, [run.failure, run.tests.summary if run.tests else None])
            self._calls.end(
                key, [*output(run.output), *note(TEXT.line(" · ".join(facts)))], failed=bool(run.failure)
            )

    def _verdict(self, verdict: Verdict) -> None:
        citing: list[Finding | CheckResult] = [*verdict.findings, *verdict.checks]
        cited = [
            s.ToolCallLocation(path=str(self.root / each.path), line=_line(each.line))
            for each in citing
            if each.path
        ]
        self._calls.start(verdict.round, views.verdict_title(verdict), "think", locations=cited)
        self._calls.end(verdict.round, failed=verdict.state != "achieved")
        self._editor.say(views.verdict(verdict))

    def _plan(self, milestones: Sequence[Milestone]) -> None:
        current = next((each for each in milestones if not each.done), None)
        entries = [
            s.PlanEntry(
                content=title(each.text),
                priority="medium",
                status="completed" if each.done else "in_progress" if each is current else "pending",
            )
            for each in milestones
        ]
        self._editor.update(s.AgentPlanUpdate(entries=entries))

    def _closed(self, question: n.QuestionNotice) -> None:
        self._last_answer = question.answer and question.answer.strip()
        if self.asked != question.question_id:
            self._editor.say(views.in_short(question))
        if question.reply is None:
            self._editor.say(UNANSWERED.get(question.state, ""))
        elif self.echoes:
            self._editor.user_said(question.reply)


def _line(number: int | None) -> int | None:
    """A judge may cite any number."""
    return number if number and 0 < number < 2**32 else None


async def ask_oracle(client: Client, editor: Editor, task_id: str, question: str) -> None:
    """Streams the answer to the editor."""
    speech = Speech(editor)
    with client.streaming(
        "oracle", lambda delta: speech.add(delta.text) if delta.task_id == task_id else None
    ):
        result = await client.oracle(task_id, without_mark(question))
    speech.end(result.answer)
    editor.say(TEXT.line(price(result).body.plain))
