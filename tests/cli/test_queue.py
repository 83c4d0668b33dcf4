"""The queue's commands."""

import pytest

from tests.cli.program import CTRL_C
from tests.cli.scripts import ASK, Held
from tests.projects import create, repository

pytestmark = pytest.mark.usefixtures("shared_daemon")


@pytest.mark.slow
async def test_tasks_are_added_from_a_file_listed_and_removed(cli, project):
    repository(project, {"empty.md": ""})
    (project / "list.md").write_text("- [ ] Export [bold]CSV\x1b[2J\n- [ ] 导出\n", encoding="utf-16")
    for arguments, cause in (
        ("--file empty.md", "empty.md cannot be queued. It is empty"),
        ("--file .", "Is a directory"),
        ("--file empty.md --file list.md", "--file takes one file"),
        ("list.md", "queue add --file list.md"),
    ):
        refused = await cli.run("queue", "add", *arguments.split())
        assert (refused.code, cause in refused.err) == (2, True)
    added = await cli.run("--file", "list.md", "queue", "-w", ".", "add")
    assert (added.code, added.out.count("Added "), "uncommitted changes" in added.err) == (0, 2, True)
    assert (await cli.run("queue", "remove", "导出")).code == 0
    listed = await cli.run("queue", "list")
    assert ("Export [bold]CSV\n" in listed.out, "导出" in listed.out) == (True, False)
    assert "idle · 1 queued" in listed.out
    task_id = listed.out.split()[0]
    assert f"--task {task_id} status" in (await cli.run("status", "--task", task_id)).out
    assert "its turn in the queue" in (await cli.run("send", "--task", task_id, "Use commas")).out


@pytest.mark.scenario
async def test_a_question_names_its_task_and_ctrl_c_pauses_the_queue(cli, model, project):
    repository(project, {})
    create(project, {"task.txt": "Make a greeting"})
    model.script = {"clarifier": ASK}
    await cli.run("queue", "add", "--file", "task.txt")
    program = await cli.terminal("queue", "prepare", "--queue-budget", "3")
    for words in ("of $3.00", "Task     Make a greeting", "In which language?", "picks an option"):
        await program.expect(words)
    program.type(CTRL_C)
    result = await program.end()
    assert result.code == 130
    assert "queued: paused" in result.out
    assert "? In which language?" in result.out.partition("queued: paused")[2]


@pytest.mark.scenario
async def test_a_detached_queue_runs_until_stop(cli, model, project):
    repository(project, {})
    model.script = {"clarifier": (held := Held(ASK))}
    await cli.run("queue", "add", "Make a greeting")
    assert (await cli.run("queue", "run", "--detach")).code == 0
    await held.reached()
    assert "Stopped the queue" in (await cli.run("stop")).out
    [queue] = (await cli.run("queue", "--json")).notifications
    assert (queue["status"], queue["reason"], queue["tasks"][0]["status"]) == ("paused", "user", "queued")
