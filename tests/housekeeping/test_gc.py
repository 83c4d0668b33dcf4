"""`flower-ls gc` frees what nobody can need, after a yes, and nothing else."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from filelock import FileLock

from flower_ls.config.places import state_home
from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.state import TaskState
from flower_ls.housekeeping.sweep import Sweep
from flower_ls.server.rendezvous import daemon_name, daemons_folder
from flower_ls.store import folds
from flower_ls.store.database import Database
from flower_ls.store.journal import Journal
from flower_ls.store.transcripts import Transcript
from flower_ls.workspace import identity
from flower_ls.workspace.snapshots import Snapshots
from tests.workspace.folders import picture, write


def ago(days):
    return datetime.now(UTC) - timedelta(days=days)


@pytest.fixture
def state(project, bare_environ):
    return identity.establish(project, state_home(bare_environ)).state


@pytest.fixture
def log_of(bare_environ):
    return lambda workspace: daemons_folder(bare_environ) / f"{daemon_name(workspace)}.log"


@pytest.fixture
def sweep(bare_environ, log_of):
    return Sweep(bare_environ, ago(30), log_of)


@pytest.fixture
def add_task(project, state, bare_environ):
    """Records a task with a transcript, notes and a snapshot of its own, and gives that."""

    async def add_task(task, *, days, archived=True):
        write(project, "work", text=task)
        write(project, "shared/file", f".flower/notes/{'archive' * archived}/{task}/goal.md")
        tree = await Snapshots(project, state / "snapshots", bare_environ).take()
        entries = [
            e.TaskCreated(prompt=f"Task \x1b[31m{task}, after commit {'1' * 40}", workflow="", options={}),
            e.Summarised(path="summary.md", tree=tree),
            e.ArchiveChanged(archived=archived),
        ]
        with closing(Database(state / "flower.db")) as database:
            Journal(database).append(task, 0, ago(days).isoformat(), entries)
            Transcript(database, task, "session").append([{"text": "x" * 200_000}])
            folds.keep(database, task, len(entries), TaskState())
        return tree

    return add_task


async def collect(sweep):
    freed = await sweep.free(await sweep.survey())
    return [(item.kind, item.id) for item in freed.items], [kept.reason for kept in freed.kept]


async def test_only_old_archived_tasks_without_a_copy_go(sweep, add_task, project, state, bare_environ):
    old = await add_task("old", days=31)
    trees = {
        "young": await add_task("young", days=29),
        "current": await add_task("current", days=99, archived=False),
        "unmerged": await add_task("unmerged", days=99),
    }
    write(state, "copies/unmerged-job1/work")
    size = (state / "flower.db").stat().st_size
    assert await collect(sweep) == ([("task", "old"), ("snapshots", state.name)], ["copy"])
    assert (state / "flower.db").stat().st_size < size - 190_000
    with closing(Database(state / "flower.db")) as database:
        assert Journal(database).task_ids() == list(trees)
        assert {task for (task,) in database.query("SELECT task FROM folds")} == set(trees)
        assert [len(Transcript(database, task, "session")) for task in ("old", *trees)] == [0, 1, 1, 1]
    assert {path.parent.name for path in project.rglob("goal.md")} == set(trees)
    snapshots = Snapshots(project, state / "snapshots", bare_environ)
    for task, tree in trees.items():
        assert [await snapshots.read(tree, name) for name in ("work", "shared/file")] == [
            task.encode(),
            b"text\n",
        ]
    with pytest.raises(InvalidInput, match="no snapshot"):
        await snapshots.read(old, "work")
    assert await collect(sweep) == ([], ["copy"])


async def test_a_take_after_its_objects_were_freed_stores_them_again(
    sweep, add_task, project, state, bare_environ
):
    await add_task("old", days=31)
    snapshots = Snapshots(project, state / "snapshots", bare_environ)
    await snapshots.take()
    await collect(sweep)
    assert not list(state.glob("snapshots/objects/*/*"))
    assert await snapshots.read(await snapshots.take(), "shared/file") == b"text\n"


@pytest.mark.parametrize("recreated", [False, True])
async def test_a_deleted_workspace_goes(sweep, add_task, project, state, log_of, recreated):
    await add_task("current", days=0, archived=False)
    write(project, log_of(project))
    shutil.rmtree(project)
    if recreated:
        write(project, "another project")
    log = [] if recreated else [("log", log_of(project).stem)]
    assert await collect(sweep) == ([("workspace", state.name), *log], [])
    assert (state.exists(), log_of(project).exists()) == (False, recreated)


@pytest.mark.parametrize("new", ["renamed", "deep/in/another", "home/code/moved"])
@pytest.mark.parametrize("how", ["rename", "rename after git clean", "move to another disk"])
async def test_a_moved_workspace_is_found(sweep, project, state, new, how):
    (place := project.parent / new).parent.mkdir(parents=True, exist_ok=True)
    if how == "move to another disk":
        shutil.copytree(project, place)
        shutil.rmtree(project)
    else:
        project.rename(place)
    if "clean" in how:
        shutil.rmtree(place / ".flower")
    findings = await sweep.survey()
    assert findings.items == ()
    assert [kept.message for kept in findings.kept] == [f"It is now at {place}."]


@pytest.mark.parametrize("why", ["in_use", "copy", "unreachable", "error"])
async def test_a_missing_workspace_may_have_to_be_kept(sweep, project, state, why):
    shutil.rmtree(project)
    record = json.loads((state / "workspace.json").read_text())
    if why == "copy":
        write(state, "copies/task/work")
    elif why == "unreachable":
        write(state, "workspace.json", text=json.dumps(record | {"disk": [str(project.parent), "2/3"]}))
    elif why == "error":
        write(state, "workspace.json", text="{")
    with FileLock(state / ("lock" if why == "in_use" else "other")):
        assert await collect(sweep) == ([], [why])
    assert (state / "workspace.json").exists()


async def test_what_changes_while_the_user_thinks_is_not_freed(sweep, add_task, state):
    await add_task("resumed", days=31)
    listed = await sweep.survey()
    with closing(Database(state / "flower.db")) as database:
        Journal(database).append("resumed", 3, ago(0).isoformat(), [e.ArchiveChanged(archived=False)])
    await add_task("unlisted", days=31)
    assert (await sweep.free(listed)).items == ()


async def test_a_damaged_journal_keeps_its_snapshots(sweep, add_task, state):
    await add_task("old", days=31)
    write(state, "flower.db", text="junk" * 999)
    before = picture(state / "snapshots")
    assert await collect(sweep) == ([], ["error"])
    Database(state / "flower.db").close()  # Which sets it aside.
    assert await collect(sweep) == ([], [])
    assert picture(state / "snapshots") == before


async def test_notes_are_not_removed_through_a_symlink(sweep, add_task, project, home):
    await add_task("old", days=31)
    (project / ".flower/notes/archive").rename(home / "elsewhere")
    (project / ".flower/notes/archive").symlink_to(home / "elsewhere")
    assert ("task", "old") in (await collect(sweep))[0]
    assert (home / "elsewhere/old/goal.md").exists()


async def test_old_logs_go_unless_their_daemon_listens(sweep, bare_environ):
    write(logs := daemons_folder(bare_environ), "old.log", "young.log", "live.log", "live.sock")
    for name in ("old.log", "live.log"):
        os.utime(logs / name, (1e9, 1e9))
    assert await collect(sweep) == ([("log", "old")], [])
    assert {path.name for path in logs.iterdir()} == {"young.log", "live.log", "live.sock"}


@pytest.mark.slow
async def test_the_command_lists_and_frees_only_after_a_yes(add_task, home, bare_environ):
    def gc(*flags, answer=""):
        command = [sys.executable, "-m", "flower_ls", "gc", *flags]
        return subprocess.check_output(command, input=answer, text=True, env=bare_environ, cwd=home)

    await add_task("old", days=31)
    await add_task("young", days=2)
    listing = gc()
    assert "200 kB  archived task old: Task " in listing
    assert "\x1b" not in listing
    assert "Nothing was freed" in listing
    assert "Freed 200 kB." in gc(answer="y\n")
    listed = json.loads(gc("--json", "--older-than", "1", answer="y\n"))
    assert (listed["freed"], listed["items"][0]["id"]) == (False, "young")
    assert json.loads(gc("--json", "--older-than", "1", "--yes")) == listed | {"freed": True}
