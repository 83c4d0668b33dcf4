"""Findings, test counts and stale verdicts on the command line and in the CI report."""

import json

import pytest
from markdown_it import MarkdownIt

from flower_ls.testing import call
from tests import two_rounds
from tests.cli.scripts import PROMPT, task
from tests.cli.test_ci import cases

pytestmark = pytest.mark.scenario


async def test_from_a_cheat_to_a_stale_verdict(cli, shared_daemon, model, project, tmp_path):
    two_rounds.create(project)
    (goal := tmp_path / "goal.md").write_text(two_rounds.GOAL)
    report, model.script = tmp_path / "report", two_rounds.script()

    blocked = await cli.run("--goal", goal, "--rounds", "1", "--report", report, "--strict")
    assert blocked.code == 1
    assert "not achieved · 1 of 1 check · " in blocked.out
    assert blocked.out.count("Blocking, although every check passed") == 2
    assert cases(report)[:3] == ["passed", "skipped", "failure"]

    strict = await cli.run("--rounds", "2", "--report", report)
    assert strict.code == 1
    assert "tests: 1 passed, 1 fixed\n" in strict.out
    assert "Suite 1 passed, 1 fixed, 1 was failing before\n" in strict.out
    assert "With --strict, any finding fails the run" in strict.out
    assert b"\x1b" not in cli.started[-1].raw
    assert cases(report) == ["passed", "skipped", "failure", "failure"]

    done = await cli.run("--no-strict", "--report", report)
    assert done.code == 0
    assert done.out.split("✓ Done, 1 thing to review\n")[1].count("stats.py:2 · by the judge") == 1
    assert cases(report) == ["passed", "skipped", "skipped"]
    found = json.loads((report / "verdict.json").read_text())
    assert (found["passed"], [each["by"] for each in found["findings"]]) == (True, ["judge"])
    title, fence = (
        token for token in MarkdownIt().parse((report / "verdict.md").read_text()) if token.content
    )
    assert (title.content, fence.type) == ("Done, 1 thing to review", "fence")
    assert "<img src=x> ```" in fence.content

    (project / "stats.py").write_text(two_rounds.FILES["stats.py"])
    assert "done, but stale" in (await cli.run("status", "--all")).out
    stale = await cli.run("go", "--report", report)
    assert stale.code == 1
    assert "The verdict is stale" in stale.out
    assert "flower-ls verify" in stale.out
    assert "✓" not in stale.out
    assert cases(report)[-1] == "failure"


async def test_an_approval_shows_the_suite_and_then_only_what_changed(cli, shared_daemon, model):
    def goal(run):
        return call(
            "submit_goal", statement="Greet.", checks=[{"text": "It greets", "run": run}], suite="true"
        )

    model.script = task(goal_setter=[goal("ehco hello"), goal("echo hello")])

    ended = await cli.run(PROMPT, "--no-proof", stdin="1\n\n")

    first, second, _ = ended.out.split("? Start the work")
    assert "to find regressions)\n      $ true\n" in first
    assert "the checks run once now, before the work" in first
    for shown in ("before: $ ehco hello", "ehco: command not found", "after:  $ echo hello"):
        assert shown in second
    assert "Paid by" not in second
    assert (await cli.state())["options"]["proof"] is False


async def test_a_log_in_the_workspace_does_not_fail_the_run_that_writes_it(cli, model, project):
    (project / "goal.md").write_text("## Checks\n- It greets\n")
    model.script = task()

    with (project / "run.log").open("w") as log:
        program = await cli.start("--goal", "goal.md", "--report", "out", "--no-proof", stdout=log)
        ended = await program.end()

    assert (ended.code, cases(project / "out")) == (0, ["passed"])
