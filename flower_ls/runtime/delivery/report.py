"""Builds a task's report from its journal. It leads with the outcome and what needs the user."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from flower_ls.config.env_file import read_user_file, variables_in
from flower_ls.config.masking import masker
from flower_ls.config.settings import Settings
from flower_ls.domain import endings
from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.domain.findings import Finding
from flower_ls.domain.markdown import Escaper
from flower_ls.domain.prices import dollars
from flower_ls.domain.state import title_of
from flower_ls.domain.text import count, duration
from flower_ls.domain.verdict import Verdict
from flower_ls.runtime.changes import undo
from flower_ls.runtime.delivery.report_sections import (
    MOST_ROWS,
    Sections,
    bullets,
    cited,
    quick_edit_result,
    state_in_words,
)
from flower_ls.runtime.task.claims import reports
from flower_ls.runtime.task.requests import quick_edits
from flower_ls.runtime.task.task import LOST, Task
from flower_ls.workspace.snapshots.paths import path_as_bytes

_COUNTS = re.compile(r"([\d-]+)\t([\d-]+)\t([^\0]+)\0")


class Report(NamedTuple):
    title: str
    sections: dict[str, str]
    """Markdown by heading, in order. The outcome has an empty heading."""
    changes: undo.Changes | None
    text: Escaper

    def part(self, wanted: Callable[[str], bool]) -> str:
        chosen = ((name, body) for name, body in self.sections.items() if body and wanted(name))
        return "\n\n".join(f"## {name}\n\n{body}" if name else body for name, body in chosen) + "\n"

    @property
    def top(self) -> str:
        return self.part(lambda name: name in ("", "Needs you"))

    @property
    def markdown(self) -> str:
        return f"# {self.text.line(self.title)}\n\n{self.part(lambda _: True)}"


def mask_for(task: Task, settings: Settings | None) -> Callable[[str], str]:
    variables = list(settings.environ.items()) if settings else []
    with suppress(Refusal):  # it may be encrypted, or a virtual environment
        variables += variables_in(read_user_file(task.workspace / ".env")).items()
    return masker(task.secrets, variables)


async def build(
    task: Task,
    mask: Callable[[str], str],
    ending: e.StatusChanged | None = None,
    *,
    of_commit: bool = False,
    with_delivery: bool = True,
) -> Report:
    """With `ending`, the report is for that status, which is about to be recorded, and takes no snapshot.

    With `of_commit`, it is about the task's last commit, whatever has happened to the files since.
    `with_delivery` names its commits and its push, which the user may have rewritten since.
    """
    text, status = Escaper(mask), ending or task.state.status
    is_fresh = ending is None and not task.state.is_copy_removed
    changes, files = await _changed_files(task, text, is_fresh=is_fresh)
    parts = Sections(task, text, status)
    holds = task.state.verdict_holds or (of_commit and _held_at_commit(task))
    outcome = _outcome(task, text, status, parts, changes, holds=holds)
    sections = {
        "": f"{outcome}\n\n{_delivery(task, text) * with_delivery}".strip(),
        "Needs you": bullets(_needs(task, text, status)),
        "Next": bullets(_next(task, text, status)),
        "What was asked": parts.asked(),
        "What was built": parts.built(),
        "Decisions and assumptions": parts.decisions(),
        "Changes to the goal": parts.goal_changes(),
        "Checks": parts.checks(),
        "Changed files": files,
        "Dead ends": parts.dead_ends(),
        "Scripts": parts.scripts(),
        "Cost and time": parts.cost(),
    }
    return Report(title_of(mask(task.state.prompt)), sections, changes, text)


def _held_at_commit(task: Task) -> bool:
    later = task.entries(e.VerdictChanged, task.stamped(e.Committed)[-1].seq)
    verdicts = task.entries(e.VerdictChanged)
    return any(not each.verdict.stale for each in verdicts[: len(verdicts) - len(later)][-1:])


def _outcome(
    task: Task,
    text: Escaper,
    status: e.StatusChanged,
    parts: Sections,
    changes: undo.Changes | None,
    *,
    holds: bool,
) -> str:
    state, verdict = task.state, task.state.verdict
    lead, message = endings.status_in_words(status.status, status.reason).capitalize(), status.message or ""
    if status.status == "done" and status.reason != "unjudged" and verdict:
        passed = sum(check.state == "achieved" for check in verdict.checks)
        lead, how = "Done", f"{str(status.reason).capitalize()} in round {verdict.round}"
        message = f"{how}: {passed} of {count(len(verdict.checks), 'check')} passed."
        if verdict.findings:
            lead = f"Done, {count(len(verdict.findings), 'thing')} to review"
        if not holds:
            lead, message = "Done, but stale", f"{message} The files or the goal have changed since."
    elif status.status in ("running", "waiting"):
        where = f"round {state.round}" if state.is_at_work_step else f"the {state.step or 'first'} step"
        message = f"The task is in {where}. {message} {earlier_success(task)}"
    facts = [
        changes and f"{count(len(changes.files), 'file')} changed",
        dollars(state.cost_usd, state.estimated),
        f"{duration(parts.times().running)} of work",
    ]
    first, _, details = message.strip().partition("\n")
    rows = (
        f"**{lead}.** {text.line(first)}",
        text.quote(details, 2000) if details.strip() else "",
        " · ".join(filter(None, facts)),
    )
    return "\n\n".join(row.strip() for row in rows if row)


def _delivery(task: Task, text: Escaper) -> str:
    state = task.state
    delivered = [
        f"Committed {count(len(each.files), 'file')} as `{each.commit[:9]}` on {text.code(each.branch)}."
        for each in list(dict.fromkeys(task.entries(e.Committed)))[-3:]
    ]
    if state.published and state.published.url:
        delivered.append(f"Pull request: {text.code(state.published.url)}.")
    elif state.published:
        delivered.append(
            f"Pushed {text.code(state.published.branch)} to {text.code(state.published.remote)}."
        )
    if state.copy and not delivered:
        delivered.append("The work is in a copy, and the workspace is unchanged.")
    return " ".join(delivered)


def earlier_success(task: Task) -> str:
    """For a task whose follow-up is unfinished."""
    if not (done := [each for each in task.entries(e.StatusChanged) if each.status == "done"]):
        return ""
    which = "The first request was" if len(done) == 1 else "The earlier requests were"
    if (round_ := task.state.done_round) is None:
        return f"This is about follow-up {len(done)}. {which} finished."
    way_back = f"`flower-ls undo --to-round {round_}` goes back to that."
    return f"This is about follow-up {len(done)}. {which} {done[-1].reason} in round {round_}; {way_back}"


def _needs(task: Task, text: Escaper, status: e.StatusChanged) -> Iterator[str]:
    state, verdict, is_done = task.state, task.state.verdict, status.status == "done"
    for question in () if is_done else state.open_questions:
        yield f"**Answer:** {'Approve the goal?' if question.proposal else text.line(question.text, 500)}"
    if is_done and state.has_news:
        said = state.messages[-1:] if state.has_unheard_text else ()
        yield " ".join([f"**Not done:** {endings.UNHEARD}", *(f"“{text.line(m.text, 300)}”" for m in said)])
    judged = {check.id: check for check in verdict.checks} if verdict and state.options.goal else {}
    for check in state.goal.checks if state.goal and state.options.goal and state.round else ():
        result, name = judged.get(check.id), f"{check.id}, {text.line(check.text, 300).rstrip('.')}."
        if result is None:
            yield f"**Not judged:** {name}"
        elif result.state != "achieved":
            yield f"**{state_in_words(task, result)}:** {name} {text.line(result.reason or '', 500)}"
    if verdict:
        yield from (_finding(text, verdict, each) for each in verdict.findings)
    yield from (f"**Encoding:** {text.line(each)}" for each in task.notes.encoding_warnings(state, "goal.md"))
    for edit in quick_edits(task)[-1:]:
        if verdict and verdict.stale:
            yield f"**Not judged:** the quick edit “{text.line(edit.state.title)}”. {quick_edit_result(edit)}"
    if state.options.edit_of and state.evidence:
        for run in (run for run in state.evidence.evidence.runs if run.failure):
            yield f"**Fails after this edit:** {run.id}, {text.code(run.run)}"
    yield from (f"**Not finished:** {text.line(each.text, 300)}" for each in state.plan if not each.done)
    for job in state.jobs.values():
        if job.conflicts:
            yield f"**Not merged:** job {job.started.job_id}, {text.line(', '.join(job.conflicts), 300)}"
        elif not job.ended and status.status not in ("running", "waiting"):
            yield f"**Stopped midway:** job {job.started.job_id}, {text.line(job.started.text, 200)}"
    for warning in state.committed.warnings if state.committed else ():
        yield f"**The commit:** {text.line(warning, 600)}"
    unverified = [each for each in reports(task) if each.unverified]
    yield from (
        f"**Not verified** by job {each.job_id}: {text.line(each.unverified, 400)}"
        for each in unverified[-8:]
    )
    if unverified[:-8]:
        yield f"**Not verified:** {count(len(unverified) - 8, 'earlier job')} too. See What was built."
    if is_done and (status.reason == "unjudged" or not state.options.proof):
        why = "No judge has ruled on this work." if status.reason == "unjudged" else "Proof was off."
        yield f"**Not verified:** {why} Read the diff."


def _finding(text: Escaper, verdict: Verdict, finding: Finding) -> str:
    label = ("Blocking" if finding.blocks else "Review") + f" in round {verdict.round}" * verdict.stale
    place = f", {cited(text, finding)}" if finding.path else ""
    excuse = f" Excused by the judge: {text.line(finding.excused, 500)}" if finding.excused else ""
    return f"**{label}:** {text.line(finding.text, 600)}{excuse} ({finding.id}{place})"


def _next(task: Task, text: Escaper, status: e.StatusChanged) -> Iterable[str]:
    state = task.state
    if state.is_copy_removed:
        return ()
    situation = endings.Situation(
        status.status,
        status.reason,
        state.round,
        state.cost_usd,
        is_stale=status.reason != "unjudged" and not state.verdict_holds,
        in_copy=state.copy is not None,
        is_archived=state.archived,
        is_committed=state.committed is not None,
        is_final=state.is_final(status),
        has_news=status.status == "done" and state.has_news,
    )
    program = f"flower-ls --task {task.id}" if state.copy or state.archived else "flower-ls"
    suggestions = endings.next_steps(situation)
    if state.committed and any(
        each.url for each in task.entries(e.Published, task.stamped(e.Committed)[-1].seq)
    ):
        suggestions.pop(" pr", None)
    if status.status in ("stopped", "failed", "interrupted") and state.first_tree:
        suggestions |= {" diff": "shows its changes so far", " log": "shows what happened"}
    return (f"{text.code(program + words)} {effect}" for words, effect in suggestions.items())


async def _changed_files(task: Task, text: Escaper, *, is_fresh: bool) -> tuple[undo.Changes | None, str]:
    try:
        tree = await task.snapshot() if is_fresh else task.state.tree
        if task.state.committed and not task.state.copy and task.entries(e.Committed, task.state.tree_seq):
            tree = task.state.committed.tree  # the user may have switched to another branch
        if tree is None:
            return None, ""
        changes = await undo.with_edits(task, quick_edits(task), tree)
        stat = await task.tree.snapshots.diff(
            changes.before, changes.after, "--no-renames", "--numstat", "-z"
        )
    except Refusal as refusal:
        return None, f"They cannot be listed. {text.line(str(refusal))}"
    sizes = {path: "binary" if new == "-" else f"+{new} -{old}" for new, old, path in _COUNTS.findall(stat)}
    rows = (
        f"{change} {text.path(path)} {sizes.get(path_as_bytes(path).decode(errors='replace'), '')}".strip()
        for path, change in changes.files
    )
    notes: Sequence[str] = [LOST] if changes.is_partial else []
    if changes.uncertain:
        notes = [*notes, f"These also have changes that may be yours: {undo.names(changes.uncertain)}"]
    return changes, "\n\n".join(filter(None, [bullets(rows, MOST_ROWS), *map(text.line, notes)]))
