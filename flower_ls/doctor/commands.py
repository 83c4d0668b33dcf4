"""Finds out which `flower-ls` a shell would run, and where this one's command really is."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

from flower_ls.doctor.findings import ok, warning
from flower_ls.protocol.messages import Finding

_NAME = "flower-ls.exe" if sys.platform == "win32" else "flower-ls"


def own_command() -> Path | None:
    """From the installer's record, since the folder differs between pip, pip --user, pipx, uv and macOS."""
    try:
        recorded = [
            Path(str(file.locate())) for file in metadata.files("flower-ls") or () if file.name == _NAME
        ]
    except metadata.PackageNotFoundError:
        recorded = []
    candidates = (*recorded, Path(sysconfig.get_path("scripts"), _NAME))
    return next((Path(os.path.normpath(path)) for path in candidates if path.is_file()), None)


def examine_commands(own: Path | None, environ: Mapping[str, str]) -> Finding:
    found = _on_path(environ)
    by_module = f"{shlex.quote(sys.executable)} -m flower_ls"
    if not found:
        if own is None:
            return warning("command", "No flower-ls command is installed.", f"Run it as {by_module}")
        return warning(
            "command",
            f"flower-ls is in {own.parent}, which is not on the PATH.",
            f"{_how_to_add(own.parent, environ)}\nOr run it as {by_module}",
        )
    is_ours = [own is not None and _same_program(path, own) for path in found]
    if is_ours == [True]:
        return ok("command", str(found[0]))
    listed = [f"{path}{' (this one)' if ours else ''}" for path, ours in zip(found, is_ours, strict=True)]
    lead = (
        "The PATH has several copies" if is_ours[0] else f"A shell runs another copy than {own or 'this one'}"
    )
    return warning(
        "command",
        "\n".join([f"{lead}. The first of these wins:", *listed]),
        "Keep one. Remove the others with what installed them: `uv tool uninstall flower-ls`, "
        f"`pipx uninstall flower-ls` or `pip uninstall flower-ls`.\nThis one also runs as {by_module}",
    )


def _on_path(environ: Mapping[str, str]) -> list[Path]:
    """In order. A link to an earlier one is no further copy."""
    found: dict[Path, Path] = {}
    for folder in filter(None, environ.get("PATH", "").split(os.pathsep)):
        if os.access(path := Path(folder, _NAME), os.X_OK) and path.is_file():
            found.setdefault(path.resolve(), path)
    return list(found.values())


def _same_program(path: Path, own: Path) -> bool:
    """Where there are no links, uv and pipx copy the command."""
    return path.samefile(own) or (os.access(path, os.R_OK) and path.read_bytes() == own.read_bytes())


def _how_to_add(folder: Path, environ: Mapping[str, str]) -> str:
    if sys.platform == "win32":
        return 'Add that folder to Path under "Edit environment variables for your account".'
    shell, quoted = Path(environ.get("SHELL", "")).name, shlex.quote(str(folder))
    if shell == "fish":
        return f"Run: fish_add_path {quoted}"
    # A terminal on macOS starts a login shell, which does not read .bashrc.
    files = {"zsh": "~/.zshrc", "bash": "~/.bash_profile" if sys.platform == "darwin" else "~/.bashrc"}
    return f'Add this line to {files.get(shell, "~/.profile")}: export PATH={quoted}:"$PATH"'
