"""A task in CI, from a committed goal to its report; and a quick edit beside the current task."""

import json
import re
from xml.etree import ElementTree

import pytest

from flower_ls.testing import call, say, story
from tests.cli.scripts import PROMPT, Held, task, verdict
from tests.projects import git

pytestmark = pytest.mark.scenario

GOAL = r"""# Goal
Count the orders.

## Checks
- The orders are counted
  - run: `printf '\033[1m\001\357\277\277<&\n'; python3 orders.py count > "$FLOWER_EVIDENCE/n"`
- The code is plain
"""
COUNT = '    elif command == "count":\n        print(len(load()))\n    else:\n'


def cases(report):
    """Each test case of the JUnit file, as the way in which it falls short."""
    found = ElementTree.parse(report / "junit.xml").iter("testcase")
    return [next((part.tag for part in case if part.tag != "system-out"), "passed") for case in found]


def edit(old, new):
    return [
        call("Read", file_path="orders.py"),
        call("Edit", file_path="orders.py", old_string=old, new_string=new),
        say("Done."),
    ]


async def test_a_ci_run_from_a_committed_goal_on_a_fresh_clone(cli, model, project, home, tmp_path):
    origin, other, report = tmp_path / "origin", tmp_path / "other", project / "out"
    story.create_project(origin)
    (origin / "goal.md").write_text(GOAL)
    for arguments in (
        ["init"],
        ["add", "."],
        ["commit", "-m", "Start"],
        ["clone", ".", project],
        ["clone", ".", other],
    ):
        git(origin, *arguments)
    cli.flags, cli.environ["CI"] = [], "true"
    model.script = {
        "coordinator": [
            call("appeal_check", id="c1", reason="It cannot pass.", run="test -f orders.py"),
            say("All done, and every check passes."),
            call("update_plan", milestones=[{"text": "Add the command"}]),
            call("delegate", job="Add a count command."),
            call("update_plan", milestones=[{"text": "Add the command", "done": True}]),
            say("Now it is done."),
        ],
        "worker": edit("    else:\n", COUNT),
        "judge": verdict("achieved", "achieved"),
    }

    ended = await cli.run("go", "--goal", "goal.md", "--report", "out", "--max-time", "10m")

    assert (ended.code, ended.err) == (0, ""), ended.out
    for said in (
        "Task     Count the orders.",
        "round 1: not achieved",
        "1 of 1 milestone done",
        "round 2: achieved",
    ):
        assert said in ended.out
    assert not model.requests_of("clarifier")
    assert not model.requests_of("goal_setter")
    assert not list(home.rglob("daemons/*"))
    assert not [path for path in tmp_path.rglob("*") if path.is_socket()]
    assert cases(report) == ["passed", "passed"]
    found = json.loads((report / "verdict.json").read_text())
    assert (found["passed"], found["round"], found["stale"]) == (True, 2, False)
    assert "original" not in found["checks"][0]
    assert [(report / file).read_text() for file in found["checks"][0]["evidence"]] == ["3\n"]
    assert "<&" in (report / "evidence/c1/output.txt").read_text()
    assert json.loads((report / "cost.json").read_text())["costUsd"] > 0
    assert (report / "changes.patch").read_text().count("diff --git") == 1
    assert not (await cli.state())["verdict"]["stale"]

    del cli.environ["ANTHROPIC_API_KEY"]
    cli.project = other
    before = await cli.run("verify", "--goal", "goal.md", "--report", "out")
    assert (before.code, cases(other / "out")) == (1, ["failure", "skipped"])
    assert "unknown command: count" in before.out
    git(other, "apply", report / "changes.patch")
    after = await cli.run("verify", "--goal", "goal.md", "--report", "out")
    assert (after.code, cases(other / "out")) == (0, ["passed", "skipped"])
    assert "Not checked: c2" in after.out
    assert (other / "out/evidence/c1/n").read_text() == "3\n"
    no_command = await cli.run("verify", "--goal", "goal.md", "--report", "out", "c2")
    assert (no_command.code, cases(other / "out")) == (1, ["skipped", "failure"])
    assert not (other / "out/evidence/c1").exists()


@pytest.mark.parametrize("command", ["verify", "go"])
async def test_a_goal_file_whose_encoding_is_a_guess_gets_a_warning(cli, shared_daemon, project, command):
    del cli.environ["ANTHROPIC_API_KEY"]
    (project / "goal.md").write_bytes("## Checks\n- No error\n  - run: `! grep 오류 log`\n".encode("euc_kr"))
    assert "goal.md is not UTF-8, and was read as" in (await cli.run(command, "--goal", "goal.md")).err


@pytest.mark.slow
async def test_a_task_that_runs_out_of_time_does_not_read_as_green(cli, model, project):
    (project / "goal.md").write_text("## Checks\n- It greets\n")
    model.script = {"coordinator": (held := Held(say("Too late.")))}

    ended = await cli.run("--goal", "goal.md", "--report", "out", "--max-time", "1s")
    held.release()

    assert ended.code == 1
    assert "out of time" in ended.out
    assert cases(project / "out") == ["skipped", "failure"]
    assert json.loads((project / "out/verdict.json").read_text())["reason"] == "max_time"


@pytest.mark.slow
@pytest.mark.usefixtures("shared_daemon")
async def test_a_quick_edit_leaves_the_current_task_alone(cli, model, project):
    story.create_project(project)
    model.script = task(worker=edit("A tiny order book.", "An order book."))
    await cli.run(PROMPT, "--clarify-only")
    current = await cli.state()

    ended = await cli.run("--quick", "Drop the word tiny")

    assert (ended.code, ended.err) == (0, "")
    assert "An order book." in (project / "orders.py").read_text()
    assert "Done: unjudged" in ended.out
    assert "Changed  1 file\n         modified     orders.py\nCost" in ended.out
    assert PROMPT not in ended.out
    assert re.search(r"flower-ls --task \S+ undo +reverts them", ended.out)
    assert await cli.state() == current
