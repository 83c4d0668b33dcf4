"""Reads the paths that a command is limited to."""

import os
from collections.abc import Sequence
from pathlib import Path

from flower_ls.cli.exits import Failure


def within(workspace: Path, typed: Sequence[str]) -> tuple[str, ...] | None:
    """Each relative to `workspace`, as the protocol wants them; None for all of it."""
    paths = tuple(_relative(workspace, each) for each in typed)
    return None if not paths or "." in paths else paths


def _relative(workspace: Path, typed: str) -> str:
    if not typed:  # an unset shell variable must not mean every file
        raise Failure("A path is empty. Name a file or a folder, or give no path for all.")
    path = Path(os.path.normpath(workspace / typed))
    # The workspace may be reached through a symlink, but a symlink inside it is a file of its own.
    for folder in reversed([path, *path.parents]):
        if os.path.realpath(folder) == str(workspace):
            return path.relative_to(folder).as_posix()
    raise Failure(f"{typed} is outside the workspace, {workspace}. Name a path relative to that.")
