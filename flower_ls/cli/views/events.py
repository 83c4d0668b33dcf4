"""Formats a task's events: a line or two for each entry that a person cares about."""

from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from flower_ls.cli.terminal.text import GAP, Line, line, styled
from flower_ls.cli.views import checks, milestones
from flower_ls.cli.views.files import name
from flower_ls.cli.views.formatting import (
    SUMMARY,
    by,
    next_try,
    row,
    speaker,
    tokens,
    warning,
    words,
)
from flower_ls.cli.views.status_line import LiveOutput
from flower_ls.domain.goal import SUITE
from flower_ls.domain.plan import Milestone
from flower_ls.domain.questions import Proposal
from flower_ls.domain.record import Record
from flower_ls.domain.text import count, duration, one_line
from flower_ls.domain.tools import OUR_PREFIX
from flower_ls.domain.verdict import CommandRun
from flower_ls.protocol import notifications as n


def handoff(notice: n.HandoffNotice) -> Iterator[Line]:
    who, context = speaker(notice.role, notice.job_id), tokens(notice.context)
    match notice.phase:
        case "near":
            yield row(who, (f"nears a handoff: {context}, due at {tokens(notice.threshold)}", "dim"))
        case "writing":
            yield row(who, (f"writes its handoff at {context}", "dim"))
        case "done":
            yield row(who, "handed off to a new session: ", (notice.path or "", "dim"))
            if notice.degraded:
                yield warning(
                    "That handoff is degraded: it was built from the journal, and may omit reasoning."
                )


def check(run: CommandRun) -> Line:
    result = ("fails", "red") if run.failure else ("passes", "green")
    if run.deferred:
        result = ("is deferred until the quick checks pass", "yellow")
    elif run.timed_out:
        result = ("timed out", "red")
    elif (
        run.id == SUITE.id and run.failure and run.tests and run.tests.failing_before and not run.tests.failed
    ):
        result = ("fails as before", "yellow")
    elif run.flaky:
        result = (f"is flaky: it passed on attempt {run.attempts}", "yellow")
    took = f" after {duration(run.duration_s)}" if run.duration_s >= 1 else ""
    who = run.id if run.id == SUITE.id else f"{'finding' if run.id.startswith('f') else 'check'} {run.id}"
    tests = f" ({run.tests.summary})" if run.tests else ""
    return row(who, result, tests, (f"{took}: {one_line(run.run, SUMMARY)}", "dim"), clip=True)


def of_files(event: n.EventNotice, *, clip: bool) -> Iterator[Line]:
    files, trouble = several(event.files or ()), "in conflict"
    match event.kind, event.state:
        case "revert", _:
            yield row("you", "redid " if event.state == "redone" else "undid ", files, clip=clip)
            trouble = "skipped, in conflict"
        case "saved", _:
            yield row("you", "saved ", files, clip=clip)
        case "copy", _:
            where = row(speaker("task", event.job_id), ("works in a copy: ", "dim"), name(event.path or ""))
            yield where._replace(whole=True)
        case "merge", _:
            yield by(event, "is merged back: ", files, clip=clip)
        case "apply", "updated":
            yield row("you", "merged the workspace into the copy: ", files, clip=clip)
        case _:
            yield row("you", "applied the copy to the workspace: ", files, clip=clip)
    if event.conflicts:
        yield row("", (f"! {trouble}: ", "yellow"), several(event.conflicts))


def several(paths: Sequence[str]) -> Text:
    many = count(len(paths), "file")
    return styled(f"{many}: ", Text(", ").join(map(name, paths)), style="dim") if paths else styled(many)


_QUOTE = 40
_UNDER_SPEAKER = 15
_DECIDERS = {"user": " by you", "goal_setter": " by a fresh goal setter"}
_APPROVED = {
    "flag": "approved in advance",
    "unattended": "approved, since the task is unattended",
    "unchanged": "revised, with nothing new to approve",
}


class Progress:
    """Turns notifications into lines. It keeps the state that later notifications refer to."""

    def __init__(self, *, verbose: bool, in_full: bool = False) -> None:
        """`in_full` shows workers' prose, jobs and reports whole, as `verbose` does."""
        self._verbose, self._in_full = verbose, verbose or in_full
        self._goal: n.GoalNotice | None = None
        self._revision_asked: int | None = None
        self._outage: str | None = None
        self._window_shown = ""
        self._windows: dict[str | None, str] = {}
        self._plan: tuple[Milestone, ...] = ()
        self._output = LiveOutput()
        self._appealed: tuple[str, ...] = ()
        self._messages: dict[str | None, str] = {}

    def lines(self, notice: Record) -> Iterator[Line]:
        match notice:
            case n.EventNotice():
                yield from self._event(notice)
            case n.DeltaNotice(role="check") if self._verbose:
                yield from _output(self._output.add(notice.text))
            case n.CostNotice():
                self._outage = None
            case n.HandoffNotice():
                yield from handoff(notice)
            case n.GoalNotice():
                self._goal = notice
            case n.VerdictNotice(stale=True):
                if notice.state != "not_achieved":  # the next round is expected to outdate a failing verdict
                    yield checks.stale(notice)
            case n.VerdictNotice():
                yield from checks.verdict_table(notice, verbose=self._verbose)
            case n.QuestionNotice(state="open", proposal=Proposal(goal_revision=revision)):
                self._revision_asked = revision
            case _:
                pass

    def _event(self, event: n.EventNotice) -> Iterator[Line]:
        text = (event.text or "").strip()
        match event:
            case n.EventNotice(kind="step", code="repair"):
                yield row("goal setter", ("reviews its commands", "dim"))
            case n.EventNotice(kind="step", state="started", step=str(step)):
                counts = event.is_work or (step != "goal" and (event.round or 1) > 1)
                again = f" · round {event.round}" if counts else ""
                yield from (GAP, line((words(step).capitalize(), "bold"), again, lead=("● ", "blue")))
            case n.EventNotice(kind="turn") if text and text not in (
                self._window_shown,
                *self._windows.values(),
            ):
                self._window_shown = text  # a session that is resumed has no event of its own
                yield row("session", (f"has a window of {text}", "dim"))
            case n.EventNotice(kind="plan"):
                yield from self._planned(event.milestones or ())
            case n.EventNotice(kind="nudge"):
                yield row("coordinator", ("stopped with milestones open, and was asked to continue", "dim"))
            case n.EventNotice(kind="appeal"):
                self._appealed = event.check_ids or ()
                ruling = (f"{event.state}{_DECIDERS.get(event.code or '', '')}", "yellow")
                yield by(
                    event, f"appealed {', '.join(self._appealed)}, ", ruling, f": {one_line(text, SUMMARY)}"
                )
            case n.EventNotice(kind="approval", state="appeal") if self._goal:
                yield from checks.with_commands(
                    [each for each in self._goal.checks if each.id in self._appealed]
                )
            case n.EventNotice(kind="session") if text:
                yield from self._window(event, text)
            case n.EventNotice(kind="trim") if self._verbose:
                yield by(event, (f"trimmed: {text}", "dim"))
            case n.EventNotice(kind="text") if text and (self._in_full or not event.job_id):
                yield by(event, text)
            case n.EventNotice(kind="tool_call", tool=str(tool)) if self._verbose or not is_ours(tool):
                call = f"{tool.removeprefix(OUR_PREFIX)} {one_line(text, SUMMARY)}"
                yield by(event, (call, "dim"), clip=not self._verbose)
            case n.EventNotice(kind="tool_result") if self._verbose:
                yield from checks.output_tail(text, 4)
            case n.EventNotice(kind="tool_result", is_error=True):
                yield by(event, (f"✗ {one_line(text, SUMMARY)}", "dim red"), clip=True)
            case n.EventNotice(kind="job"):
                yield from self._job(event, text)
            case n.EventNotice(kind="check", result=CommandRun() as run):
                yield from (*_output(self._output.end()), check(run))
            case n.EventNotice(kind="proof", state="started", check_ids=(check_id,)):
                yield row("proof", (f"runs {check_id} in a copy, on {text}", "dim"))
            case n.EventNotice(kind="evidence", round=0, check_ids=(_, *_)):
                yield row("checks", ("These ran before the work began, so failures are expected.", "dim"))
            case n.EventNotice(kind="approval", state=str(way)) if way in _APPROVED:
                yield from self._auto_approved(way)
            case n.EventNotice(kind="message", state="queued"):
                self._messages[event.message_id] = text
                yield row("you", (text, "bold"), ("  queued", "dim"))
            case n.EventNotice(kind="message", state="delivered"):
                said = one_line(self._messages.get(event.message_id, ""), _QUOTE)
                yield by(event, (f"received your message{f' “{said}”' if said else ''}  delivered", "dim"))
            case n.EventNotice(kind="revert" | "saved" | "copy" | "merge" | "apply"):
                yield from of_files(event, clip=not self._verbose)
            case n.EventNotice(kind="message", state="withdrawn"):
                yield row("you", f"withdrew “{one_line(self._messages.get(event.message_id, ''), _QUOTE)}”")
            case n.EventNotice(kind="diagnostics"):
                yield by(event, (f"was told of your editor's errors: {text}", "dim"), clip=not self._verbose)
            case n.EventNotice(kind="commit", commit=str(commit)):
                made = f"committed {commit[:9]} on {event.branch}: "
                yield row("you", made, several(event.files or ()), clip=not self._verbose)
            case n.EventNotice(kind="push"):
                yield row("you", f"pushed {event.branch} to {text} {event.url or ''}")
            case n.EventNotice(kind="quick_edit"):
                yield row("you", f"started the quick edit {text}")
            case n.EventNotice(kind="notes", state="inherited"):
                yield row("task", "continues from flower's files: ", ", ".join(event.files or ()))
            case n.EventNotice(kind="loaded") if text:
                yield by(event, (f"has loaded its tools. {text}", "dim"))
            case n.EventNotice(kind="warning") if event.code != "unverifiable":  # the goal shows those
                yield warning(text)
            case n.EventNotice(kind="retry", retry_at=str(at)) if self._verbose or event.code != self._outage:
                self._outage = event.code  # shown once; the status line counts down to each retry
                yield warning(f"{one_line(text, SUMMARY)} ({words(event.code or 'fault')}; {next_try(at)})")
            case n.EventNotice(kind="error"):
                yield by(event, (f"✗ {one_line(text, SUMMARY)}", "red"))
            case _:
                pass

    def _planned(self, plan: tuple[Milestone, ...]) -> Iterator[Line]:
        if plan != self._plan:
            yield row("plan", milestones.tally(plan))
            yield from milestones.listed(milestones.news(plan, self._plan), _UNDER_SPEAKER)
        self._plan = plan

    def _window(self, session: n.EventNotice, window: str) -> Iterator[Line]:
        # Tracked by role, so that roles with different models do not repeat their windows every turn.
        if window != self._windows.get(session.role, self._window_shown):
            self._window_shown = window
            yield by(session, (f"has a window of {window}", "dim"))
        self._windows[session.role] = window

    def _auto_approved(self, way: str) -> Iterator[Line]:
        if self._goal and self._goal.revision != self._revision_asked:
            yield from (GAP, line(("Goal", "bold underline"), (f" ({_APPROVED[way]})", "dim")))
            yield line(self._goal.statement, indent=2)
            yield from checks.with_commands(self._goal.checks)
            if self._goal.suite and self._goal.suite.run:
                yield from checks.suite_command(self._goal.suite.run)
        else:
            yield line(f"The goal is {_APPROVED[way]}.", indent=2, style="dim")
        yield GAP

    def _job(self, event: n.EventNotice, text: str) -> Iterator[Line]:
        said = text if self._in_full else one_line(text, SUMMARY)
        if event.state == "started":
            yield by(event, ("▸ ", "blue"), said)
            return
        yield by(event, *((("✓ ", "green"), said) if event.state == "done" else (("✗ failed", "red"),)))
        if event.files:
            yield row("", ("  changed ", "dim"), several(event.files), clip=not self._verbose)


def _output(rows: Iterable[str]) -> Iterator[Line]:
    return (line(each, lead=("│ ", "dim"), indent=4, style="dim") for each in rows)


def is_ours(tool: str) -> bool:
    """Whether it is a tool of flower's whose calls are shown as their effect: a question, job or verdict."""
    return (tool.startswith(OUR_PREFIX) or tool.islower()) and tool not in ("try_command", "restore_files")
