"""The relay and the daemon, as real processes."""

import asyncio
import shutil
import stat
from pathlib import Path

import pytest

import flower_ls
from flower_ls.server.rendezvous import daemon_name
from flower_ls.testing import call, in_session, say
from tests.client import Refused
from tests.lines import BRIEF, PINNED, WRITE, Held, script
from tests.processes import gone, is_running

pytestmark = pytest.mark.scenario

ASKS = in_session(call("ask", question="Which language?"), BRIEF)


async def test_a_task_goes_on_without_its_editor_and_the_daemon_leaves_afterwards(connect, model, environ):
    del environ["PYTHONPATH"]  # as for most users; with it, the daemon gets the relay's `sys.path`
    write = Held(WRITE)
    model.script = script(worker=in_session(write, say("Done.")))
    editor = await connect(daemon=True, environ={**environ, "FLOWER_DAEMON_IDLE": "0"})
    await editor.flower("start", prompt="Greet", options={"goalMarkdown": PINNED})
    await write.reached.wait()
    assert editor.host.ppid() != editor.process.pid
    editor.process.kill()
    await editor.process.wait()
    write.released.set()
    await gone(editor.host)

    back = await connect(daemon=True)
    assert (await back.flower("state"))["reason"] == "achieved"
    await back.flower("subscribe", afterSeq=len(editor.entries))
    assert await back.outcome() == ("done", "achieved")
    assert editor.entries + back.entries == await back.journal()


async def test_clients_that_start_at_once_share_one_private_daemon(connect, model, environ, tmp_path):
    workspace = tmp_path / ("很长的路径 with spaces%20" * 5) / ("x" * 200)
    home = tmp_path / ("h" * 200)
    workspace.mkdir(parents=True)
    (link := tmp_path / "link").symlink_to(workspace)
    environ = {**environ, "HOME": str(home)}
    one, two, three = await asyncio.gather(
        *(connect(path, daemon=True, environ=environ) for path in (workspace, link, workspace))
    )
    assert one.host == two.host == three.host
    (address,) = home.glob(".local/state/flower/daemons/*.sock")
    assert (stat.S_IMODE(address.parent.stat().st_mode), stat.S_IMODE(address.stat().st_mode)) == (
        0o700,
        0o600,
    )
    assert list(workspace.iterdir()) == []

    model.script = script(clarifier=ASKS)
    await one.flower("start", prompt="Greet", options={"clarifyOnly": True})
    question = await one.next("question", state="open")
    await one.flower("stop")
    await asyncio.gather(two.flower("resume"), three.flower("resume"))
    answers = [
        each.flower("answer", questionId=question["questionId"], text="Welsh") for each in (two, three)
    ]
    results = await asyncio.gather(*answers, return_exceptions=True)
    assert sorted(getattr(result, "code", "taken") for result in results) == ["question_closed", "taken"]
    assert await two.outcome() == await three.outcome() == ("stopped", "clarify_only")
    assert len(model.requests) == 2

    with pytest.raises(Refused, match=f"process {one.host.pid}") as refusal:
        await (await connect(workspace, environ=environ)).flower("tasks")
    assert refusal.value.code == "workspace_locked"


async def test_a_question_comes_back_after_the_daemon_has_died_and_the_task_takes_the_new_environment(
    connect, model, environ, project
):
    model.script = script(clarifier=ASKS, worker=[call("Bash", command="env > ../env"), say("Done.")])
    first = await connect(daemon=True, environ={**environ, "ONLY_THE_FIRST": "1"})
    await first.flower("start", prompt="Greet", options={"goal": False})
    question = await first.next("question", state="open")
    first.host.kill()
    assert await first.process.wait() == 1
    assert "was lost. Reconnect" in await first.close()

    await connect(daemon=True, environ={**environ, "ONLY_THE_SECOND": "1"})
    third = await connect(
        daemon=True, environ={**environ, "ANTHROPIC_API_KEY": "the-third-key", "THE_THIRD": "1"}
    )
    state = await third.flower("state")
    assert (state["status"], state["questions"][0]["questionId"]) == ("interrupted", question["questionId"])
    await third.flower("resume")
    await third.flower("answer", questionId=question["questionId"], text="Welsh")
    assert await third.outcome() == ("done", "unjudged")
    assert model.requests[-1].headers["x-api-key"] == "the-third-key"
    seen = (project.parent / "env").read_text()
    assert ("THE_THIRD" in seen, "ONLY_THE" in seen) == (True, False)


async def test_an_old_daemon_keeps_its_task_and_says_so_and_makes_way_when_idle(
    connect, model, environ, tmp_path
):
    shutil.copytree(Path(flower_ls.__file__).parent, tmp_path / "old/flower_ls")
    (tmp_path / "old/flower_ls/version.py").write_text('__version__ = "0.0.1"\n')
    model.script = script(clarifier=ASKS)
    old = await connect(
        daemon=True,
        environ={**environ, "PYTHONPATH": str(tmp_path / "old")},
        program=("-P", "-m", "flower_ls"),
    )
    await old.flower("start", prompt="Greet")
    await old.next("question", state="open")

    new = await connect(daemon=True)
    assert (new.host, (await new.flower("describe"))["version"]) == (old.host, "0.0.1")
    assert "0.0.1 is still running a task" in new.seen("window/showMessage")[0]["message"]
    await new.flower("stop")

    newer = await connect(daemon=True)
    assert (await newer.flower("describe"))["version"] == flower_ls.__version__
    assert (await newer.flower("state"))["status"] == "stopped"
    await gone(old.host)


async def test_an_idle_daemon_holds_no_lock(connect, model):
    model.script = script()
    first = await connect(daemon=True)
    await first.run(clarifyOnly=True)
    await first.close()
    assert is_running(first.host)
    assert (await (await connect()).flower("state"))["reason"] == "clarify_only"


async def test_without_a_daemon_the_fallback_host_runs_in_the_workspace(connect, home, project):
    (home / f".local/state/flower/daemons/{daemon_name(project)}.lock").mkdir(parents=True)
    client = await connect(daemon=True)
    assert (client.host.pid, Path(client.host.cwd())) == (client.process.pid, project)
