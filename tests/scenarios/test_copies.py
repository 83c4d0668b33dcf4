"""Isolated workers, and whole tasks in a copy."""

from pathlib import Path

import pytest

from flower_ls.testing import call, in_session, say, together
from tests.client import Refused
from tests.lines import PINNED, WRITE, Held, bash, by_job, script, write
from tests.projects import LINES, change, create, files_in, git, repository

pytestmark = pytest.mark.scenario


def delegate(*jobs):
    return together(*(call("delegate", job=job) for job in jobs))


def worktrees(project):
    return git(project, "worktree", "list").count("\n") - 1


@pytest.mark.parametrize("option", ["isolate", "worktree"])
async def test_outside_a_repository_nothing_is_spent_or_written(client, model, project, option):
    with pytest.raises(Refused) as refused:
        await client.run(**{option: True})
    assert (refused.value.code, model.requests, list(project.iterdir())) == ("not_a_git_repository", [], [])


async def test_three_workers_two_in_conflict_end_in_one_judged_tree(client, model, project):
    repository(project, {"shared.txt": LINES, ".gitignore": "*.local\n"})
    git(project, "switch", "-qc", "feature")
    create(project, {"dirty.txt": "uncommitted\n", "settings.local": "ignored\n"})
    index = (project / ".git/index").read_bytes()
    model.script = script(
        coordinator=[delegate("a", "b", "c"), say("Finished."), delegate("resolve"), say("Finished.")],
        worker=by_job(
            a=[bash("sed -i 's/line 1/a/' shared.txt; echo a > a.txt")],
            b=[bash("sed -i 's/line 1/b/' shared.txt; echo b > b.txt")],
            c=[
                write(project / "escaped.txt", ""),
                write(".flower/scripts/made.sh", "# desc: made in a copy"),
                bash("(echo hello; cat dirty.txt settings.local set-up.txt) > greeting.txt"),
            ],
            resolve=[
                bash("cat .flower/artifacts/conflicts/*/*/shared.txt; sed -i '1s/.*/a and b/' shared.txt")
            ],
        ),
    )
    options = {"isolate": True, "copyFiles": ["*.local"], "setupCommand": "echo ready > set-up.txt"}
    assert await client.run(goalMarkdown=PINNED, **options) == ("done", "achieved")
    assert files_in(project) == {
        "shared.txt": LINES.replace("line 1", "a and b"),
        "a.txt": "a\n",
        "b.txt": "b\n",
        "greeting.txt": "hello\nuncommitted\nignored\nready\n",
        "dirty.txt": "uncommitted\n",
        "settings.local": "ignored\n",
    }
    reports, reminder = model.requests_of("coordinator")[-1].heard[1:3]
    assert "merge conflict in shared.txt" in reports
    assert "Delegate a job that merges" in reminder
    assert "<<<<<<<" in model.requests_of("worker")[-1].latest
    assert (project / ".flower/scripts/made.sh").exists()
    assert (worktrees(project), git(project, "branch").split()) == (0, ["*", "feature", "main"])
    assert (project / ".git/index").read_bytes() == index
    assert (await client.flower("revert"))["reverted"] == ["a.txt", "b.txt", "greeting.txt", "shared.txt"]


@pytest.mark.slow
async def test_unmerged_work_outlives_a_stop_the_judge_and_the_task(client, model, project):
    repository(project, {"greeting.txt": "old\n"})
    held = Held(say("Done."))
    model.script = script(worker=in_session(bash("echo worker > greeting.txt"), held))
    await client.flower("start", prompt="Greet", options={"goalMarkdown": PINNED, "isolate": True})
    copy = Path((await client.next("event", kind="copy"))["path"])
    await held.reached.wait()
    await client.flower("stop")
    await client.ending()
    create(project, {"greeting.txt": "hello, says the user\n"})
    held.released.set()
    await client.flower("resume")
    assert await client.outcome() == ("done", "achieved")
    assert "had a conflict" in model.requests_of("judge")[0].opening
    assert str(copy) in client.seen("event", code="unmerged")[0]["text"]
    assert [(each / "greeting.txt").read_text() for each in (copy, project)] == [
        "worker\n",
        "hello, says the user\n",
    ]
    assert (await client.flower("changes"))["files"] == []


@pytest.mark.slow
async def test_guards_deny_rules_and_undo_reach_from_a_copy_to_the_workspace(client, model, project):
    repository(project, {".claude/settings.json": '{"permissions": {"deny": ["Edit(/migrations/**)"]}}'})
    tries = [bash(f"rm -rf {project}"), write("migrations/2.sql", ""), bash(f"touch {project}/escaped")]
    model.script = script(worker=by_job(Write=[*tries, WRITE]))
    assert await client.run(goalMarkdown=PINNED, isolate=True) == ("done", "achieved")
    assert (await client.flower("revert"))["reverted"] == ["escaped", "greeting.txt"]


@pytest.mark.slow
async def test_a_conflict_without_markers_waits_for_someone_to_look(client, model, project):
    repository(project, {"gone.txt": "old"})
    model.script = script(worker=[bash("rm gone.txt"), say("Done.")])
    await client.run(workflow="quick", worktree=True, setupCommand="touch set-up.txt")
    task = (await client.flower("tasks"))["tasks"][0]
    create(project, {"gone.txt": "mine"})
    for update in (True, False):
        assert (await client.flower("apply", taskId=task["taskId"], update=update))["conflicts"] == [
            "gone.txt"
        ]
    assert (files_in(project), files_in(Path(task["copy"]))) == ({"gone.txt": "mine"}, {"set-up.txt": ""})


@pytest.mark.slow
async def test_a_failing_set_up_stops_the_task_before_it_spends(client, model, project):
    repository(project, {})
    assert await client.run(worktree=True, setupCommand="echo no npm; exit 3") == ("stopped", "setup")
    assert ("no npm" in (await client.flower("state"))["message"], model.requests) == (True, [])


async def test_a_task_in_a_copy_is_applied_when_the_user_says(client, model, project):
    repository(project, {"shared.txt": LINES})
    edits = [WRITE, bash("sed -i 's/line 1/task/' shared.txt")]
    model.script = script(worker=by_job(Write=edits))
    assert await client.run(goalMarkdown=PINNED, worktree=True) == ("done", "achieved")
    state = await client.flower("state")
    assert (files_in(project), files_in(Path(state["copy"]))["greeting.txt"]) == (
        {"shared.txt": LINES},
        "hello\n",
    )
    assert (await client.flower("verify"))["checks"][0]["state"] == "achieved"

    change(project / "shared.txt", "line 1", "user")
    refused = {"applied": [], "conflicts": ["shared.txt"], "checks": []}
    assert await client.flower("apply") == refused
    assert await client.flower("apply", update=True) == {**refused, "applied": ["shared.txt"]}
    assert await client.flower("apply") == refused
    assert files_in(project) == {"shared.txt": LINES.replace("line 1", "user")}

    create(Path(state["copy"]), {"shared.txt": LINES.replace("line 1", "both")})
    change(project / "shared.txt", "line 9", "later")
    applied = await client.flower("apply")
    assert (applied["applied"], applied["checks"][0]["state"]) == (["greeting.txt", "shared.txt"], "achieved")
    assert (project / "shared.txt").read_text() == LINES.replace("line 1", "both").replace("line 9", "later")
    assert ("copy" in await client.flower("state"), worktrees(project)) == (False, 0)
    await client.flower("revert")
    assert files_in(project) == {"shared.txt": LINES.replace("line 1", "user").replace("line 9", "later")}


@pytest.mark.slow
async def test_another_task_runs_beside_one_in_a_copy(host, client, model, project):
    repository(project, {})
    held = Held(WRITE)
    model.script = script(worker=[held, WRITE, say("Done."), say("Done.")])
    copied = (await client.flower("new", prompt="Greet", options={"goalMarkdown": PINNED, "worktree": True}))[
        "taskId"
    ]
    await held.reached.wait()
    with pytest.raises(Refused) as refused:
        await client.flower("apply")
    assert refused.value.code == "busy"
    assert await client.run("Greet here", goalMarkdown=PINNED) == ("done", "achieved")
    assert (await client.flower("state", taskId=copied))["status"] == "running"
    held.released.set()
    assert await client.outcome() == ("done", "achieved")
    client = await host.restart()
    assert (await client.flower("state"))["title"] == "Greet here"
    assert (await client.flower("apply", taskId=copied))["conflicts"] == []
    assert [task["archived"] for task in (await client.flower("tasks"))["tasks"]] == [True, False]


@pytest.mark.slow
@pytest.mark.parametrize("option", ["isolate", "worktree"])
async def test_large_ignored_and_hidden_work_leaves_its_copy(client, model, project, option):
    repository(project, {".gitignore": "dist/\n.env\n"})
    create(project, {".env": "mine\n", "conf.json": "mine\n"})
    work = (
        "echo hello > greeting.txt; truncate -s 101M huge; echo app > dist/app; echo task > .env; "
        "echo task > conf.json; echo conf.json >> .gitignore"
    )
    model.script = script(worker=[bash(work), say("Done.")])
    options = {option: True, "copyFiles": [".env"], "setupCommand": "mkdir dist"}
    assert await client.run(goalMarkdown=PINNED, **options) == ("done", "achieved")
    if option == "worktree":
        [task] = (await client.flower("tasks"))["tasks"]
        assert (await client.flower("apply", taskId=task["taskId"]))["conflicts"] == []
    assert (project / "huge").stat().st_size == 101 * 2**20
    found = [(project / name).read_text() for name in ("dist/app", ".env", "conf.json")]
    assert (found, worktrees(project)) == (["app\n", "mine\n", "task\n"], 0)
    assert [path.read_text() for path in project.glob(".flower/artifacts/ignored/*/.env")] == ["task\n"]


@pytest.mark.slow
async def test_a_file_that_a_worker_changes_and_hides_is_reviewed_and_undone(client, model, project):
    repository(project, {"readme": ""})
    create(project, {"test_a.py": "def test_a():\n    assert f() == 1\n"})
    work = "echo hello > greeting.txt; echo pass > test_a.py; echo test_a.py >> .git/info/exclude"
    model.script = script(worker=[bash(work), say("Done.")])
    await client.run(goalMarkdown=PINNED)
    assert "test_a.py" in model.requests_of("judge")[0].opening
    assert (await client.flower("revert"))["reverted"] == ["greeting.txt", "test_a.py"]
    assert "assert f() == 1" in (project / "test_a.py").read_text()
