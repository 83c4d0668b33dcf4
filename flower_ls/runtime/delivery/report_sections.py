"""The sections of a report that tell the task's history: requests, work, decisions, evidence and cost."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from flower_ls.domain import entries as e
from flower_ls.domain.endings import status_in_words
from flower_ls.domain.findings import Finding
from flower_ls.domain.goal import SUITE, Check, Goal
from flower_ls.domain.handoff import dead_ends_in
from flower_ls.domain.markdown import Escaper
from flower_ls.domain.prices import dollars
from flower_ls.domain.text import count, duration
from flower_ls.domain.verdict import CheckResult, CommandRun
from flower_ls.runtime.sessions.handoffs import document_on_disk
from flower_ls.runtime.task.requests import Request, quick_edits, requests
from flower_ls.runtime.task.task import Task, iso
from flower_ls.workspace.workbench import scripts_in

MOST_ROWS = 100
_MOST_JOBS = 40
"""With more jobs than this, their reports are cut shorter."""
_LAST_LINES = 8
_MARKS = {"achieved": "✓", "not_achieved": "✗", "unachievable": "!"}
_AUTHORS = {"user": "you", "agent": "the goal setter", "runtime": "the runtime"}


class Times(NamedTuple):
    running: float
    waiting: float
    began: str
    ended: str


def bullets(rows: Iterable[str], most: int | None = None) -> str:
    shown = list(rows)
    if most and len(shown) > most:
        shown = [*shown[:most], f"and {len(shown) - most:,} more"]
    return "\n".join(f"- {row}" for row in shown)


def quick_edit_result(edit: Task) -> str:
    if edit.state.status.status != "done" or edit.state.evidence is None:
        return "The checks did not run after it."
    runs = edit.state.evidence.evidence.runs
    failed = ", ".join(run.id for run in runs if run.failure)
    return f"After it, these checks fail: {failed}." if failed else "The checks' commands pass after it."


def state_in_words(task: Task, result: CheckResult) -> str:
    is_by_hand = result.state != "achieved" and result.id in task.state.by_hand
    return "Check by hand" if is_by_hand else result.state.replace("_", " ").capitalize()


def cited(text: Escaper, what: Finding | CheckResult) -> str:
    return text.code(f"{what.path}:{what.line}" if what.line else str(what.path))


def _joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def _under(heading: str, markdown: str) -> str:
    """The text of a section of a brief or a handoff."""
    found = re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", markdown, re.MULTILINE | re.DOTALL)
    return "" if found is None or found[1].strip() == "None." else found[1].strip()


class Sections:
    """Each public method returns the Markdown of one section, which may be empty."""

    def __init__(self, task: Task, text: Escaper, status: e.StatusChanged) -> None:
        self._task, self._state, self._text, self._status = task, task.state, text, status
        self._requests = requests(task)

    def asked(self) -> str:
        text, blocks = self._text, []
        for request in self._requests:
            blocks += [self._label(request), *map(text.quote, request.texts or ["(An edit of the goal.)"])]
            blocks += [f"Added while it ran:\n\n{text.quote(each, 1500)}" for each in request.added[-20:]]
        if self._state.goal and self._state.goal.statement:
            blocks.append(f"The goal: {text.line(self._state.goal.statement)}")
        return _joined(blocks)

    def _label(self, request: Request) -> str:
        ending = request.done or self._status
        name = f"Follow-up {request.number}" if request.number else "The first request"
        return f"**{name}** ({status_in_words(ending.status, ending.reason)})" if self._requests[1:] else ""

    def built(self) -> str:
        task, text = self._task, self._text
        kinds = (e.JobStarted, e.JobEnded, e.TurnEnded, e.VerdictChanged)
        entries = sorted(each for kind in kinds for each in task.stamped(kind))
        blocks = []
        for request in self._requests:
            if work := _joined(self._work(each.entry for each in entries if each.seq in request.seqs)):
                blocks += [self._label(request), work]
        for edit in quick_edits(task):
            said = [text.quote(each.text) for each in edit.entries(e.TurnEnded)[-1:] if each.text.strip()]
            blocks += [f"**Quick edit:** {text.line(edit.state.title)}", *said, quick_edit_result(edit)]
        return _joined(blocks) or "No work has been reported."

    def _work(self, entries: Iterable[e.Entry]) -> Iterator[str]:
        """Every job and every closing text, since a later one tends to describe only its own fix."""
        text, state, jobs, said = self._text, self._state, {}, set()
        for entry in entries:
            match entry:
                case e.JobStarted():
                    jobs[entry.job_id] = f"Job {entry.job_id}: {text.line(entry.text, 200)}"
                case e.JobEnded(report=report):
                    yield jobs.get(entry.job_id, f"Job {entry.job_id}")
                    report = (report or "").strip() or "(It ended without a report.)"
                    yield text.quote(report, 1500 if len(state.jobs) <= _MOST_JOBS else 300)
                case e.TurnEnded() if entry.text.strip() and not entry.intents and entry.text not in said:
                    session = state.sessions[entry.key].started
                    if entry.key.startswith(f"{session.step}#") and session.role not in (
                        "clarifier",
                        "goal_setter",
                    ):
                        said.add(entry.text)
                        yield f"The {text.line(session.role)}'s report:\n\n{text.quote(entry.text)}"
                case e.VerdictChanged(verdict=verdict) if not verdict.stale:
                    failing, how = ", ".join(sorted(verdict.failing)), verdict.state.replace("_", " ")
                    if verdict.state == "unachievable" and verdict.failing <= {*state.by_hand}:
                        how = "achieved, except for what you check by hand"
                    yield f"**Verdict of round {verdict.round}:** {how}{f' ({failing})' * bool(failing)}."
                case _:
                    pass

    def decisions(self) -> str:
        text, brief = self._text, self._state.brief or ""
        asked = (each for each in self._state.questions.values() if each.kind == "clarify" and each.reply)
        answers = (
            f"{text.line(each.text, 400)} **Your answer:** {text.line(each.reply or '', 600)}"
            for each in asked
        )
        dismissed = (
            f"You dismissed a finding: {text.line(each.text, 400)}" for each in self._state.dismissed
        )
        decided = dict.fromkeys(filter(None, (_under("Decided", each) for each in self._handoffs())))
        quoted = {
            "Assumed without asking you": _under("Assumptions", brief),
            "Boundaries": _under("Boundaries", brief),
            "Decided during the work": "\n\n".join(decided),
        }
        return _joined(
            [
                bullets([*answers, *dismissed]),
                *(f"{name}:\n\n{text.quote(q)}" for name, q in quoted.items() if q),
            ]
        )

    def goal_changes(self) -> str:
        """Drafts before the first approval are not changes."""
        task, text = self._task, self._text
        first = next((each.revision for each in task.entries(e.GoalApproved)), None)
        revisions = [each for each in task.entries(e.GoalRevised) if first and each.goal.revision >= first]
        rows = [
            f"Revision {new.goal.revision}, by {_AUTHORS[new.author]}: {'; '.join(found)}."
            for old, new in pairwise(revisions)
            if (found := list(self._differences(old.goal, new.goal)))
        ]
        rows += [
            f"An appeal against {text.code(each.check_id)} was {'granted' if each.granted else 'rejected'} "
            f"by {_AUTHORS.get(each.decider, 'the goal setter')}: {text.line(each.reason, 400)}"
            for each in self._state.appeals.values()
        ]
        return bullets(rows, MOST_ROWS)

    def _differences(self, old: Goal, new: Goal) -> Iterator[str]:
        text = self._text
        before, after = ({each.id: each for each in filter(None, (*g.checks, g.suite))} for g in (old, new))
        for id_, check in (before | after).items():
            name = f"{id_} ({text.line(check.text, 200)})"
            if id_ not in before or id_ not in after:
                yield f"{'added' if id_ in after else 'removed'} {name}"
            elif before[id_].content != check.content:
                was = before[id_]
                said = f"said “{text.line(was.text, 200)}” and " if was.text != check.text else ""
                yield f"changed {name}, which {said}ran {self._command(was) or 'nothing'}"

    def _command(self, check: Check) -> str:
        expect = f", expecting {self._text.code(check.expect)}" if check.expect else ""
        return self._text.code(check.run) + expect if check.run else ""

    def checks(self) -> str:
        goal, verdict = self._state.goal, self._state.verdict
        if goal is None:
            return ""
        results = {each.id: each for each in verdict.checks} if verdict else {}
        before: dict[str, CommandRun] = {}
        for ran in self._task.entries(e.ChecksRan):
            runs = filter(None, (*ran.evidence.runs, ran.evidence.suite)) if ran.round == 0 else ()
            before = {run.run: run for run in runs} | before
        blocks = []
        for check in goal.checks:
            result = results.get(check.id)
            result = result if result and result.run == check.run else None
            mark = _MARKS.get(result.state, "○") if result else "○"
            blocks += [f"### {mark} {check.id}: {self._text.line(check.text, 300)}", self._command(check)]
            blocks += [self._run("Before the work", before.get(check.run or "")), *self._result(result)]
        if goal.suite:
            blocks += [f"### {SUITE.text}", self._command(goal.suite)]
            blocks.append(self._run("Before the work", before.get(goal.suite.run or ""), is_brief=True))
            if verdict and verdict.suite:
                blocks.append(self._run(f"In round {verdict.round}", verdict.suite, is_brief=True))
        return _joined(blocks)

    def _result(self, result: CheckResult | None) -> Iterator[str]:
        text, verdict = self._text, self._state.verdict
        if result is None or verdict is None:
            yield "It has not been judged."
            return
        if result.output is not None:
            yield self._run(f"In round {verdict.round}", result)
        place = f" ({cited(text, result)})" if result.path else ""
        yield f"**{state_in_words(self._task, result)}.** {text.line(result.reason or '')}{place}"
        if result.evidence:
            yield f"Saved: {', '.join(text.code(PurePath(path).name) for path in result.evidence[:20])}"

    def _run(self, when: str, run: CommandRun | CheckResult | None, *, is_brief: bool = False) -> str:
        if run is None:
            return ""
        text, how = self._text, f"exit code {run.exit_code}"
        if run.exit_code is None:
            how = "timed out" if run.timed_out else "not run" if run.deferred else "ended by the runtime"
        elif run.exit_code == 0 and isinstance(run, CommandRun) and run.failure:
            how += ", without the expected text"
        facts = [how, run.tests and run.tests.summary, run.flaky and "passed only on a retry"]
        is_shown = (run.output or "").strip() and not (run.tests and (is_brief or run.exit_code == 0))
        return _joined(
            [
                f"{when}: {'; '.join(map(str, filter(None, facts)))}.",
                bullets(map(text.line, run.notes)),
                text.block(run.output or "", last_lines=_LAST_LINES) if is_shown else "",
            ]
        )

    def _handoffs(self) -> list[str]:
        last = (each.predecessor for each in self._state.sessions.values())
        return [document_on_disk(self._task, handoff) for handoff in last if handoff]

    def dead_ends(self) -> str:
        """From handoffs, and the reasons why earlier rounds failed."""
        text, latest, rows = self._text, self._state.verdict, []
        for verdict in (each.verdict for each in self._task.entries(e.VerdictChanged)):
            if not verdict.stale and latest and verdict.round < latest.round:
                failed = (f"{c.id}: {c.reason}" for c in verdict.checks if c.state == "not_achieved")
                blocked = (f"{each.id}: {each.text}" for each in verdict.findings if each.blocks)
                rows += [
                    f"Round {verdict.round} failed on {text.line(why, 400)}" for why in (*failed, *blocked)
                ]
        noted = filter(None, map(dead_ends_in, self._handoffs()))
        return _joined([bullets(rows, MOST_ROWS), *map(text.quote, noted)])

    def scripts(self) -> str:
        return bullets(map(self._text.line, scripts_in(self._task.workbench)), MOST_ROWS)

    def times(self) -> Times:
        """`interrupted` is recorded by the next host, which may start days later."""
        task, spent = self._task, Counter[str]()
        changes = task.stamped(e.StatusChanged)
        if self._state.active or not changes:
            changes.append(e.Stamped(task.seq + 1, iso(task.clock.now()), self._status))
        for (_, start, status), (seq, end, following) in pairwise(changes):
            assert isinstance(status, e.StatusChanged)
            if isinstance(following, e.StatusChanged) and following.status == "interrupted":
                end = task.store.journal.last_work_before(task.id, seq) or start
            took = datetime.fromisoformat(max(start, end)) - datetime.fromisoformat(start)
            spent[status.status] += round(took.total_seconds())
        return Times(spent["running"], spent["waiting"], changes[0].at, changes[-1].at)

    def cost(self) -> str:
        state, times = self._state, self.times()
        budget = f" of a budget of {dollars(state.options.budget_usd)}" if state.options.budget_usd else ""
        shares = sorted(state.cost_by("role").items(), key=lambda share: -share[1])
        others = {
            "the oracle": state.oracle_cost_usd,
            "quick edits": sum(each.state.cost_usd for each in quick_edits(self._task)),
        }
        began, ended = (f"{datetime.fromisoformat(at):%Y-%m-%d %H:%M}" for at in times[2:])
        rounds = sum(each.is_work for each in self._task.entries(e.AttemptStarted))
        rows = [
            f"{dollars(state.cost_usd, state.estimated)}{budget}"
            + "".join(f", and {dollars(usd)} for {name}" for name, usd in others.items() if usd),
            "By role: " * bool(shares)
            + ", ".join(f"{self._text.line(role.replace('_', ' '))} {dollars(usd)}" for role, usd in shares),
            "Models: " * bool(shares) + ", ".join(map(self._text.code, state.cost_by("model"))),
            f"{duration(times.running)} of work and {duration(times.waiting)} of waiting",
            f"From {began} to {ended} UTC",
            f"{count(rounds, 'round')}, {count(len(state.jobs), 'job')}. Task {self._task.id}",
        ]
        return bullets(filter(None, rows))
