"""Finds the MCP servers and skills that a project brings. Nothing here runs any of them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from flower_ls.config.claude_code import read_json
from flower_ls.config.mcp_servers import Server, describe, expanded, parse_server
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.record import Json


@dataclass(frozen=True)
class ProjectTools:
    """What workers get once the user has opted in."""

    skills: tuple[Path, ...] = ()
    lines: tuple[str, ...] = ()
    """Each server and each skill, for the approval."""
    digest: str = ""
    """Changes with any server and any file of a skill. Empty if there are none."""
    problems: tuple[str, ...] = ()
    _servers: Mapping[str, Server] = field(default_factory=dict, repr=False)

    def servers(self, environ: Mapping[str, str]) -> dict[str, Json]:
        """As the SDK takes them, with `${VAR}` and `${VAR:-default}` filled in from `environ`."""
        return {name: expanded(server, environ) for name, server in self._servers.items()}


def read_project_tools(workspace: Path) -> ProjectTools:
    """Never raises: what cannot be used is left out, and is among the `problems`."""
    problems: list[str] = []
    servers, skills = _servers(workspace / ".mcp.json", problems), _skills(workspace, problems)
    lines = [
        *(f"MCP server {name}: {describe(server)}" for name, server in servers.items()),
        *(f"Skill {folder.name}: {folder.relative_to(workspace).as_posix()}" for folder in skills),
    ]
    content = repr((sorted(servers.items()), list(skills.values())))
    return ProjectTools(
        skills=tuple(skills),
        lines=tuple(map(_on_one_line, lines)),
        digest=hashlib.sha256(content.encode()).hexdigest() if lines else "",
        problems=tuple(problems),
        _servers=servers,
    )


def _servers(path: Path, problems: list[str]) -> dict[str, Server]:
    content = read_json(path, problems)
    listed = content.get("mcpServers", None if content else {}) if isinstance(content, dict) else None
    if not isinstance(listed, dict):
        problems.append(f'{path} is ignored. Write it as {{"mcpServers": {{"NAME": {{"command": …}}}}}}.')
        return {}
    servers = {}
    for name, config in listed.items():
        try:
            servers[name] = parse_server(name, config)
        except InvalidInput as error:
            problems.append(f"The MCP server {json.dumps(name)} ({path}) is not loaded: {error}")
    return servers


def _skills(workspace: Path, problems: list[str]) -> dict[Path, list[tuple[str, str]]]:
    """Each skill's folder, with the name and hash of every file in it."""
    skills, shelf = {}, workspace / ".claude" / "skills"
    try:
        folders = sorted(shelf.iterdir()) if shelf.is_dir() else []
    except OSError as error:
        problems.append(f"The skills in {shelf} are not loaded: {error.strerror}.")
        return {}
    for folder in folders:
        try:
            if (folder / "SKILL.md").is_file():
                skills[folder] = _hashes(folder, workspace)
            elif folder.is_dir() and not folder.name.startswith("."):
                raise InvalidInput("it has no SKILL.md.")
        except (OSError, RuntimeError, InvalidInput) as error:  # a loop of links is a RuntimeError
            problems.append(f"The skill {folder} is not loaded: {error}")
    return skills


def _hashes(folder: Path, workspace: Path) -> list[tuple[str, str]]:
    hashes, seen, pending = [], set(), [folder]
    while pending:
        real = (path := pending.pop()).resolve()
        if not real.is_relative_to(workspace.resolve()):
            raise InvalidInput(f"{path.name} is a link that leads out of the workspace.")
        if real.is_dir() and real not in seen:
            seen.add(real)
            # Running a skill's script leaves bytecode, which is no change to the skill.
            pending += sorted(each for each in path.iterdir() if each.name != "__pycache__")
        elif real.is_file():
            with real.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            hashes.append((path.relative_to(workspace).as_posix(), digest))
    return hashes


def _on_one_line(text: str) -> str:
    """A line break or an escape sequence could hide part of a command from the person who approves it."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
