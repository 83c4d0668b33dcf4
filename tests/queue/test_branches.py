"""What a queued task starts from, and what it leaves in the repository."""

import errno
from pathlib import Path

import pytest

from flower_ls import Runtime
from flower_ls.runtime.delivery import branch
from tests.client import Refused
from tests.processes import eventually
from tests.projects import LINES, change, create, files_in, git, hook
from tests.queue.overview import by_name, changed, ended, outcomes, run, subjects, until

pytestmark = pytest.mark.slow

DONE = ("done", "unjudged")


async def test_a_branch_holds_only_its_task_and_the_users_tree_is_untouched(client, add, project):
    create(project, {"gone.txt": "committed\n", "swap": "a file\n"})
    git(project, "add", ".")
    git(project, "commit", "-qm", "More")
    change(project / "shared.txt", "line 2", "mine")
    (project / "gone.txt").unlink()
    (project / "swap").unlink()
    create(project, {"untracked.txt": "mine\n", "staged.txt": "mine\n", "swap/inner": "mine\n"})
    git(project, "add", "staged.txt")
    before = files_in(project), (project / ".git/index").read_bytes()
    await add("work", "cat gone.txt swap > seen.txt; ls >> seen.txt; sed -i 's/line 1/task/' shared.txt")
    queue = await run(client)
    assert (queue["status"], outcomes(queue)) == ("idle", {"work": DONE})
    assert changed(project, "work") == ["seen.txt", "shared.txt"]
    assert git(project, "show", "flower/work:shared.txt") == LINES.replace("line 1", "task")
    seen = "committed\na file\ngone.txt\nseen.txt\nshared.txt\nswap\n"
    assert git(project, "show", "flower/work:seen.txt") == seen
    assert (files_in(project), (project / ".git/index").read_bytes()) == before
    [task] = queue["tasks"]
    assert task["commit"] == git(project, "rev-parse", "flower/work").strip()
    assert "on `flower/work`" in Path(task["report"]).read_text()
    assert git(Path(task["copy"]), "status", "--porcelain") == ""
    assert "currentTaskId" not in await client.flower("tasks")


async def test_no_hook_runs_and_a_filter_is_the_users_own(client, add, project, tmp_path):
    create(project, {"filter.sh": "tr a-z A-Z", ".gitattributes": "*.up filter=up\n"})
    git(project, "add", ".")
    git(project, "commit", "-qm", "Filter")
    git(project, "config", "filter.up.clean", "sh ./filter.sh")
    await add("work", f"echo text > new.up; echo 'touch {tmp_path}/filter-ran; cat' > filter.sh")
    for name in ("pre-commit", "commit-msg", "post-commit", "reference-transaction", "post-index-change"):
        hook(project, name, f"touch {tmp_path}/{name}-ran")
    assert outcomes(await run(client)) == {"work": DONE}
    assert list(tmp_path.glob("*-ran")) == []
    assert git(project, "show", "flower/work:new.up") == "TEXT\n"


async def test_failed_work_is_marked_and_blocks_its_successors_until_it_is_done(
    client, add, project, tmp_path
):
    first = await add("first", f"echo half > first.txt; test -e {tmp_path}/fixed")
    await add("second", "cp first.txt second.txt", after=first)
    await add("third", "cp second.txt third.txt", after="second")
    await add("other", "true")
    blocked = ("queued", "blocked")
    expected = {"first": ("stopped", "aborted"), "second": blocked, "third": blocked, "other": DONE}
    assert outcomes(await run(client)) == expected
    assert git(project, "branch", "--format=%(refname:short)").split() == [
        "flower/first",
        "flower/other",
        "main",
    ]
    message = git(project, "log", "-1", "--format=%B", "flower/first")
    assert (message.startswith("WIP: "), "This work is not finished" in message) == (True, True)
    assert changed(project, "first") == ["first.txt"]

    (tmp_path / "fixed").touch()
    await client.flower("resume", taskId=first)
    assert set(outcomes(await run(client)).values()) == {DONE}
    assert [subject.startswith("WIP") for subject in subjects(project, "first")] == [False, True]
    assert changed(project, "third", base="flower/second") == ["third.txt"]
    assert git(project, "show", "flower/third:third.txt") == "half\n"


async def test_a_task_starts_from_its_branchs_tip_and_never_takes_the_users_branch(
    client, add, project, home
):
    await add("work", "cp later.txt copy.txt")
    create(project, {"later.txt": "later\n"})
    git(project, "add", ".")
    git(project, "commit", "-qm", "Later")
    git(project, "switch", "-qc", "flower/work", "HEAD~")
    (home / ".gitconfig").write_text("[user]\n\tuseConfigOnly = true\n")
    queue = await run(client)
    assert outcomes(queue) == {"work-2": DONE}
    assert "so the work is on flower/work-2" in queue["tasks"][0]["warnings"][-1]
    assert (changed(project, "work-2"), subjects(project, "work")) == (["copy.txt"], [])
    assert git(project, "log", "-1", "--format=%an", "flower/work-2") == "flower-ls\n"


async def test_a_run_that_ends_between_the_journal_and_the_branch_commits_once(
    client, add, project, monkeypatch
):
    async def fail(*_):
        raise OSError(errno.EIO, "The power is cut")

    await add("work", "echo new > new.txt")
    with monkeypatch.context() as patch:
        patch.setattr(branch, "_move_branch", fail)
        assert (await run(client))["status"] == "paused"
    assert outcomes(await run(client)) == {"work": DONE}
    assert (len(subjects(project, "work")), changed(project, "work")) == (1, ["new.txt"])


async def test_a_workspace_inside_its_repository(environ, project, scripted):
    create(project, {"app/a.txt": "a\n"})
    git(project, "add", ".")
    git(project, "commit", "-qm", "App")
    create(project, {"app/a.txt": "mine\n", "shared.txt": "mine\n"})
    async with Runtime(project / "app", environ) as runtime:
        added = await runtime.enqueue("cp a.txt b.txt", scripted, name="work")
        assert "without your uncommitted changes" in added.warnings[0]
        [task] = (await runtime.run_queue()).tasks
        assert (task.status, task.branch, (await runtime.queue()).tasks) == ("done", "flower/work", (task,))
        assert (await runtime.dequeue("work")).warnings == ()
    assert changed(project, "work") == ["app/b.txt"]
    assert git(project, "show", "flower/work:app/b.txt") == "a\n"


async def test_removing_a_task_loses_no_work(client, add, project):
    await add("clean", "echo a > a.txt; echo kept > notes.local")
    await add("edited", "echo b > b.txt")
    tasks = by_name(await run(client))
    await add("next", "true", after="clean")
    with pytest.raises(Refused, match="flower/next builds on flower/clean"):
        await client.flower("dequeue", taskId="clean")
    (Path(tasks["edited"]["copy"]) / "b.txt").write_text("by hand\n")
    removed = {name: await client.flower("dequeue", taskId=name) for name in ("next", "clean", "edited")}
    assert [Path(tasks[name]["copy"]).exists() for name in ("clean", "edited")] == [False, True]
    assert "Its copy is kept" in removed["edited"]["warnings"][-1]
    assert [file.read_text() for file in project.glob(".flower/artifacts/ignored/*/*")] == ["kept\n"]
    assert (changed(project, "clean"), (await client.flower("queue"))["tasks"]) == (["a.txt"], [])
    listed = (await client.flower("tasks"))["tasks"]
    assert [task["placement"] for task in listed] == ["archived", "copy", "archived"]
    clean = tasks["clean"]["taskId"]
    assert "added `a.txt`" in (await client.flower("report", taskId=clean))["markdown"]
    with pytest.raises(Refused, match="was removed from the queue"):
        await client.flower("resume", taskId=clean, message="More")


async def test_an_applied_task_leaves_the_queue_which_never_works_in_the_users_tree(client, add, project):
    first = await add("first", "echo a > a.txt")
    await run(client)
    second = await add("second", "cp a.txt b.txt", after=first)
    with pytest.raises(Refused, match="flower/second builds on flower/first"):
        await client.flower("apply", taskId=first)
    await run(client, prepare=True)
    with pytest.raises(Refused, match="waiting for its turn in the queue"):
        await client.flower("apply", taskId=second)
    assert outcomes(await run(client)) == {"first": DONE, "second": DONE}
    assert set(files_in(project)) == {"shared.txt"}

    applied = await client.flower("apply", taskId=second)
    assert (applied["applied"], "builds on flower/first" in applied["warnings"][0]) == (["b.txt"], True)
    assert outcomes(await client.flower("queue")) == {"first": DONE}
    assert "warnings" not in await client.flower("apply", taskId=first)
    assert ((await client.flower("queue"))["tasks"], changed(project, "second")) == ([], ["a.txt", "b.txt"])


async def test_the_limit_holds_and_a_stopped_queue_goes_on_after_a_restart(host, client, add, tmp_path):
    for name in "abc":
        await add(name, f"touch {tmp_path}/{name}; until test -e {tmp_path}/go; do sleep 0.05; done")
    await client.flower("runQueue", parallel=2)
    await eventually(lambda: (tmp_path / "a").exists() and (tmp_path / "b").exists())
    queue = await client.flower("stopQueue")
    paused = ("queued", "paused")
    assert (queue["status"], queue["reason"]) == ("paused", "user")
    assert outcomes(queue) == {"a": paused, "b": paused, "c": ("queued", None)}

    await client.flower("runQueue")
    await until(client, lambda queue: outcomes(queue)["b"] == ("running", None))
    client = await host.restart()
    queue = await client.flower("queue")
    assert (queue["status"], queue["reason"], queue["parallel"]) == ("paused", "interrupted", 2)
    assert [status for status, _ in outcomes(queue).values()] == ["interrupted", "interrupted", "queued"]
    (tmp_path / "go").touch()
    await client.flower("runQueue")
    assert set(outcomes(await ended(client)).values()) == {DONE}
