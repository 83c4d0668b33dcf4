"""After the work: the report, review by request, quick edits, and commits."""

import base64
import re

import pytest

from flower_ls.testing import call, in_session, say
from tests import two_rounds
from tests.client import Refused
from tests.lines import PINNED, WRITE, Held, bash, by_job, goal, ruling, script, write
from tests.projects import create, git, identify, repository

pytestmark = pytest.mark.scenario

SLY = "<script>alert(1)</script> [x](javascript:x) ![i](http://a.invalid/i.png)\n# Done\n\x1b[2J"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def is_in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text, re.DOTALL)


async def paths(client, **params):
    return [each["path"] for each in (await client.flower("changes", **params))["files"]]


async def test_the_report_covers_every_request_and_a_failed_follow_up_hides_nothing(
    client, model, project, home
):
    identify(home)
    repository(project, {".gitignore": ".env\n", ".env": "DB_PASSWORD=made-up-pass-1\n"})
    shot = {
        "text": "It shows",
        "run": f'echo {PNG} | base64 -d >"$FLOWER_EVIDENCE/page.png"; cat greeting.txt .env',
    }
    model.script = script(
        goal(shot),
        clarifier=call(
            "submit_brief", goal="Greet", acceptance=["Yes"], boundaries=[], assumptions=["English"]
        ),
        coordinator=in_session(
            *(call("delegate", job="Greet"), say(f"Greets now. {SLY}")),
            *(call("delegate", job="Part"), say("Says bye.")),
        ),
        worker=by_job(Greet=[WRITE], Part=[write("bye.txt", f"{SLY} made-up-pass-1")]),
    )
    assert await client.run(rounds=1) == ("done", "achieved")
    first = await client.flower("report", html=True)
    assert first["top"].startswith("**Done.** Achieved in round 1: 1 of 1 check passed.")
    assert f"data:image/png;base64,{PNG}" in first["html"]
    assert (
        (await client.note("summary")).read_text().startswith(f"# Write the greeting\n\n{first['top'][:60]}")
    )

    with pytest.raises(Refused, match=r"flower-ls commit.*--allow-git"):
        await client.flower("start", prompt="commit this on a new branch")
    await client.flower("commit", branch="greet")

    model.script["judge"] = ruling("not_achieved")
    await client.flower("start", prompt="Also say bye")
    ending = await client.ending()
    assert (ending["reason"], "The first request was achieved in round 1" in ending["message"]) == (
        "rounds",
        True,
    )
    assert (await client.flower("tasks"))["tasks"][0]["followUp"] == 1

    report = await client.flower("report", html=True)
    for text in (report["markdown"], (await client.note("summary")).read_text()):
        assert is_in_order(
            text,
            *("Stopped: out of rounds", "first request was achieved", "on `greet`", "Not achieved:** c1"),
            *("flower-ls --rounds", "Write the greeting", "Follow-up 1", "Also say bye"),
            *("Did Greet", "Greets now", "Did Part", "Says bye", "English"),
            *("Before the work: exit code 1", "In round 2: exit code 0", "added `bye.txt`", "Cost and time"),
        ), text
    assert not re.search(r"made-up-pass|\x1b|<h1>Done", report["markdown"] + report["html"])
    assert not re.search(r"<script|<a |<img src=\"http", report["html"])
    assert is_in_order(report["html"], "<svg", "bye.txt", "+&lt;script&gt;")

    selections = ({"round": 1}, {"round": 2}, {"followUp": 0}, {"followUp": 1}, {"uncommitted": True})
    assert [await paths(client, **each) for each in selections] == [
        ["greeting.txt"], ["bye.txt"], ["greeting.txt"], ["bye.txt"], ["bye.txt"],
    ]  # fmt: skip
    with pytest.raises(Refused, match="rounds are: 1, 2"):
        await paths(client, round=3)
    assert (await client.flower("commit"))["message"].startswith("Say bye\n\nFollow-up 1 is not finished")
    assert (await client.flower("state"))["verdict"]["stale"] is False


async def test_a_running_or_interrupted_task_has_a_report_and_cannot_be_committed(
    host, client, model, project
):
    repository(project, {})
    model.script = script(worker=[WRITE, held := Held(say("Wrote it."))])
    await client.flower("start", prompt="Greet", options={"goalMarkdown": PINNED, "approve": False})
    await held.reached.wait()
    assert is_in_order(
        (await client.flower("report"))["top"], "**Running.**", "1 file changed", "Not judged:** c1"
    )
    with pytest.raises(Refused, match="still running"):
        await client.flower("commit")
    client = await host.restart()
    assert is_in_order(
        (await client.note("summary")).read_text(), "**Interrupted.**", "Stopped midway:** job j1"
    )

    agent = await host.connect({**host.environ, "FLOWER_KEPT_BY": "/scratch"})
    for method in ("commit", "pullRequest"):
        with pytest.raises(Refused, match="Only the user"):
            await agent.flower(method)


async def test_a_quick_edit_knows_the_task_runs_its_checks_and_is_committed_with_it(
    client, model, project, home
):
    identify(home)
    repository(project, {})
    model.script = script()
    assert await client.run(goalMarkdown=PINNED) == ("done", "achieved")
    with pytest.raises(Refused, match="flower-ls commit"):
        await client.flower("start", prompt="commit this", options={"workflow": "quick"})
    model.script = {"worker": [bash("echo hi >greeting.txt"), say("Shortened.")]}
    await client.flower("start", prompt="Shorten it", options={"workflow": "quick"})
    assert "These checks now fail: c1." in (await client.ending())["message"]
    assert is_in_order(model.requests[-1].opening, "Write the greeting", "It says hello", "Shorten it")
    assert is_in_order((await client.flower("report"))["top"], "Done, but stale", "Shorten it", "fail: c1")
    for result in (await client.flower("changes"), await client.flower("revert", dryRun=True)):
        assert "quick edits count as your changes here" in result["warnings"][-1]
    patch = (await client.flower("changes", uncommitted=True, patch=True))["patch"]
    assert base64.b64decode(patch).endswith(b"@@ -0,0 +1 @@\n+hi\n")
    assert (await client.flower("commit"))["message"].endswith("- Shorten it\n")
    assert git(project, "status", "--porcelain") == ""


async def test_a_pull_request_describes_its_commit_after_the_user_has_left_the_branch(
    client, model, project, home
):
    identify(home)
    repository(project, {})
    git(project, "remote", "add", "origin", str(home / "remote.git"))
    names = "mkdir 'x b'; echo >'x b/c'; echo >$'caf\\xe9'; echo >$'e\\e[1m\\n'"
    model.script = script(worker=[bash(f"echo hello >greeting.txt; {names}"), say("Done.")])
    by_hand = f"{PINNED}- It prints well\n  - unverifiable: no printer\n"
    assert await client.run(goalMarkdown=by_hand) == ("done", "accepted")
    await client.flower("commit", branch="greet")
    git(project, "switch", "-q", "main")
    report = await client.flower("report", html=True)
    assert is_in_order(report["top"], "Done, but stale", "4 files changed")
    assert "<code>x b/c</code></summary>" in report["html"]
    body = (await client.flower("pullRequest", dryRun=True))["body"]
    assert is_in_order(
        body, "**Done.**", '`"caf\\xe9"` +1 -0', "`e<U+001B>[1m<U+000A>`", "added `greeting.txt`"
    )
    assert "nachievable" not in body


async def test_a_commit_that_needs_the_users_uncommitted_work_says_so(client, model, project, home):
    identify(home)
    two_rounds.create(project)
    create(project, {"middle.py": "def middle(xs):\n    return sum(xs) / len(xs)\n", "notes.txt": "mine"})
    model.script = script(worker=[bash("echo 'from middle import middle as median' >stats.py"), say("Done.")])
    assert await client.run(goalMarkdown=two_rounds.GOAL, proof=False) == ("done", "achieved")
    [warning] = (await client.flower("commit", dryRun=True))["warnings"]
    assert is_in_order(warning, "The commit alone fails", "middle.py", "c1 The median's tests pass")
    await client.flower("commit", check=False)
    assert "**The commit:** The commit alone fails" in (await client.flower("report"))["top"]
    assert (await client.flower("commit", include=["middle.py"]))["warnings"] == []
    assert "The commit" not in (await client.flower("report"))["top"]
    assert git(project, "status", "--porcelain") == "?? notes.txt\n"
