"""After an upgrade, the command line follows and stops the task that the older daemon still runs."""

from pathlib import Path

import pytest

from flower_ls.protocol.methods import REQUESTS
from flower_ls.server.lsp import server
from flower_ls.service import tasks
from tests.cli.scripts import PROMPT, Held, task

pytestmark = [pytest.mark.scenario, pytest.mark.slow]

FIRST_RELEASE = Path(__file__).parents[1] / "releases/0.1.0.interface.txt"


@pytest.mark.usefixtures("shared_daemon")
async def test_a_daemon_with_only_the_first_releases_requests_and_fields(cli, model, monkeypatch):
    released, summary_of = FIRST_RELEASE.read_text().splitlines(), tasks.summary_of
    for method in [method for method in REQUESTS if method not in released]:
        monkeypatch.delitem(REQUESTS, method)
    monkeypatch.setattr(tasks, "summary_of", lambda *given: summary_of(*given) | {"placement": None})
    model.script = task(coordinator=(coordinator := Held(None)))
    await cli.run(PROMPT, "--yes", "--detach")
    await coordinator.reached()
    monkeypatch.setattr(server, "__version__", "0.1.0")

    assert (await cli.run("report")).code == 1
    for command in (("--new", "Do something else"), ("diff", "--round", "1")):
        refused = await cli.run(*command)
        assert (refused.code, "0.1.0 still runs a task here" in refused.err) == (2, True)
    assert "current" in (await cli.run("status", "--all")).out
    attached = await cli.start()
    await attached.expect(PROMPT)
    assert (await cli.run("stop")).code == 0
    assert "Stopped: at your request" in (await attached.end()).out
