"""Chooses a session's plugins, and the project's own skills and MCP servers where the user has opted in."""

from pathlib import Path

from flower_ls.agent.extras import Extras
from flower_ls.config.project_tools import read_project_tools
from flower_ls.runtime.sessions.lineage import Lineage

_PACKAGE = Path(__file__).parents[2]
PLUGIN = _PACKAGE / "plugin" if (_PACKAGE / "plugin").is_dir() else _PACKAGE.parent / "plugin"
"""Inside the package when it is installed, and beside it in a checkout."""


def extras_for(lineage: Lineage) -> Extras:
    run, has_skills = lineage.run, "Skill" in lineage.spec.allowed_tools
    plugins = [PLUGIN, *run.settings.plugins] if has_skills else []
    if not run.state.options.project_tools or not (
        lineage.job_id or lineage.spec.name in ("worker", "agent")
    ):
        return Extras(plugins=plugins)
    tools = read_project_tools(run.task.site.workspace)
    for problem in tools.problems:
        run.task.warn("project_tools", problem)
    if tools.digest != run.state.tools_agreed:
        run.task.warn(
            "project_tools",
            "The project's MCP servers or skills have changed since you opted in, so they are not loaded. "
            "Look at them, then resume with --project-tools.",
        )
        return Extras(plugins=plugins)
    servers = tools.servers(run.settings.command_environ())
    return Extras(plugins=plugins, skills=tools.skills if has_skills else (), servers=servers)
