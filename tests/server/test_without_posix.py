"""Where there is no POSIX, the server hosts a whole task by itself. This is a simulation, not Windows."""

from pathlib import Path

import pytest

from flower_ls.testing import call, in_session, say
from tests.client import Client
from tests.lines import script

LIKE_WINDOWS = Path(__file__).parent.parent / "like_windows.py"


@pytest.mark.scenario
async def test_a_task_is_judged_and_undone_without_a_daemon(model, environ, project, home):
    model.script = script(worker=in_session(call("Bash", command="echo hello >greeting.txt"), say("Done.")))
    client = await Client.spawn(environ, cwd=project, program=[str(LIKE_WINDOWS)])
    try:
        await client.initialize(project, rootUri=None)
        assert (await client.flower("describe"))["pid"] == client.process.pid
        assert await client.run() == ("done", "achieved")
        assert (await client.flower("revert"))["reverted"] == ["greeting.txt"]
    finally:
        log = await client.close()
    assert "Traceback" not in log, log
    assert not (project / "greeting.txt").exists()
