"""Applies the guards with a task's options and settings. They prevent accidents and are not a sandbox."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from flower_ls.config.settings import Settings
from flower_ls.domain.guards.commands import objection
from flower_ls.domain.guards.deny_rules import denying_rule
from flower_ls.domain.options import Options
from flower_ls.domain.secrets import Secrets
from flower_ls.domain.state import EDITABLE
from flower_ls.workspace.processes import Shell
from flower_ls.workspace.workbench import Workbench


def guarded_shell(
    folders: Sequence[Path], scratch: Path, settings: Settings, options: Options, secrets: Secrets
) -> Shell:
    objects = partial(objection_to_command, folders=folders, settings=settings, options=options)
    return Shell(folders[0], settings.command_environ(), scratch, secrets, objects)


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
