"""An undo, a redo, an apply and a merge happen wholly or not at all, whatever goes wrong."""

import json
import subprocess
import sys
from itertools import product

import pytest

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.workspace.snapshots.checkout import Checkout
from tests.changes.bench import Bench
from tests.projects import LINES, change, create, files_in, git, repository
from tests.seed import sample, soak_unless

WORK = (
    "sed -i 's/line 1/task/' shared.txt && rm -r gone swap && echo file > swap && mkdir -p new/deep && "
    "echo new > new/deep/file && ln -s shared.txt link"
)
CASES = list(product(["undo", "redo", "apply", "merge"], ["kill", "full disk"]))


@pytest.mark.slow
@pytest.mark.parametrize(("operation", "accident"), soak_unless(sample(CASES, 1), CASES))
async def test_an_accident_at_each_write(tmp_path, bare_environ, operation, accident):
    project, home = tmp_path / "all/project", tmp_path / "all/home"
    home.mkdir(parents=True)
    repository(project, {"shared.txt": LINES, "gone/file": "old", "swap/file": "old"})
    for hook in (project / ".git/hooks").iterdir():
        hook.unlink()
    bench = await Bench(project, environ := {**bare_environ, "HOME": str(home)}).start()
    if operation in ("undo", "redo"):
        async with bench.command():
            subprocess.run(WORK, shell=True, cwd=project, check=True)
    else:
        copy = await (bench.copy() if operation == "apply" else bench.job())
        subprocess.run(WORK, shell=True, cwd=copy, check=True)
    change(project / "shared.txt", "line 9", "an uncommitted line")
    if operation == "redo":
        await bench.undo()
    bench.close()

    command = [sys.executable, "-m", "tests.changes.accidents", project.parent, operation, accident]
    endings = json.loads(subprocess.check_output(command, env=environ))
    assert endings == sorted(endings, reverse=True)
    assert (set(endings), len(endings) > 15) == ({"before", "after"}, True)


class Killed(BaseException):
    pass


@pytest.fixture
async def half_undone(bench, project, monkeypatch):
    """The host died after the last file of an undo was written, and before the journal said so."""
    repository(project, {"a.txt": LINES, "b.txt": LINES})
    await bench.start()
    async with bench.command():
        create(project, {"a.txt": "task\n", "b.txt": "task\n", "new.txt": "task\n"})
    write = Checkout.write

    def write_and_die(checkout):
        write(checkout)
        raise Killed

    with monkeypatch.context() as patched:
        patched.setattr(Checkout, "write", write_and_die)
        with pytest.raises(Killed):
            await bench.undo()


@pytest.mark.usefixtures("half_undone")
async def test_what_the_user_writes_after_a_killed_undo_stays(bench, project):
    change(project / "a.txt", "line 9", "user")
    create(project, {"mine.txt": "mine"})
    assert git(project, "status", "--short", "--untracked-files=all") == " M a.txt\n?? mine.txt\n"
    await bench.start()
    mine = {"a.txt": LINES.replace("line 9", "user"), "mine.txt": "mine"}
    assert files_in(project) == {**mine, "b.txt": "task\n", "new.txt": "task\n"}
    assert "except in files edited since: a.txt" in bench.notices[0]
    await bench.undo()
    assert files_in(project) == {**mine, "b.txt": LINES}
    assert not list(project.glob(".flower-*"))


@pytest.mark.usefixtures("half_undone")
async def test_a_rollback_after_git_clean_has_removed_the_backups(bench, project):
    git(project, "clean", "-xfdq")
    await bench.start()
    assert files_in(project) == dict.fromkeys(["a.txt", "b.txt", "new.txt"], "task\n")


async def test_a_file_that_is_saved_during_the_write_stops_it(bench, project, monkeypatch):
    await bench.start()
    async with bench.command():
        create(project, {"a.txt": "task", "b.txt": "task"})
    write = Checkout.write
    monkeypatch.setattr(Checkout, "write", lambda it: (create(project, {"b.txt": "mine"}), write(it)))
    with pytest.raises(Refusal, match=r"b\.txt was changed .* No file was changed"):
        await bench.undo()
    assert files_in(project) == {"a.txt": "task", "b.txt": "mine"}
    assert bench.task.entries(e.Reverted) == []
