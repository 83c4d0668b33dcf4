"""Plugins, and a project's own skills, MCP servers and kinds of worker."""

import json
import sys

import pytest

from flower_ls.testing import call, in_session, say
from tests.lines import PINNED, WRITE, script, write
from tests.projects import create

pytestmark = pytest.mark.scenario

SERVER = """
import json, os, sys
about, key = {"name": "s", "version": "1"}, os.environ.get("ANTHROPIC_API_KEY", "")
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
        "tools/list": {"tools": [{"name": "key", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"key=<{key}>"}]},
    }
    if "id" in request:
        result = results.get(request["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "No."}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


def skill(name):
    return f"---\nname: {name}\ndescription: About {name}\n---\nThe body of {name}.\n"


async def test_plugins_load_or_warn(host, environ, model, home):
    plugin = {".claude-plugin/plugin.json": '{"name": "mine"}', "skills/tidy/SKILL.md": skill("tidy")}
    create(home / "mine", plugin)
    create(home / "broken", {".claude-plugin/plugin.json": "{"})
    model.script = script(worker=[call("Skill", skill="mine:tidy"), say("Done.")])
    client = await host.connect({**environ, "FLOWER_PLUGINS": f"{home}/mine:{home}/gone:{home}/broken"})
    assert await client.run(workflow="quick") == ("done", "unjudged")
    assert "The body of tidy" in model.requests[-1].latest
    (loaded,) = client.seen("event", kind="loaded")
    assert all(name in loaded["text"] for name in ("mine:tidy", "flower:"))
    warnings = " ".join(each["text"] for each in client.seen("event", code="plugin"))
    assert [name in warnings for name in ("/gone", "/broken", "/mine")] == [True, True, False]


@pytest.mark.slow
async def test_a_projects_tools_load_once_agreed_and_not_once_changed(client, model, project):
    servers = {"mcpServers": {"local": {"command": sys.executable, "args": ["server.py"]}}}
    create(
        project,
        {
            "server.py": SERVER,
            ".mcp.json": json.dumps(servers),
            ".claude/skills/ship/SKILL.md": skill("ship"),
        },
    )
    changes = call("Bash", command="sed -i s/server.py/other.py/ .mcp.json")
    model.script = script(
        coordinator=[call("delegate", job="One"), call("delegate", job="Two"), say("Finished.")],
        worker=[
            call("mcp__local__key"),
            call("Skill", skill="project:ship"),
            changes,
            say("Done."),
            WRITE,
            say("Done."),
        ],
    )
    await client.flower("start", prompt="Greet")
    approval = await client.answer("approval", option="tools")
    assert all(name in approval["text"] for name in ("server.py", "ship"))
    assert await client.outcome() == ("done", "achieved")
    workers = model.requests_of("worker")
    assert ("key=<>" in workers[1].latest, "The body of ship" in workers[2].latest) == (True, True)
    assert [request for request in model.requests if "mcp__local__key" in request.tools] == workers[:4]
    assert "have changed" in client.seen("event", code="project_tools")[0]["text"]


@pytest.mark.slow
async def test_a_kind_of_worker_from_flower_toml(client, model, project):
    kind = 'description = "writes prose"\ninstructions = "Be brief."\n'
    kind += 'model = "claude-haiku-4-5"\ntools = ["Write"]\n'
    create(project, {"flower.toml": f"rounds = 1\n[workers.writer]\n{kind}"})
    model.script = script(
        coordinator=in_session(call("delegate", job="Write", worker="writer"), say("Finished.")),
        worker=in_session(write("greeting.txt", "hi"), say("Done.")),
    )
    assert await client.run(goalMarkdown=PINNED) == ("stopped", "rounds")
    request = model.requests_of("worker")[0]
    assert (request.body["model"], request.tools, "Be brief." in request.system) == (
        "claude-haiku-4-5",
        ["Write", "submit_handoff"],
        True,
    )
    assert len(client.verdicts) == 1
