"""Writes the --report folder for a CI job: the verdict as JSON, JUnit XML and Markdown, and evidence."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec
from msgspec.structs import replace

from flower_ls.cli.exits import Exit, Failure, objection
from flower_ls.cli.terminal.text import harmless
from flower_ls.cli.views.checks import remarks, verdict_table, verification_table
from flower_ls.cli.views.formatting import words
from flower_ls.cli.views.summary import status
from flower_ls.domain.findings import Finding
from flower_ls.domain.record import Json, encode
from flower_ls.domain.text import fenced, one_line
from flower_ls.domain.verdict import CheckResult, Verdict
from flower_ls.protocol.messages import CostResult, StateResult


@dataclass(frozen=True, kw_only=True)
class Results:
    checks: tuple[CheckResult, ...] = ()
    problem: str | None = None
    """Why the run fails regardless of its checks."""
    task: StateResult | None = None
    cost: CostResult | None = None
    patch: bytes | None = None

    @property
    def verdict(self) -> Verdict | None:
        return self.task.verdict if self.task else None

    @property
    def passed(self) -> bool:
        return self.problem is None and all(check.state != "not_achieved" for check in self.checks)


def of_commands(checks: tuple[CheckResult, ...]) -> Results:
    ran = any(check.state != "not_run" for check in checks)
    return Results(checks=checks, problem=None if ran else "No command ran, so nothing was verified.")


def of_task(task: StateResult, cost: CostResult, patch: bytes | None) -> Results:
    judged = {result.id: result for result in task.verdict.checks} if task.verdict else {}
    checks = tuple(
        judged.get(check.id)
        or CheckResult(id=check.id, state="not_run", text=check.text, run=check.run, reason="Not judged.")
        for check in task.checks
    )
    return Results(checks=checks, problem=_problem(task), task=task, cost=cost, patch=patch)


def _problem(task: StateResult) -> str | None:
    if task.status != "done":
        return f"The task is not done ({status(task)}).\n{task.message or ''}".strip()
    if task.verdict is None or task.reason == "unjudged":
        return "The task ended without a verdict."
    return objection(task)


# XML forbids these besides the control characters, even as references.
_NONCHARACTERS = re.compile(r"[\ufffe\uffff]")
_MESSAGE = 300


def junit(results: Results) -> bytes:
    suite = Element("testsuite", name="flower-ls", errors="0")
    for check in results.checks:
        _add_check(suite, check)
    if results.task and (verdict := results.verdict):
        if result := verdict.suite_result:
            why = result.reason or "It passed, but has a blocking finding."  # shown only if it is skipped
            _add_check(suite, replace(result, reason=why))
        for finding in verdict.findings:
            _add_finding(suite, finding, strict=results.task.options.strict)
    # JUnit readers treat a suite with only skipped cases, or with no cases, as a pass.
    if results.problem:
        _explain(_case(suite, "The run as a whole", 0), "failure", results.problem)
    for name, path in {"tests": "testcase", "failures": "*/failure", "skipped": "*/skipped"}.items():
        suite.set(name, str(len(suite.findall(path))))
    suite.set("time", f"{sum(check.duration_s or 0 for check in results.checks):.3f}")
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'.encode()


def _add_check(suite: Element, check: CheckResult) -> None:
    case = _case(suite, f"{check.id} {check.text}", check.duration_s or 0)
    if check.state != "achieved":
        tag = "failure" if check.state == "not_achieved" else "skipped"
        _explain(case, tag, check.reason or words(check.state))
    if check.output is not None:
        tests = [check.tests.summary] if check.tests else []
        notes = [f"({remark})" for remark in (*remarks(check), *tests, *check.notes)]
        before = [f"Before an appeal: $ {check.original.run}"] if check.original else []
        command = [f"$ {check.run}"] if check.run else []
        SubElement(case, "system-out").text = _legal("\n".join([*notes, *before, *command, check.output]))


def _add_finding(suite: Element, finding: Finding, *, strict: bool) -> None:
    case = _case(suite, f"{finding.id} {one_line(finding.text, _MESSAGE)}", 0, "findings")
    place = {"file": finding.path, "line": finding.line}
    case.attrib |= {name: _legal(str(value)) for name, value in place.items() if value}
    details = [
        f"{'Blocking' if finding.blocks else 'To review'}: {finding.text}",
        finding.path and ":".join(str(value) for value in place.values() if value),
        finding.excused and f"Excused by the judge: {finding.excused}",
        finding.run and f"$ {finding.run}",
        finding.output,
    ]
    _explain(case, "failure" if finding.blocks or strict else "skipped", "\n".join(filter(None, details)))


def _case(suite: Element, name: str, seconds: float, group: str = "goal") -> Element:
    return SubElement(suite, "testcase", classname=group, name=_legal(name), time=f"{seconds:.3f}")


def _explain(case: Element, tag: str, why: str) -> None:
    SubElement(case, tag, message=one_line(_legal(why), _MESSAGE)).text = _legal(why)


def _legal(text: str) -> str:
    return _NONCHARACTERS.sub("", harmless(text))


def _markdown(results: Results) -> bytes:
    """The terminal's text in a fenced block, so that no model or project can add markup to a job's page."""
    if verdict := results.verdict:
        lines = verdict_table(verdict, verbose=False)
    else:
        lines = verification_table(results.checks, results.problem, verbose=False)
    rows = (lead.plain + body.plain.replace("\n", "\n" + " " * lead.cell_len) for lead, body, *_ in lines)
    problem = harmless(results.problem or "") if verdict else ""
    title = status(results.task) if results.task else "passed" if results.passed else "failed"
    text = re.sub(r"\n{3,}", "\n\n", "\n".join([problem, *rows])).strip("\n")
    return f"# {title.capitalize()}\n\n{fenced(text, 'text')}\n".encode()


_FILES = ("verdict.json", "verdict.md", "junit.xml", "changes.patch", "cost.json")
_CHECK_ID = re.compile(r"c\d+")
_OUTPUT = "output.txt"


def prepare(named: str | None) -> Path | None:
    if named is None:
        return None
    if not named:  # an unset shell variable must not mean the current folder
        raise Failure("--report is empty. Name a folder for the report.")
    try:
        folder = Path(named).expanduser().resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for parent in (folder, folder / "evidence"):
            if parent.exists():
                tempfile.TemporaryFile(dir=parent).close()
        for path in (folder / name for name in _FILES):
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, f"{path.name} is a folder")
    except (OSError, RuntimeError) as error:
        problem = "it is a file" if isinstance(error, FileExistsError) else getattr(error, "strerror", error)
        raise Failure(f"The report cannot be written to {named}: {problem}. Name another folder.") from None
    return folder


@contextmanager
def reporting_failure(folder: Path | None, warn: Callable[[str], None]) -> Iterator[None]:
    """Writes a report when the run fails, so that an earlier run's report is not mistaken for this one's."""
    try:
        yield
    except Exception as error:
        if folder:
            write(folder, Results(problem=str(error) or type(error).__name__), warn)
        raise


def write(folder: Path, results: Results, warn: Callable[[str], None]) -> tuple[CheckResult, ...]:
    """Returns the checks with evidence paths that point to the copies, relative to `folder`."""
    try:
        _clear(folder)
        checks = tuple(_keep_evidence(folder, check, warn) for check in results.checks)
        (folder / "junit.xml").write_bytes(junit(results))
        (folder / "verdict.json").write_bytes(_json(_verdict(results, checks)))
        (folder / "verdict.md").write_bytes(_markdown(results))
        if results.patch is not None:
            (folder / "changes.patch").write_bytes(results.patch)
        if results.cost:
            (folder / "cost.json").write_bytes(_json(results.cost))
    except OSError as error:
        problem = f"The report cannot be written to {folder}: {error.strerror}."
        raise Failure(f"{problem} Run this again with another folder.", Exit.NOT_REACHED) from None
    return checks


def _clear(folder: Path) -> None:
    """Removes an earlier report, and nothing else."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        # Inside the workspace, the report would otherwise be among the changes of the task's next run.
        (folder / ".gitignore").write_text("*\n")
    if (folder / "verdict.json").exists():
        for path in folder.glob("evidence/*"):
            if _CHECK_ID.fullmatch(path.name):
                shutil.rmtree(path)
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)


def _keep_evidence(folder: Path, check: CheckResult, warn: Callable[[str], None]) -> CheckResult:
    own, files = folder / "evidence" / check.id, [Path(file) for file in check.evidence]
    copies = []
    for file in files:
        copy = own / file.relative_to(os.path.commonpath([each.parent for each in files]))
        copy.parent.mkdir(parents=True, exist_ok=True)
        try:
            shutil.copyfile(file, copy)
        except FileNotFoundError:
            warn(f"The report omits {file}, which no longer exists.")
        else:
            copies.append(copy.relative_to(folder).as_posix())
    if check.output is not None:
        own.mkdir(parents=True, exist_ok=True)
        name = _OUTPUT
        while (own / name).exists():  # the check has saved a file of that name
            name = f"_{name}"
        (own / name).write_text(check.output, encoding="utf-8")
    return replace(check, evidence=tuple(copies))


def _verdict(results: Results, checks: tuple[CheckResult, ...]) -> Json:
    fields: Json = {"passed": results.passed, "problem": results.problem}
    if task := results.task:
        fields |= {"taskId": task.task_id, "status": task.status, "reason": task.reason}
        if verdict := task.verdict:
            fields |= {"state": verdict.state, "round": verdict.round, "stale": verdict.stale}
            fields |= {"findings": verdict.findings, "suite": verdict.suite}
    return {name: value for name, value in fields.items() if value is not None} | {"checks": checks}


def _json(value: object) -> bytes:
    return msgspec.json.format(encode(value)) + b"\n"
