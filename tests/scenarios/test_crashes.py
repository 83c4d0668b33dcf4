"""The host is killed, and the task goes on from where it was."""

import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from flower_ls.testing import call, in_session, say, story, together
from tests.client import ENDED, Refused
from tests.hosting import LocalHost
from tests.lines import PINNED, WRITE, Held, script
from tests.processes import gone, process_in, working_in
from tests.seed import sample, soak_unless

pytestmark = pytest.mark.scenario

DOOMED_HOST = str(Path(__file__).parent.parent / "doomed_host.py")
ENTRIES = 184
"""At least as many as the story has; the last case of the test below fails otherwise.

It usually has 180. A job that starts or ends while the parallel one is writing adds a snapshot.
"""
POINTS = sample(range(1, ENTRIES - 30), 3)
KILLS = [*((seq, False) for seq in range(1, ENTRIES + 1)), *((seq, True) for seq in POINTS)]
SAMPLE = [(POINTS[0], False), (POINTS[1], True), (POINTS[2], True), (ENTRIES, False)]


async def see_it_through(client):
    """Answers each question with its first option until the task ends."""
    while (state := await client.flower("state"))["status"] not in ENDED:
        for question in state["questions"]:
            await client.flower(
                "answer", questionId=question["questionId"], option=question["options"][0]["id"]
            )
        await client.take(lambda message: message.get("method") == "flower/status")


@pytest.mark.parametrize(("last", "sandbox"), soak_unless(SAMPLE, KILLS))
async def test_a_kill_after_any_entry_changes_nothing(connect, host, model, project, environ, last, sandbox):
    story.create_project(project)
    model.script = story.script()
    doomed = await connect(program=(DOOMED_HOST, str(last)))
    with suppress(ConnectionError):
        await doomed.flower("start", prompt=story.PROMPT, options={"sandbox": sandbox})
        await see_it_through(doomed)
    assert await doomed.process.wait() == -signal.SIGKILL

    client = await host.connect()
    found = await client.flower("state")
    assert found["status"] == "done" or (found["status"] == "interrupted" and last < ENTRIES)
    await client.flower("resume")
    await see_it_through(client)

    state, journal = await client.flower("state"), await client.journal()
    assert (state["reason"], state["verdict"]["round"], state["verdict"]["stale"]) == ("achieved", 2, False)
    exported = subprocess.check_output([sys.executable, "orders.py", "export"], cwd=project, text=True)
    assert '"Hopper, Grace"' in exported
    assert (project / "README.md").read_text().count("orders.py export") == 1
    assert sorted(path.name for path in project.iterdir()) == [
        ".flower",
        "README.md",
        "orders.json",
        "orders.py",
    ]
    assert (await client.note("goal")).read_text() == (await client.flower("getGoal"))["markdown"]

    assert [entry["params"]["seq"] for entry in journal] == list(range(1, len(journal) + 1))
    assert journal[: len(doomed.entries)] == doomed.entries
    entries = [{"kind": entry["method"], **entry["params"]} for entry in journal]
    happened = Counter((entry["kind"], entry.get("state")) for entry in entries)
    assert (happened["step", "started"], happened["step", "passed"]) == (5, 3)
    assert (happened["job", "started"], happened["job", "done"], happened["session", None]) == (3, 3, 8)
    assert (happened["clarify", "open"], happened["approval", "open"], happened["warning", None]) == (1, 1, 0)
    assert "".join(model.requests_of("coordinator")[-1].heard).count("<report ") == 3

    totals = [entry["costUsd"] for entry in entries if entry["kind"] == "flower/cost"]
    assert totals == sorted(set(totals))
    assert state["costUsd"] == totals[-1]
    # Each of two workers may have had one response unrecorded, and have sent for the next as it was ended.
    assert 0 <= len(model.requests) - len(totals) <= 4
    assert working_in(project) == []
    assert list(Path(environ["TMPDIR"]).iterdir()) == []
    assert list(Path(environ["HOME"]).glob(".local/state/flower/workspaces/*/scratch/*")) == []


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP], ids=lambda how: how.name)
async def test_nothing_outlives_the_host_and_each_session_resumes(connect, host, model, project, how):
    serve = call("Bash", command="setsid sleep 600 >&- 2>&- & echo $! > ../server")
    build = call("Bash", command="echo x >> ../builds; echo $$ > ../build; sleep 600")

    def worker(request):
        if "Quick job" in request.opening:
            return in_session(WRITE, say("The quick job is done."))
        return in_session(serve, build, say("The slow job is done."))

    jobs = together(call("delegate", job="Quick job"), call("delegate", job="Slow job"))
    model.script = script(coordinator=in_session(jobs, say("Finished.")), worker=worker)
    doomed = await connect()
    await doomed.flower("start", prompt="Greet", options={"goalMarkdown": PINNED})
    await doomed.next("event", kind="job", state="done")
    survivors = [await process_in(project.parent / name) for name in ("server", "build")]
    tree, requests = doomed.host.children(recursive=True), len(model.requests)
    assert set(survivors) < set(tree)
    spent = (await doomed.flower("getCost"))["costUsd"]
    doomed.host.send_signal(how)
    await gone(doomed.host, *tree)
    assert len(model.requests) == requests

    client = await host.connect()
    state = await client.flower("state")
    assert (state["status"], state["costUsd"], len(model.requests)) == ("interrupted", spent, requests)
    await client.flower("resume")
    assert await client.outcome() == ("done", "achieved")
    resumed, reports, _judge = model.requests[requests:]
    assert (resumed.role, resumed.position, "outcome unknown" in resumed.latest) == ("worker", 2, True)
    assert (reports.position, reports.latest.count("job is done.")) == (1, 2)
    assert (project.parent / "builds").read_text() == "x\n"


@pytest.mark.slow
async def test_a_renamed_folder_resumes_and_a_copy_is_separate(connect, environ, clock, model, project):
    report = Held(say("Wrote it."))
    model.script = script(worker=in_session(WRITE, report))
    client = await connect(daemon=True)
    await client.flower("start", prompt="Greet", options={"goalMarkdown": PINNED})
    await report.reached.wait()

    subprocess.run(["cp", "-a", project, copy := project.with_name("copy")], check=True)
    project.rename(renamed := project.with_name("renamed"))
    in_renamed = await connect(renamed, daemon=True)
    assert (await in_renamed.flower("state"))["status"] == "interrupted"
    await gone(client.host)
    report.released.set()
    await in_renamed.flower("resume")
    assert await in_renamed.outcome() == ("done", "achieved")
    assert model.requests_of("worker")[-1].position == 1
    assert not project.exists()

    async with LocalHost(copy, environ, clock) as host:
        in_copy = await host.connect()
        assert await in_copy.flower("tasks") == {"tasks": []}
        await in_copy.run(clarifyOnly=True)
    assert "copy" in in_copy.seen("event", code="workspace")[0]["text"]


async def test_a_damaged_database_is_set_aside_and_a_newer_one_refused(host, client, model, home):
    model.script = script()
    await client.run(clarifyOnly=True)
    host.runtime.release()
    (database,) = home.glob(".local/state/flower/workspaces/*/flower.db")
    sound = database.read_bytes()

    database.write_bytes(newer := sound[:60] + (99).to_bytes(4) + sound[64:])
    with pytest.raises(Refused, match="newer flower-ls"):
        await client.flower("resume")
    assert database.read_bytes() == newer

    database.write_bytes(damaged := sound[:4096] + b"\xa5" * (len(sound) - 4096))
    with pytest.raises(Refused, match="damaged and has been moved"):
        await client.flower("resume")
    assert database.with_name("flower.db.damaged-1").read_bytes() == damaged
    assert await client.run(clarifyOnly=True) == ("stopped", "clarify_only")
    assert "damaged" in client.seen("window/showMessage")[0]["message"]


@pytest.fixture
def small_disk(home, unavailable):
    (disk := home / ".local/state").mkdir(parents=True)
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True
    ).returncode:
        unavailable("A small disk cannot be mounted; on Linux, ./dev test makes a namespace in which it can.")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.slow
async def test_a_full_disk_stops_the_task_with_its_journal_intact(small_disk, connect, host, model):
    write = Held(WRITE)
    model.script = script(worker=lambda request: say("Wrote it.") if request.successes else write)
    client = await connect()
    await client.flower("start", prompt="Greet", options={"goalMarkdown": PINNED})
    await write.reached.wait()
    with pytest.raises(OSError, match="No space left"):
        (small_disk / "filler").write_bytes(bytes(16 << 20))
    write.released.set()
    ending = await client.ending()
    assert (ending["status"], ending["reason"]) == ("stopped", "storage")
    assert "The disk is full" in ending["message"]

    client.host.kill()
    (small_disk / "filler").unlink()
    await client.process.wait()
    after = await host.connect()
    assert await after.journal() == client.entries
    await after.flower("resume")
    assert await after.outcome() == ("done", "achieved")
