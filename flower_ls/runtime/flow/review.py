"""Runs the judge: gives it the whole change to review, and turns its submission into findings."""

import dataclasses
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.domain.findings import Finding, numbered
from flower_ls.domain.goal import Goal
from flower_ls.domain.tampering.files import is_byproduct
from flower_ls.domain.text import head_and_tail
from flower_ls.domain.verdict import Evidence, Ruling, Verdict
from flower_ls.prompts import message
from flower_ls.runtime.changes import undo
from flower_ls.runtime.checks.proof import reproduced
from flower_ls.runtime.checks.tampering import MOST_BYTES, pointers
from flower_ls.runtime.sessions import permissions
from flower_ls.runtime.sessions.editor_errors import new_errors, note_on
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.sessions.tool_inputs import ReviewFinding, Rulings, submit_verdict
from flower_ls.runtime.task.claims import claims, reports
from flower_ls.runtime.task.errors import SessionFailed
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.workflow.steps import StepResult
from flower_ls.runtime.workflow.tool_actions import run_agent
from flower_ls.workspace.processes.checks import CheckRunner
from flower_ls.workspace.snapshots.paths import path_as_bytes

JUDGES = 2
"""How many judges get the same evidence before the task fails without a ruling."""
DIFF_CHARS = 40_000
ACCOUNT_CHARS = 12_000
MOST_OLD_FILES = 500
MOST_FINDINGS = 20

Located = TypeVar("Located", Ruling, ReviewFinding)


@dataclasses.dataclass(frozen=True)
class Review:
    rulings: list[Ruling]
    findings: list[Finding]
    excuses: dict[tuple[str, str], str]
    """By a finding's id and text, so that a finding that has changed since is not excused."""

    def applied_to(self, run: Run, shown: Sequence[Finding]) -> tuple[Finding, ...]:
        weighed = (replace(each, excused=self.excuses.get((each.id, each.text))) for each in shown)
        return numbered([*weighed, *self.findings], run.state.findings)


async def review(
    run: Run, result: StepResult, judge: AgentSpec, goal: Goal, evidence: Evidence, runner: CheckRunner
) -> Review:
    key, shown = f"judge:{run.state.evidence_seq}", {each.id: each for each in evidence.findings}
    tools = [tool for tool in judge.allowed_tools if tool != "Bash" or run.state.options.judge_can_run]
    spec = dataclasses.replace(judge, allowed_tools=tools, submits=submit_verdict(goal, shown))
    lineages = [
        Lineage(run=run, spec=spec, key=f"{key}:{number}", step=result.step, gets_updates=False)
        for number in range(1, JUDGES + 1)
        if f"{key}:{number + 1}" not in run.state.sessions
    ]
    folder = lineages[0].review_folder
    try:
        assignment = await _assignment(lineages[0], result, goal, evidence, runner, folder)
        for lineage in lineages:
            try:
                submitted: Rulings = (await run_agent(lineage, lambda: assignment)).submission
                break
            except SessionFailed as failure:
                if lineage is lineages[-1]:
                    raise
                text = f"A judge gave no ruling, so a new one starts. {failure}"
                run.task.record(e.Warned(code="no_ruling", text=text))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    excuses = (each for each in submitted.excuse if each.id in shown and shown[each.id].blocking)
    return Review(
        [_located(run, ruling) for ruling in submitted.checks],
        await _findings(lineage, runner, submitted.findings),
        {(each.id, shown[each.id].text): each.reason.strip() for each in excuses if each.reason.strip()},
    )


async def _assignment(
    lineage: Lineage, result: StepResult, goal: Goal, evidence: Evidence, runner: CheckRunner, folder: Path
) -> str:
    """What does not fit into the message goes into `folder`."""
    task, state, snapshots = lineage.task, lineage.task.state, lineage.task.tree.snapshots
    own = await undo.work(task, evidence.tree)
    # A small context window must still have room for the judge's own reading.
    room = min(1, lineage.window.headroom / 20_000)

    def save(name: str, content: bytes) -> None:
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = task.secrets.mask(content.decode(errors="surrogateescape"))
        path.write_bytes(text.encode(errors="surrogateescape"))

    diff = await snapshots.diff(own.before, own.after, "-p")
    save("change.diff", diff.encode())
    for path in [path for path, change in own.files if change != "added"][:MOST_OLD_FILES]:
        if (content := await snapshots.read(own.before, path)) is not None and len(content) <= MOST_BYTES:
            save(f"before/{os.fsdecode(path_as_bytes(path))}", content)
    others = [each for each in reports(task) if each.text != result.text]  # a single job's is the claim
    said = message("claims", claims=claims(task, result.step)[:-1], reports=others)
    save("reports.md", said.encode())
    earlier: dict[int, Verdict] = {
        each.verdict.round: each.verdict for each in task.entries(e.VerdictChanged)
    }
    return message(
        "judge",
        goal=goal,
        runs={each.id: each for each in evidence.runs},
        suite=evidence.suite,
        findings=evidence.findings,
        before={(each.id, each.run): each for each in state.baseline.runs} if state.baseline else {},
        originals=state.originals,
        ports={command: service.port for command, service in runner.services.items()},
        changes=await snapshots.changes(state.first_tree or evidence.tree, evidence.tree),
        pointers=await pointers(snapshots, own.before, own.after, own.files, goal),
        by_the_task={change.path for change in own.files},
        diff=_bounded(task.secrets.mask(diff), int(DIFF_CHARS * room)),
        folder=folder,
        unmerged=state.unmerged,
        claim=result.text,
        editor_errors=note_on(lineage, await new_errors(task, dict(own.files), own.before, own.after)),
        said=head_and_tail(said, int(ACCOUNT_CHARS * room)),
        earlier=list(earlier.values())[-3:],
        overruled=any(question.option == "misjudged" for question in state.questions.values()),
    )


def _bounded(diff: str, limit: int) -> str:
    """Shares `limit` among the files, so that one large file does not hide the others."""
    files = [f"diff --git {part}" for part in f"\n{diff}".split("\ndiff --git ")[1:]]
    shares, left = {}, limit
    for done, text in enumerate(sorted(files, key=len)):
        is_generated = is_byproduct(text.partition("\n")[0].rpartition(" b/")[2])
        shares[text] = min(len(text), 300 if is_generated else max(300, left // (len(files) - done)))
        left -= shares[text]
    cut = (
        text[: shares[text]] + "\n[… cut; see change.diff …]" * (shares[text] < len(text)) for text in files
    )
    return head_and_tail("\n".join(cut), limit + limit // 10)


async def _findings(
    lineage: Lineage, runner: CheckRunner, submitted: Sequence[ReviewFinding]
) -> list[Finding]:
    """A finding blocks only if its command fails or, without a command, if it names a place."""
    run, drafts = lineage.run, []
    for each in sorted(submitted, key=lambda each: not each.blocking)[:MOST_FINDINGS]:
        each, command = _located(run, each), (each.run or "").strip()
        may_run = command and "Bash" in lineage.spec.allowed_tools
        may_run = may_run and not await permissions.denial(
            lineage, None, "finding", "Bash", {"command": command}
        )
        finding = Finding(
            id="",
            kind="review",
            by="judge",
            text=each.text.strip() or "The judge gave no description.",
            blocking=each.blocking and bool(may_run or each.path),
            path=each.path,
            line=each.line,
            run=command if may_run else None,
        )
        drafts.append(finding)
    findings = numbered(drafts, run.state.findings)
    failing = {
        each.id: each for each in await reproduced(run, runner, [each for each in findings if each.run])
    }
    return [
        failing.get(each.id) or replace(each, blocking=False, text=f"{each.text} (Its command did not fail.)")
        if each.run
        else each
        for each in findings
    ]


def _located(run: Run, placed: Located) -> Located:
    """Gives `placed` a location that a client can open: relative, in the workspace, 1-based."""
    workspace = run.task.tree.folder
    path = (workspace / placed.path).resolve() if placed.path and "\0" not in placed.path else None
    if path is None or not path.is_relative_to(workspace):
        return replace(placed, path=None, line=None)
    line = placed.line if placed.line and 0 < placed.line < 2**31 else None
    return replace(placed, path=path.relative_to(workspace).as_posix(), line=line)
