"""Examines what flower-ls needs on this machine: its programs, its folder and its plugins."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import anyio

from flower_ls.agent.launch import BINARY
from flower_ls.config.claude_code import read_json
from flower_ls.config.places import state_home
from flower_ls.doctor.commands import examine_commands, own_command
from flower_ls.doctor.findings import ok, problem, warning
from flower_ls.domain.errors import Refusal
from flower_ls.protocol.messages import Finding
from flower_ls.version import __version__
from flower_ls.workspace.commands import find_program

_PATIENCE_S = 30
_TO_START = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "DEVELOPER_DIR")
_REINSTALL = "Install flower-ls again."


async def examine_installation(environ: Mapping[str, str]) -> list[Finding]:
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    return [
        ok("python", f"{sys.executable} ({platform.python_version()} on {system})"),
        ok("version", f"flower-ls {__version__} in {Path(__file__).parent.parent}"),
        examine_commands(own_command(), environ),
        await _needed("git", "Snapshots and undo use it, also outside a repository.", environ),
        await _needed("bash", "Checks and agents' commands run in it.", environ),
        await examine_program(
            "binary",
            BINARY,
            environ,
            "It comes in claude-agent-sdk's wheel for glibc Linux, macOS and Windows, and on Linux needs "
            f"libstdc++. {_REINSTALL}",
        ),
        _state(environ),
    ]


async def examine_program(name: str, path: Path, environ: Mapping[str, str], advice: str) -> Finding:
    bare = {variable: environ[variable] for variable in _TO_START if variable in environ}
    try:
        with anyio.fail_after(_PATIENCE_S):
            ran = await anyio.run_process(
                [path, "--version"], env=bare, stdin=subprocess.DEVNULL, check=False
            )
    except TimeoutError:
        cause = f"it said nothing for {_PATIENCE_S} seconds"
    except OSError as error:
        cause = str(error.strerror)
    else:
        said = (ran.stdout + ran.stderr).decode(errors="replace").strip().partition("\n")[0].strip()
        if ran.returncode == 0:
            return ok(name, f"{path} ({said})")
        cause = f"exit code {ran.returncode}. {said}".rstrip(". ")
    return problem(name, f"{path} does not run: {cause}.", advice, "missing_program")


async def _needed(name: str, use: str, environ: Mapping[str, str]) -> Finding:
    advice = f"Install {'Git for Windows' if sys.platform == 'win32' else name}. {use}"
    try:
        return await examine_program(name, Path(find_program(name, environ)), environ, advice)
    except Refusal:
        return problem(name, f"{name} is not on the PATH.", advice, "missing_program")


def _state(environ: Mapping[str, str]) -> Finding:
    try:
        folder = state_home(environ)
    except Refusal as refusal:
        return problem("state", str(refusal), code="storage")
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return ok("state", str(folder))
    advice = "Correct that, or set XDG_STATE_HOME to another folder."
    return problem(
        "state", f"Journals go to {folder}, but {nearest} is no writable folder.", advice, "storage"
    )


def examine_plugins(built_in: Path, added: Sequence[Path]) -> Iterator[Finding]:
    for folder in (built_in, *added):
        faults: list[str] = []
        manifest = read_json(folder / ".claude-plugin" / "plugin.json", faults)
        readable = os.access(folder, os.R_OK | os.X_OK) and folder.is_dir()
        skills = sorted(path.parent.name for path in folder.glob("skills/*/SKILL.md")) if readable else []
        if not readable:
            faults = [f"{folder} is not a folder that can be read."]
        elif not (faults or skills or manifest):
            faults = [f"{folder} has neither .claude-plugin/plugin.json nor skills/NAME/SKILL.md."]
        if folder == built_in and (faults or not skills):
            yield problem("plugin", f"flower's own skills are missing from {folder}.", _REINSTALL)
        elif faults:
            yield warning(
                "plugin", faults[0], "It will not load. Correct it, or remove it from your plugins."
            )
        else:
            yield ok("plugin", f"{folder}: {', '.join(skills) or 'no skills'}")
