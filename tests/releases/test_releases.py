"""What a user stored with any release opens whole, and its task is resumed."""

import tarfile
from pathlib import Path

import pytest

from flower_ls import __version__
from flower_ls.domain.fold import fold
from flower_ls.store import folds
from flower_ls.store.database import Database
from flower_ls.store.journal import Journal
from flower_ls.testing import call, in_session, say
from tests.hosting import LocalHost
from tests.lines import WRITE, by_job, script, write
from tests.projects import files_in
from tests.queue.overview import changed, outcomes, run
from tests.releases import interface
from tests.releases.story import STALL, lines

STORED = sorted(Path(__file__).parent.glob("*.tar.xz"))


def test_this_release_has_a_stored_workspace():
    assert f"{__version__}.tar.xz" in [each.name for each in STORED]


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_the_released_interface_is_kept(stored):
    listed = stored.with_name(stored.name.replace("tar.xz", "interface.txt"))
    released = set(listed.read_text().splitlines())
    assert interface.breaks(released, interface.facts()) == []
    assert interface.unreadable(released) == []


def test_a_removal_and_a_new_required_argument_are_breaks():
    released = {"f", "f: a", "f: a is required", "f: b"}
    now = {"f", "f: a", "f: c is required", "g", "g: d is required"}
    assert interface.breaks(released, now) == ["f: b", "f: c is required"]
    assert "flower/state: result.seq" in interface.unreadable({"flower/state: result.taskId"})


def unpack(stored, folder):
    with tarfile.open(stored) as archive:
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)  # new in Python 3.11.4
        archive.extractall(folder)


@pytest.mark.scenario
@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
async def test_a_stored_task_is_resumed_and_undone(stored, tmp_path, project, environ, model, clock):
    unpack(stored, tmp_path)
    model.script = lines()
    async with LocalHost(project, environ, clock) as host:
        client = await host.connect()
        tasks = (await client.flower("tasks"))["tasks"]
        assert [(each["title"], each["status"]) for each in tasks] == [
            ("errand", "done"),
            ("Greet the reader", "interrupted"),
        ]
        state, journal = await client.flower("state"), await client.journal()
        assert [entry["params"]["seq"] for entry in journal] == list(range(1, state["seq"] + 1))
        assert (state["budgetUsd"], state["verdict"]["state"], state["round"]) == (7, "not_achieved", 2)
        assert (await client.flower("getCost"))["oracleCostUsd"] > 0
        assert [each["params"]["step"] for each in journal if each["params"].get("code") == "repair"] == [
            "goal"
        ]

        await client.flower("resume")
        assert await client.outcome() == ("done", "achieved")
        worker = model.requests_of("worker")[0]
        assert (worker.calls, "Keep it short" in worker.latest) == ([("Bash", {"command": STALL})], True)
        assert not model.requests_of("clarifier")
        assert (await client.flower("changes"))["files"] == [{"path": "greeting.txt", "change": "added"}]
        # The host was killed during the command that wrote half.txt.
        assert "half.txt" in (await client.flower("revert"))["uncertain"]
        await client.flower("revert", paths=["half.txt"])
        assert (await client.flower("revert", taskId=tasks[0]["taskId"]))["reverted"] == ["errand.txt"]
        assert files_in(project) == {"mine.txt": "the user's\n"}


@pytest.mark.scenario
@pytest.mark.parametrize("stored", STORED[1:], ids=lambda path: path.name)  # 0.1.0 had no queue
async def test_a_stored_queue_runs_to_its_branches(stored, tmp_path, environ, model, clock):
    unpack(stored, tmp_path)

    def delegate(request):
        return call("delegate", job="errand" if "errand" in request.opening else "greet")

    model.script = script(
        coordinator=in_session(delegate, say("Finished.")),
        worker=by_job(greet=[WRITE], errand=[write("errand.txt", "done\n")]),
    )
    async with LocalHost(night := tmp_path / "night", environ, clock) as host:
        queue = await run(await host.connect())
    assert outcomes(queue) == {"greet": ("done", "achieved"), "errand": ("done", "achieved")}
    assert (queue["budgetUsd"], model.requests_of("clarifier")) == (9, [])
    assert changed(night, "errand") == ["errand.txt", "greeting.txt"]


def test_a_kept_fold_gives_the_same_state_at_every_entry(tmp_path):
    unpack(STORED[-1], tmp_path)
    workspace_id = (tmp_path / "project/.flower/id").read_text().strip()
    journal = Journal(database := Database(next(tmp_path.rglob(f"{workspace_id}/flower.db"))))
    task, state = journal.task_ids()[-1], None
    for stamped in journal.changes(task):
        folds.keep(database, task, stamped.seq, state := fold([stamped], state))
        assert folds.recall(database, task) == (stamped.seq, state)
    assert state.verdict
