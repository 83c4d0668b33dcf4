"""Writes the --report folder for a CI job: the verdict as JSON and JUnit XML, and its evidence."""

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

from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.terminal.text import harmless
from flower_ls.cli.views.checks import remarks
from flower_ls.cli.views.formatting import words
from flower_ls.cli.views.summary import status
from flower_ls.domain.record import Json, encode
from flower_ls.domain.text import one_line
from flower_ls.domain.verdict import CheckResult
from flower_ls.protocol.messages import CostResult, StateResult


@dataclass(frozen=True, kw_only=True)
class Findings:
    checks: tuple[CheckResult, ...] = ()
    problem: str | None = None
    """Why the run fails regardless of its checks."""
    task: StateResult | None = None
    cost: CostResult | None = None
    patch: bytes | None = None

    @property
    def passed(self) -> bool:
        return self.problem is None and all(check.state != "not_achieved" for check in self.checks)


def of_commands(checks: tuple[CheckResult, ...]) -> Findings:
    ran = any(check.state != "not_run" for check in checks)
    return Findings(checks=checks, problem=None if ran else "No command ran, so nothing was verified.")


def of_task(task: StateResult, cost: CostResult, patch: bytes | None) -> Findings:
    judged = {result.id: result for result in task.verdict.checks} if task.verdict else {}
    checks = tuple(
        judged.get(check.id)
        or CheckResult(id=check.id, state="not_run", text=check.text, run=check.run, reason="Not judged.")
        for check in task.checks
    )
    return Findings(checks=checks, problem=_problem(task), task=task, cost=cost, patch=patch)


def _problem(task: StateResult) -> str | None:
    if task.status != "done":
        return f"The task is not done ({status(task)}).\n{task.message or ''}".strip()
    if task.verdict is None or task.reason == "unjudged":
        return "The task ended without a verdict."
    if task.verdict.stale:
        return "The verdict is stale: the goal or the files have changed since."
    return None


# XML forbids these besides the control characters, even as references.
_NONCHARACTERS = re.compile(r"[\ufffe\uffff]")
_MESSAGE = 300


def junit(findings: Findings) -> bytes:
    suite = Element("testsuite", name="flower-ls", errors="0")
    for check in findings.checks:
        _add_check(suite, check)
    # JUnit readers treat a suite with only skipped cases, or with no cases, as a pass.
    if findings.problem:
        _explain(_case(suite, "The run as a whole", 0), "failure", findings.problem)
    for name, path in {"tests": "testcase", "failures": "*/failure", "skipped": "*/skipped"}.items():
        suite.set(name, str(len(suite.findall(path))))
    suite.set("time", f"{sum(check.duration_s or 0 for check in findings.checks):.3f}")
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
        notes = [f"({remark})" for remark in remarks(check)]
        before = [f"Before an appeal: $ {check.original.run}"] if check.original else []
        command = [f"$ {check.run}"] if check.run else []
        SubElement(case, "system-out").text = _legal("\n".join([*notes, *before, *command, check.output]))


def _case(suite: Element, name: str, seconds: float) -> Element:
    return SubElement(suite, "testcase", classname="goal", name=_legal(name), time=f"{seconds:.3f}")


def _explain(case: Element, tag: str, why: str) -> None:
    SubElement(case, tag, message=one_line(_legal(why), _MESSAGE)).text = _legal(why)


def _legal(text: str) -> str:
    return _NONCHARACTERS.sub("", harmless(text))


_FILES = ("verdict.json", "junit.xml", "changes.patch", "cost.json")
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
            write(folder, Findings(problem=str(error) or type(error).__name__), warn)
        raise


def write(folder: Path, findings: Findings, warn: Callable[[str], None]) -> tuple[CheckResult, ...]:
    """Returns the checks with evidence paths that point to the copies, relative to `folder`."""
    try:
        _clear(folder)
        checks = tuple(_keep_evidence(folder, check, warn) for check in findings.checks)
        (folder / "junit.xml").write_bytes(junit(findings))
        (folder / "verdict.json").write_bytes(_json(_verdict(findings, checks)))
        if findings.patch is not None:
            (folder / "changes.patch").write_bytes(findings.patch)
        if findings.cost:
            (folder / "cost.json").write_bytes(_json(findings.cost))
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


def _verdict(findings: Findings, checks: tuple[CheckResult, ...]) -> Json:
    fields: Json = {"passed": findings.passed, "problem": findings.problem}
    if task := findings.task:
        fields |= {"taskId": task.task_id, "status": task.status, "reason": task.reason}
        if verdict := task.verdict:
            fields |= {"state": verdict.state, "round": verdict.round, "stale": verdict.stale}
    return {name: value for name, value in fields.items() if value is not None} | {"checks": checks}


def _json(value: object) -> bytes:
    return msgspec.json.format(encode(value)) + b"\n"
