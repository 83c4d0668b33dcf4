"""Whose a change is, and what undo does with ignored files, moved files and lost snapshots."""

import os
import shutil
import subprocess
import sys

import pytest

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.runtime.changes import apply, undo
from flower_ls.runtime.task.store import Write
from flower_ls.workspace.snapshots import ignored, stat_cache
from tests.projects import LINES, change, create, files_in, git, repository
from tests.workspace.folders import picture

pytestmark = pytest.mark.slow


async def run(bench, command):
    async with bench.command() as folder:
        subprocess.run(command, shell=True, cwd=folder, check=True)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(ignored, "MAX_BYTES", 20)
    monkeypatch.setattr(ignored, "MOST_IN_A_FOLDER", 2)


async def test_what_the_user_does_during_a_file_edit_is_theirs(bench, project):
    await bench.start()
    async with bench.command(Write("file", "task.txt")):
        create(project, {"task.txt": "task", "mine.txt": "mine"})
    assert (await bench.undo(), files_in(project)) == ((("task.txt",), (), (), (), ()), {"mine.txt": "mine"})


async def test_the_files_after_the_tasks_writes_need_a_snapshot_only_while_one_is_open(bench, project):
    await bench.start()
    read = bench.task.tree.snapshots.read
    async with bench.command():
        create(project, {"task.txt": "task"})
        assert await read(await bench.task.after_writes(), "task.txt") == b"task"
        create(project, {"task.txt": "last"})
    create(project, {"task.txt": "mine"})
    assert await read(await bench.task.after_writes(), "task.txt") == b"last"


async def test_an_empty_folder_stays_unless_the_task_made_it(bench, project):
    (project / "mine").mkdir()
    await bench.start()
    await run(bench, "mkdir -p made/deep")
    (project / "later").mkdir()
    for folder in ("mine", "made/deep", "later"):
        await bench.write(f"{folder}/file", "task")
    await bench.undo()
    assert picture(project).keys() == {"mine", "later"}


@pytest.mark.parametrize("restarts", [False, True], ids=["moved back", "opened in its new place"])
async def test_the_folder_is_renamed_during_a_command(bench, project, restarts):
    create(project, {"old.txt": "old"})
    await bench.start()
    await bench.write("edit.txt", "task")
    lock = await bench.begin()
    moved = project.rename(project.with_name("moved"))
    with pytest.raises(Refusal, match="moved or deleted"):
        await lock.__aexit__(None)
    create(moved, mine := {"old.txt": "mine", "new.txt": "mine"})
    bench.folder = moved if restarts else moved.rename(project)
    if restarts:
        await bench.start()
    assert await bench.changed() == ["edit.txt"]
    result = await bench.undo()
    assert (result.files, result.uncertain) == (("edit.txt",), ("new.txt", "old.txt"))
    assert files_in(bench.folder) == mine


async def test_an_uncertain_change_goes_only_with_its_own_name_and_stays_gone(bench, project):
    create(project, {"src/a.txt": LINES})
    await bench.start()
    await bench.write("src/a.txt", LINES.replace("line 1", "task"))
    await bench.begin()
    change(project / "src/a.txt", "task", "either")
    await bench.start()
    work = await undo.work(bench.task, await bench.task.snapshot())
    assert await bench.task.tree.snapshots.read(work.before, "src/a.txt") == LINES.encode()
    assert (await bench.undo("src"))[:3] == ((), (), ("src/a.txt",))
    assert (await bench.undo("src/a.txt")).files == ("src/a.txt",)
    assert (await bench.undo(), files_in(project)) == (((), (), (), (), ()), {"src/a.txt": LINES})


@pytest.mark.parametrize("name", ["secrets.local.json", "node_modules/x/index.js", "dist/app.js", "data/big"])
@pytest.mark.usefixtures("small_limits")
async def test_a_file_tool_replaces_an_ignored_file(bench, project, name):
    repository(project, {".gitignore": "*.local.json\nnode_modules\ndist/\ndata/\n"})
    create(project, {name: LINES, "data/1": "", "data/2": ""})
    before = picture(project)
    await bench.start()
    await bench.write(name, "task")
    await bench.write(f"{name}.local.json", "added")
    await bench.start()
    assert await bench.changed() == []
    assert (await bench.undo()).files == (name, f"{name}.local.json")
    assert picture(project) == before
    assert bench.task.state.file_news == ()
    await bench.undo(redo=True)
    assert (project / name).read_text() == "task"


async def test_a_command_damages_ignored_data_and_builds(bench, project):
    repository(project, {".gitignore": ".env\nvar/\ndist/\n*.log\n"})
    create(project, {".env": "KEY=1\n", "var/dev.db": "rows", "run.log": "old\n"})
    (project / "var").chmod(0o700)
    before = picture(project)
    await bench.start()
    await run(bench, "echo > .env; rm -r var; mkdir dist; touch dist/app; echo new >> run.log")
    assert (await bench.changed(), (await bench.undo()).files) == ([], (".env", "var/dev.db"))
    assert {name for name, _ in picture(project).items() - before.items()} == {"dist", "dist/app", "run.log"}
    assert picture(project)["var"] == before["var"]


@pytest.mark.parametrize("rule", ["*.db", "/backend/dev.db"])
async def test_a_folder_with_an_ignored_file_is_moved_back(bench, project, rule):
    repository(project, {".gitignore": rule, "backend/app.py": "code"})
    create(project, {"backend/dev.db": "rows"})
    before = picture(project)
    await bench.start()
    await run(bench, "mv backend server")
    await bench.undo()
    assert picture(project) == before


@pytest.mark.parametrize(
    ("commands", "left"),
    [
        (["mv big.db renamed"], ["renamed"]),
        (["cp big.db backup", "rm big.db"], ["backup"]),
        (["cp big.db backup; echo other > other", "echo more >> big.db"], ["backup"]),
        (["gzip big.db"], ["big.db.gz"]),
        (["mv many dataset"], ["dataset/1", "dataset/2", "dataset/3"]),
        (["mv run.log notes.txt"], ["notes.txt"]),
        (["mv many/1 one", "mv one two"], ["two"]),
        (["mv ../home/download.csv data.csv"], ["data.csv"]),
        (["rm -r node_modules; echo other > other"], []),
    ],
)
@pytest.mark.usefixtures("small_limits")
async def test_the_only_copy_of_what_no_snapshot_has_is_left(bench, project, commands, left):
    repository(project, {".gitignore": "/big.db\n/many\n*.log\n"})
    create(
        project, dict.fromkeys(["big.db", "many/1", "many/2", "many/3", "run.log", "node_modules/x"], LINES)
    )
    create(project.parent, {"home/download.csv": "rows"})
    for name in ("many/1", "../home/download.csv"):
        os.utime(project / name, (1e9, 1e9))
    await bench.start()
    await bench.write("code.py", "task")
    for command in commands:
        await run(bench, command)
    result = await bench.undo()
    assert ("code.py" in result.files, result.conflicts, list(result.uncertain)) == (True, (), left)
    assert all((project / name).exists() for name in left)
    assert list((await bench.undo(*left)).files) == left


async def test_a_moved_repository_stays_with_its_history(bench, project):
    repository(project / "sub", {"file": "old"})
    await bench.start()
    await run(bench, "mv sub lib")
    assert (await bench.undo()).uncertain == ("lib/file",)
    assert git(project / "lib", "status", "--short") == ""


@pytest.mark.parametrize("is_used_later", [False, True])
async def test_a_database_and_its_log_are_undone_together_or_not_at_all(bench, project, is_used_later):
    def sql(statement, ending="db.close()"):
        code = f"db = sqlite3.connect('dev.db'); print(db.execute({statement!r}).fetchall())"
        script = f"import os, sqlite3; {code}; {ending}"
        return subprocess.check_output([sys.executable, "-uc", script], cwd=project, text=True)

    create(project, {".gitignore": "*.db*\n"})
    sql("PRAGMA journal_mode = WAL")
    sql("CREATE TABLE old (x)", "os._exit(0)")
    await bench.start()
    async with bench.command():
        sql("CREATE TABLE tasks (x)")
    if is_used_later:
        sql("CREATE TABLE mine (x)")
    await bench.undo()
    tables = ("old", "tasks", "mine") if is_used_later else ("old",)
    assert sql("SELECT name FROM sqlite_master") == f"{[(name,) for name in tables]}\n"


@pytest.mark.parametrize("commands", [["mv backend server"], [": > .gitignore", "echo B=2 >> backend/.env"]])
async def test_a_file_that_is_no_longer_ignored_stays_out_of_the_diff(bench, project, commands):
    repository(project, {".gitignore": "/backend/.env\n", "backend/app.py": "code"})
    create(project, {"backend/.env": "A=secret\n"})
    await bench.start()
    for command in commands:
        await run(bench, command)
    work = await undo.work(bench.task, await bench.task.snapshot())
    assert [path.partition("/")[2] for path in work.exposed] == [".env"]
    assert b"secret" not in await bench.task.tree.snapshots.patch(work.before, work.after)


@pytest.mark.usefixtures("small_limits")
async def test_a_small_file_beside_a_large_folder_is_covered(bench, project):
    create(project, {".gitignore": "data\n", "data/app.db": "rows", "data/img/1": "", "data/img/2": ""})
    await bench.start()
    await run(bench, "rm data/app.db")
    assert await undo.count_ignored(bench.task, await undo.changes(bench.task)) == 1
    assert (await bench.undo()).files == ("data/app.db",)


async def test_a_moved_file_stays_if_its_old_place_is_taken(bench, project):
    create(project, {"a.txt": "the original"})
    await bench.start()
    await run(bench, "mv a.txt b.txt")
    create(project, {"a.txt": "mine"})
    assert (await bench.undo())[:3] == ((), ("a.txt",), ("b.txt",))


@pytest.mark.usefixtures("small_limits")
async def test_damage_to_an_ignored_file_over_the_limits_is_named(bench, project):
    create(project, {".gitignore": "*.db\n", "big.db": LINES})
    await bench.start()
    await run(bench, "rm big.db")
    assert (await bench.undo()).warnings[0].endswith("too large for a snapshot: big.db")


@pytest.mark.parametrize("is_ignored", [False, True])
async def test_a_database_that_keeps_changing(bench, project, monkeypatch, is_ignored):
    monkeypatch.setattr(stat_cache, "MOST_IN_VERSIONS", 30_000)
    create(project, {".gitignore": "*.db\n" * is_ignored})
    (project / "dev.db").write_bytes(first := os.urandom(10_000))
    await bench.start()
    for _ in range(12):
        async with bench.command():
            (project / "dev.db").write_bytes(last := os.urandom(10_000))
    objects = (bench.task.store.state / "snapshots/objects").glob("*/*")
    assert sum(path.stat().st_size > 10_000 for path in objects) == (4 if is_ignored else 13)
    assert bench.warnings.count("dev.db keeps changing") == 1
    await bench.undo()
    assert (project / "dev.db").read_bytes() == first
    await bench.undo(redo=True)
    assert (project / "dev.db").read_bytes() == last


async def test_undo_warns_of_committed_work(bench, project):
    repository(project, {"a.txt": LINES, "b.txt": LINES})
    await bench.start()
    change(project / "b.txt", "line 9", "user")
    git(project, "commit", "-qam", "Mine")
    await run(bench, "sed -i 's/line 1/task/' a.txt b.txt")
    assert (await bench.undo(dry_run=True)).committed == ()
    git(project, "commit", "-qm", "The task's", "a.txt")
    result = await bench.undo(dry_run=True)
    assert (result.committed, "committed since" in result.warnings[0]) == (("a.txt",), True)
    git(project, "switch", "-qc", "other")
    assert "and you are on other" in (await bench.undo(dry_run=True)).warnings[0]


async def test_work_outside_a_monorepos_subfolder_is_kept_and_named(bench, project):
    repository(project, {"apps/web/app.txt": "old", "shared/lib.txt": "old", "shared/gone": "", "apps/b": ""})
    bench.folder = project / "apps/web"
    await (await bench.start()).copy()
    await run(bench, "echo task | tee app.txt ../../shared/lib.txt ../new.txt; rm ../../shared/gone")
    assert await apply.apply(bench.task) == (("app.txt",), ())
    [aside] = bench.folder.glob(".flower/artifacts/outside/*")
    assert files_in(aside) == {"apps/new.txt": "task\n", "shared/lib.txt": "task\n"}
    assert f"{aside}: apps/new.txt, shared/lib.txt" in bench.warnings
    assert "deleted in a copy: shared/gone" in bench.warnings


async def test_a_copy_whose_snapshots_are_deleted_overwrites_nothing(bench, project):
    repository(project, {"a.txt": LINES, "same.txt": "same"})
    await (await bench.start()).copy()
    await bench.write("new.txt", "task")
    change(project / "a.txt", "line 9", "user")
    shutil.rmtree(bench.task.store.state / "snapshots")
    assert await apply.apply(bench.task) == ((), ("a.txt",))
    assert "can no longer be reviewed or undone" in bench.warnings


async def test_a_worker_restores_its_job_or_the_task_and_keeps_the_users_edit(bench, project):
    create(project, {"a.txt": LINES})
    await bench.start()
    await run(bench, "sed -i 's/line 1/first/' a.txt")
    since = bench.task.seq
    await run(bench, "sed -i 's/line 5/second/' a.txt; touch other")
    change(project / "a.txt", "line 9", "user")
    mine = LINES.replace("line 9", "user")
    assert (await undo.restore(bench.task, None, ["."], since)).files == ()
    await undo.restore(bench.task, None, ["a.txt"], since)
    assert files_in(project) == {"a.txt": mine.replace("line 1", "first"), "other": ""}
    await undo.restore(bench.task, None, [str(project / "a.txt")], 0)
    assert (files_in(project), await bench.changed()) == ({"a.txt": mine, "other": ""}, ["other"])


async def test_an_isolated_worker_restores_in_its_copy(bench, project):
    repository(project, {"a.txt": "old"})
    create(copy := await (await bench.start()).job(), {"a.txt": "job", "b.txt": "job"})
    job = bench.task.state.jobs["j1"]
    await undo.restore(bench.task, job.copy, ["a.txt"], job.seq)
    assert (files_in(copy), files_in(project)) == ({"a.txt": "old", "b.txt": "job"}, {"a.txt": "old"})


@pytest.mark.parametrize(
    ("command", "is_moved"),
    [
        ("commit -q --allow-empty -m Mine", False),
        ("commit -q --allow-empty --amend -m Mine", False),
        ("switch -q other", True),
        ("switch -qc new", True),
        ("switch -q --detach", True),
        ("merge -q other", True),
        ("rebase -q other", True),
        ("reset -q --hard other", True),
    ],
)
async def test_which_commands_of_the_users_move_head(bench, project, command, is_moved):
    repository(project, {})
    git(project, "switch", "-qc", "other")
    repository(project, {"other.txt": "mine"})
    git(project, "switch", "-q", "main")
    await bench.start()
    bench.task.record(e.StatusChanged(status="running"))
    async with bench.command():
        git(project, *command.split())
    assert bool(await bench.task.head_moved()) is is_moved
    assert await bench.changed() == []
