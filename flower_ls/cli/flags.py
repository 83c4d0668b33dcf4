"""The flags that several commands share, and how they become an order."""

import os
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec
from click.core import ParameterSource

from flower_ls.cli import limits
from flower_ls.cli.connection import Place
from flower_ls.cli.exits import Failure
from flower_ls.cli.order import Order
from flower_ls.cli.terminal.screen import Screen
from flower_ls.domain.options import Options
from flower_ls.domain.record import Json
from flower_ls.version import __version__

F = TypeVar("F", bound=Callable[..., Any])


def _together(*flags: Callable[[Any], Any]) -> Callable[[F], F]:
    def add(command: F) -> F:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return add


def text(typed: str) -> str:
    """Python passes on bytes that it could not decode as lone surrogates, which JSON cannot carry."""
    try:
        return typed.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise ValueError("it is not valid text in this locale. Use UTF-8.") from None


def _retired(note: str) -> Callable[[click.Context, click.Parameter, object], None]:
    def say(_: click.Context, flag: click.Parameter, value: object) -> None:
        if value:
            Screen(sys.stderr).warn(f"{flag.opts[0]} has no effect: {note}")

    return say


for_output = _together(
    click.option(
        "-v", "--verbose", is_flag=True, help="Also show settings, workers' prose and tool results."
    ),
    click.option("--json", is_flag=True, help="Print JSON lines, and nothing else, on standard output."),
    click.version_option(__version__, message="flower-ls %(version)s"),
)

common = _together(
    click.option("-w", "--workspace", metavar="FOLDER", help="The project's folder.  [default: .]"),
    click.option("--no-daemon", is_flag=True, help="Use no daemon: a task stops when flower-ls exits."),
    click.option(
        "-r", "--run-dir", hidden=True, expose_value=False,
        callback=_retired("a task's notes are in .flower/, and its journal is in your state directory."),
    ),
    click.option(
        "-W", "--workbench", is_flag=True, hidden=True, expose_value=False,
        callback=_retired("the workbench, .flower/, is always there."),
    ),
    for_output,
)  # fmt: skip

for_report = _together(
    click.option(
        "--report", metavar="DIR", help="Write the verdict, as JSON and JUnit XML, and its evidence."
    ),
)

# Each flag is named after the protocol's option that it sets. The server has the defaults.
for_task = _together(
    click.option("-y", "--yes", "approve", flag_value=False, help="Approve the goal and its checks unseen."),
    click.option(
        "--budget", "budgetUsd", type=limits.dollars, metavar="DOLLARS|none", help="Cap the task's cost."
    ),
    click.option(
        "--max-time", "maxTimeS", type=limits.duration, metavar="TIME|none",
        help="Stop the task after this long, such as 90s, 30m or 2h.",
    ),
    click.option("--rounds", type=click.IntRange(min=1), metavar="N", help="Allow N rounds of work."),
    click.option(
        "--asks", "maxAsks", type=click.IntRange(min=-1), metavar="N",
        help="Allow N questions; -1 allows any number.",
    ),
    click.option(
        "--timeout", "timeoutS", type=limits.seconds, metavar="SECONDS|none",
        help="Wait this long for an answer; 0 is unattended.",
    ),
    click.option("--model", type=text, metavar="NAME", help="The model of every role."),
    click.option("--instructions", type=text, metavar="TEXT", help="Further instructions for every role."),
    click.option("--clarify-only", "clarifyOnly", is_flag=True, help="Stop once the brief is written."),
    click.option(
        "--quick", "workflow", flag_value="quick", help="One worker and no judge, beside the current task."
    ),
    click.option("--no-goal", "goal", flag_value=False, help="Work without a goal or a judge."),
    click.option(
        "--judge-can-run/--no-judge-can-run", "judgeCanRun", help="Whether the judge may run commands."
    ),
    click.option(
        "--window", type=limits.window, metavar="TOKENS", help="The model's context window, such as 200k."
    ),
    click.option(
        "--handoff/--no-handoff", help="Whether a full context is handed off, or compacted by the SDK."
    ),
    click.option(
        "-T", "--trim/--no-trim",
        help="Trim old results whenever a session is loaded, or never.  [default: once its cache is cold]",
    ),
    click.option(
        "--remember/--no-remember", help="Whether the closing summary also goes into AGENTS.md and CLAUDE.md."
    ),
    click.option("--consent", is_flag=True, help="Send your credential to the workspace's own endpoint."),
)  # fmt: skip


def options(given: Mapping[str, Any]) -> Json:
    """Those of the task's options that were typed. Sending a default would undo what the task keeps."""
    source = click.get_current_context().get_parameter_source
    names = (field.encode_name for field in msgspec.structs.fields(Options))
    return {name: given[name] for name in names if source(name) is ParameterSource.COMMANDLINE}


def order(given: Mapping[str, Any]) -> Order:
    """The order that the `common` flags make."""
    named = given["workspace"]
    return Order(
        place=Place(_folder(named), dict(os.environ), daemon=not (given["no_daemon"] or _in_ci())),
        program="flower-ls" if named is None else f"flower-ls -w {shlex.quote(named)}",
        verbose=given["verbose"],
        json=given["json"],
    )


def _in_ci() -> bool:
    """The server then starts no daemon, so nothing may be left to go on without us."""
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def _folder(named: str | None) -> Path:
    if named == "":  # an unset shell variable must not mean the current folder
        raise Failure("-w is empty. Name the project's folder.")
    try:
        folder = Path(named or ".").expanduser().resolve(strict=True)
    except FileNotFoundError:
        problem = "does not exist"
    except (OSError, RuntimeError) as error:
        problem = f"cannot be opened ({error})"
    else:
        if folder.is_dir():
            return folder
        problem = "is a file, not a folder"
    subject = f"The workspace {named}" if named else "The current folder"
    raise Failure(f"{subject} {problem}. Name the project's folder with -w.")
