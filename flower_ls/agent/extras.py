"""Adds plugins, project skills and project MCP servers to a session."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flower_ls.agent.listener import Listener
from flower_ls.config.names import CREDENTIALS
from flower_ls.domain.record import Json


@dataclass(frozen=True, kw_only=True)
class Extras:
    plugins: Sequence[Path] = ()
    skills: Sequence[Path] = ()
    servers: Mapping[str, Json] = field(default_factory=dict)

    @property
    def mcp_servers(self) -> dict[str, Any]:
        """The server configs, with credentials blanked: a server inherits the binary's environment."""
        ours = {**dict.fromkeys(CREDENTIALS, ""), "FLOWER_MCP_SERVER": "1"}
        return {
            name: {**server, "env": {**server.get("env", {}), **ours}} if "command" in server else server
            for name, server in self.servers.items()
        }

    @property
    def skill_names(self) -> list[str]:
        names = [f"project:{skill.name}" for skill in self.skills]
        for plugin in self.plugins:
            name = plugin.name
            with suppress(OSError, ValueError, KeyError, TypeError):  # the binary reports the error
                name = json.loads((plugin / ".claude-plugin" / "plugin.json").read_bytes())["name"]
            names += [f"{name}:{file.parent.name}" for file in sorted(plugin.glob("skills/*/SKILL.md"))]
            names += [f"{name}:{file.stem}" for file in sorted(plugin.glob("commands/*.md"))]
        return [name for name in names if re.fullmatch(r"[\w.:-]+", name)]

    def lay_out(self, folder: Path) -> list[Path]:
        """Returns the plugin folders. Skills become a plugin, so that project hooks need not be loaded."""
        if not self.skills:
            return list(self.plugins)
        (manifest := folder / "project-skills" / ".claude-plugin").mkdir(parents=True)
        (manifest / "plugin.json").write_text(json.dumps({"name": "project"}), encoding="utf-8")
        for skill in self.skills:
            shutil.copytree(skill, manifest.parent / "skills" / skill.name, symlinks=True)
        return [*self.plugins, manifest.parent]

    def report(self, init: Json, listener: Listener) -> None:
        """Reports what did and did not load, according to the binary's `init` message."""
        plugins = [each for each in init.get("plugins", ()) if each.get("path") != "builtin"]
        skills = [name for name in init.get("skills", ()) if ":" in name]
        states = {each["name"]: each.get("status") for each in init.get("mcp_servers", ())}
        problems = [str(each.get("message", each)) for each in init.get("plugin_errors") or ()]
        loaded = {Path(each["path"]).resolve(): each["name"] for each in plugins}
        for path in self.plugins:
            if (name := loaded.get(path.resolve())) is None:
                problems += [] if any(str(path) in p for p in problems) else [f"{path} is not a plugin"]
            elif not any(each.startswith(f"{name}:") for each in skills) and not (path / "hooks").is_dir():
                problems.append(f"{path} has no readable skill at skills/NAME/SKILL.md")
        for problem in problems:
            listener.warns("plugin", f"A plugin did not load: {problem}")
        for name in self.servers:
            if states.get(name) != "connected":
                listener.warns("mcp", f"The MCP server {name} did not start ({states.get(name, 'unknown')}).")
        servers = [name for name in self.servers if states.get(name) == "connected"]
        if plugins or servers:
            listener.loaded(list(loaded.values()), skills, servers)
