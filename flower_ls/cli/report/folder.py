"""The folder that --report names: tried before anything is spent, and written once at the end."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.report.findings import Findings
from flower_ls.cli.report.junit import junit
from flower_ls.domain.record import Json, encode
from flower_ls.domain.verdict import CheckResult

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
    """A run that breaks off leaves a report too, or that of an earlier run would be taken for its own."""
    try:
        yield
    except Exception as error:
        if folder:
            write(folder, Findings(problem=str(error) or type(error).__name__), warn)
        raise


def write(folder: Path, findings: Findings, warn: Callable[[str], None]) -> tuple[CheckResult, ...]:
    """Returns the checks with their evidence named by its copies, relative to `folder`."""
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
            warn(f"The report lacks {file}, which is gone.")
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
