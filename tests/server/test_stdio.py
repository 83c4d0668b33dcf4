"""`flower-ls serve` as a process: its life cycle, and a stream that nothing can spoil."""

import pytest

from flower_ls.testing import call
from tests.client import Client, Refused
from tests.lines import script
from tests.processes import is_running, process_in

pytestmark = pytest.mark.slow

BOTH_WAYS = pytest.mark.parametrize("daemon", [False, True], ids=["no-daemon", "daemon"])

NOISY = """
import os, subprocess
from flower_ls.__main__ import main
from flower_ls.runtime.scheduling.supervisor import Supervisor
outlines = Supervisor.outlines
def noisy(self):
    print("stray print", flush=True)
    os.write(1, b"stray write")
    subprocess.run("echo stray child; cat", shell=True)
    return outlines(self)
Supervisor.outlines = noisy
main()
"""
TELLS_OF_THE_SDK = """
import sys
from flower_ls.__main__ import main
from flower_ls.service import OPERATIONS
prepare = OPERATIONS["flower/prepare"]
async def telling(*arguments):
    assert "claude_agent_sdk" not in sys.modules
    result = await prepare(*arguments)
    print("claude_agent_sdk" in sys.modules, flush=True)
    return result
OPERATIONS["flower/prepare"] = telling
main()
"""


@BOTH_WAYS
@pytest.mark.parametrize("shuts_down", [True, False])
async def test_exit_codes(connect, daemon, shuts_down):
    client = await connect(daemon=daemon)
    if shuts_down:
        assert await client.request("shutdown") is None
        with pytest.raises(Refused) as refusal:
            await client.flower("tasks")
        assert refusal.value.code == -32600
    client.notify("exit", None)
    assert await client.process.wait() == (0 if shuts_down else 1)


async def test_before_initialize_and_without_a_root(environ, project):
    (project / ".env").write_text("FLOWER_WORKERS=3")
    client = await Client.spawn(environ, "--no-daemon", cwd=project)
    client.write(b"Content-Length: 3\r\n\r\n{{{")
    client.send({"id": None, "method": "initialize", "params": {}})
    for request_id, code in [
        (None, -32700),
        (None, -32600),
        (client.ask("flower/tasks"), -32002),
        (client.ask("initialize", {"rootUri": "https://127.0.0.1/x"}), -32602),
    ]:
        with pytest.raises(Refused) as refusal:
            await client.reply(request_id)
        assert refusal.value.code == code
    # All at once, and then the end of the stream: each still gets its reply.
    client.ask("initialize", {"capabilities": []})
    described = client.ask("flower/describe")
    assert await client.close() == ""
    assert (await client.reply(described))["settings"]["FLOWER_WORKERS"]["value"] == "3"


@BOTH_WAYS
async def test_a_missing_folder_is_named_and_not_created(connect, tmp_path, daemon):
    client = await connect(tmp_path / "missing", daemon=daemon)
    with pytest.raises(Refused, match="missing is not a folder"):
        await client.flower("start", prompt="Greet")
    assert not (tmp_path / "missing").exists()


async def test_preparing_loads_the_sdk_and_leaves_no_trace(connect, model, project, home):
    client = await connect(program=("-c", TELLS_OF_THE_SDK))
    before = sorted(home.rglob("*"))
    assert await client.flower("prepare") == {}
    assert await client.close() == "True\n"
    assert (list(project.iterdir()), sorted(home.rglob("*")), model.requests) == ([], before, [])


async def test_a_stray_print_cannot_reach_the_stream(connect):
    client = await connect(program=("-c", NOISY))
    assert await client.flower("tasks") == {"tasks": []}
    assert await client.close() == "stray print\nstray writestray child\n"


@pytest.mark.scenario
async def test_shutdown_in_the_middle_of_a_tool_call(connect, model, project):
    model.script = script(worker=call("Bash", command="echo $$ > ../pid; sleep 600"))
    client = await connect()
    await client.flower("start", prompt="Greet", options={"workflow": "quick"})
    command = await process_in(project.parent / "pid")
    await client.request("shutdown")
    assert is_running(command), "the reply must not wait for the task"
    client.notify("exit", None)
    assert await client.process.wait() == 0
    assert not is_running(command)
