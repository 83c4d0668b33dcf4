"""Applies the guards and the sandbox with a task's options and settings."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from flower_ls.config.places import user_home
from flower_ls.config.settings import Settings
from flower_ls.domain.errors import Refusal
from flower_ls.domain.guards.commands import objection
from flower_ls.domain.guards.deny_rules import denying_rule
from flower_ls.domain.options import Options
from flower_ls.domain.secrets import Secrets
from flower_ls.domain.state import EDITABLE
from flower_ls.domain.text import one_line
from flower_ls.workspace.processes import Output, Shell
from flower_ls.workspace.sandbox import Sandbox, folder_of
from flower_ls.workspace.sandbox.bubblewrap import PROBE_S
from flower_ls.workspace.workbench import Workbench


def guarded_shell(
    folders: Sequence[Path],
    scratch: Path,
    settings: Settings,
    options: Options,
    secrets: Secrets,
    name: str = "",
) -> Shell:
    """`folders` are the working directory and the workspace. Shells of one `name` share their /tmp."""
    objects = partial(objection_to_command, folders=folders, settings=settings, options=options)
    shell = Shell(folders[0], settings.command_environ(), scratch, secrets, objects)
    if not is_sandboxed(options, settings):
        return shell
    sandbox = Sandbox(
        tree=folders[0],
        workbench=Workbench(folders[-1]).root,
        scratch=scratch,
        private=folder_of(scratch, name) / "private",
        environ=shell.environ,
        hidden=settings.own_places,
        readable=settings.sandbox_read,
        writable=settings.sandbox_write,
        writes_git=bool(options.allow_git),
    )
    return replace(shell, sandbox=sandbox)


@contextmanager
def temporary_shell(
    folders: Sequence[Path], settings: Settings, options: Options, secrets: Secrets
) -> Iterator[Shell]:
    """A guarded shell for commands outside a run, with a scratch folder of its own."""
    with tempfile.TemporaryDirectory(prefix="flower-", ignore_cleanup_errors=True) as scratch:
        yield guarded_shell(folders, Path(scratch), settings, options, secrets)


def is_sandboxed(options: Options, settings: Settings) -> bool:
    return settings.sandbox if options.sandbox is None else options.sandbox


async def require_sandbox(options: Options, settings: Settings, workspace: Path) -> None:
    """Refuses if the sandbox is asked for, and would not start or could not write to the workspace."""
    if is_sandboxed(options, settings):
        if (home := user_home(settings.command_environ())) and home.resolve().is_relative_to(workspace):
            why = "The sandbox cannot protect your home folder while it is part of the workspace."
            raise Refusal("no_sandbox", f"{why} Work in a project's folder, or pass --no-sandbox.")
        with temporary_shell([workspace], settings, options, Secrets()) as shell:
            if (await shell.run("test -w .", output := Output(), PROBE_S)).code != 0:
                why = one_line(str(output), 300) or f"{workspace} belongs to another user, or is read-only."
                raise Refusal(
                    "no_sandbox", f"The sandbox does not work here: {why} Fix this, or pass --no-sandbox."
                )


def objection_to_command(
    command: str, *, folders: Sequence[Path], settings: Settings, options: Options
) -> str | None:
    """`folders` are the working directory and, if that is a copy, the workspace."""
    if rule := denying_rule(command, settings.deny_rules):
        return f"The user's Claude Code settings deny it: {rule}. Skip it, or report that it is needed."
    found = (
        objection(command, allowed=options.allow_git, workspace=str(each)) for each in dict.fromkeys(folders)
    )
    return next(filter(None, found), None)


def objection_to_write(path: Path | None, folder: Path, workbench: Workbench) -> str | None:
    """`path` must be resolved, so that a symlink cannot redirect the write."""
    if path is None:
        return "That is not a path."
    if path.is_relative_to(workbench.root):
        parts = [part.casefold() for part in path.relative_to(workbench.root).parts]
        if parts[:1] == ["notes"] and parts[-1] in EDITABLE:
            return "Only the user changes the brief and the goal. If one is wrong, say so in your report."
        return (
            "That file belongs to flower. Use .flower/artifacts/."
            if parts in (["id"], [".gitignore"])
            else None
        )
    if not path.is_relative_to(folder):
        return (
            f"{path} is outside {folder}, where you work. Write there, with a relative path; "
            "scratch files go in .flower/artifacts/. If the task needs this file, say so in your report."
        )
    if ".git" in (part.casefold() for part in path.relative_to(folder).parts):
        return "The files in .git belong to git. Leave them, and say in your report what the user should set."
    return None
