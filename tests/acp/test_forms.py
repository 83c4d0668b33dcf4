"""A client with forms: the story, the commands afterwards, and what a client cannot decide by itself."""

import asyncio

import pytest

from flower_ls.testing import call, in_session, say
from tests.acp import story
from tests.acp.editor import FORMS, Rejected, filled
from tests.client import Refused
from tests.lines import BRIEF, Held, bash, ruling, without_work
from tests.processes import eventually
from tests.projects import git, identify, repository

pytestmark = [pytest.mark.scenario, pytest.mark.slow]


async def test_the_story_is_one_turn_and_the_commands_work_on_it(open_editor, model, project, home, vscode):
    repository(project, {"LICENSE": "Mine.\n"})
    identify(home)
    story.tell(model).released.set()
    model.script["oracle"] = say("It says hello to the reader.")
    editor = await open_editor(capabilities=FORMS)
    await editor.new()
    editor.forms = [filled(text="Welsh"), filled(option="approve", budgetUsd=40)]
    turn = await editor.prompt(story.PROMPT)
    question, approval = editor.asked("elicitation/create")
    choices = question["requestedSchema"]["properties"]["option"]["oneOf"]
    assert [each["title"] for each in choices] == ["English", "French"]
    story.assert_approval(approval["message"])
    story.assert_progress(turn, project)
    assert turn.of("plan")[0]["entries"][0]["status"] == "in_progress"
    task = await vscode.flower("state")
    assert turn.text.endswith((await vscode.flower("report"))["top"].strip())
    assert (task["budgetUsd"], turn.users) == (40, ["Welsh", "Approve"])
    assert turn.of("usage_update")[-1]["cost"]["amount"] == task["costUsd"]
    assert (await editor.request("session/list", cwd=str(project)))["sessions"] == [
        {"sessionId": editor.session, "cwd": str(project), "title": story.PROMPT, "updatedAt": task["since"]}
    ]

    with pytest.raises(Refused, match="no snapshot"):
        await vscode.flower("changes", between=["1" * 40, task["verdict"]["tree"]])

    [advertised] = editor.updates.of("available_commands_update")
    names = {each["name"] for each in advertised["availableCommands"]}
    assert names >= {"oracle", "goal", "verify", "diff", "undo", "report", "commit", "cost"}
    greeting = project / "greeting.txt"
    assert (await editor.prompt("/oracle What does it say?")).text.count("It says hello to the reader.") == 1
    assert "$ cat greeting.txt" in (await editor.prompt("/goal")).text
    assert (await editor.prompt("/diff")).diffs == [(str(greeting), None, "hello\n")]
    assert "## What was built" in (await editor.prompt("/report")).text
    assert "By role" in (await editor.prompt("/cost")).text
    assert "Undone: 1 file" in (await editor.prompt("/undo")).text
    assert not greeting.exists()
    assert [each["status"] for each in (await editor.prompt("/verify c1")).calls()] == ["failed"]
    await editor.prompt("/undo --redo")
    assert [each["status"] for each in (await editor.prompt("/verify")).calls()] == ["completed"]
    with pytest.raises(Rejected, match=r"No such option.*Usage: /commit"):
        await editor.prompt("/commit --force")
    assert "Committed" in (await editor.prompt('/commit --branch hello -m "Say hello"')).text
    assert git(project, "log", "-1", "--format=%s", "hello").strip() == "Say hello"


async def test_allowing_everything_neither_raises_a_budget_nor_accepts_work(open_editor, model, vscode):
    model.script = without_work(judge=ruling("unachievable"))
    editor = await open_editor("--yes", "--budget", "0.001", capabilities=FORMS)
    await editor.new()
    editor.forms = [filled()]  # submitted untouched
    asked = (await editor.prompt("Greet")).text
    assert "1. Raise the budget\n2. Stop" in asked
    assert "1 allows twice the cost so far" in asked
    assert "not a valid answer" in (await editor.prompt("yes")).text
    assert (await vscode.flower("state"))["budgetUsd"] == 0.001

    editor.forms = [{"action": "cancel"}]
    assert "1. Accept" in (await editor.prompt("$5")).text
    task = await vscode.flower("state")
    assert (task["budgetUsd"], task["status"], task["questions"][0]["kind"]) == (5, "waiting", "unachievable")
    assert editor.asked("session/request_permission") == []

    await vscode.flower("answer", questionId=task["questions"][0]["questionId"], option="accept")
    await eventually(lambda: "**Check by hand:**" in editor.updates.text)  # no turn is open


async def test_an_approvals_fields_are_read_like_a_prompt(open_editor, model, vscode):
    model.script = without_work()
    editor = await open_editor(capabilities=FORMS)
    await editor.new()
    editor.forms = [filled(budgetUsd=40), filled(text="$7"), filled(option="approve", budgetUsd=0)]
    assert "not a valid answer. A budget is an amount" in (await editor.prompt("Greet")).text
    shown = [each["message"].partition("**Budget:** ")[2][:4] for each in editor.asked("elicitation/create")]
    assert shown == ["\\$25", "\\$40", "\\$7."]
    editor.forms = [filled(budgetUsd=7)]
    assert "1. Approve" in (await editor.prompt("/resume")).text
    editor.forms = [filled(text="Yes.")]
    assert "Achieved in round 1" in (await editor.prompt("/resume")).text
    assert (await vscode.flower("state"))["budgetUsd"] == 7
    assert "Added by the user" not in model.requests_of("coordinator")[0].opening


async def test_an_open_form_ends_with_an_answer_elsewhere_or_a_cancel(open_editor, model, vscode):
    model.script = without_work(clarifier=[call("ask", question="Which?"), BRIEF])
    editor = await open_editor(capabilities=FORMS)
    await editor.new()
    editor.forms = [None, None, filled(option="approve")]
    turn = asyncio.create_task(editor.prompt("Greet"))
    await eventually(lambda: editor.asked("elicitation/create"))
    await vscode.flower("answer", questionId="q1", text="That one")
    await eventually(lambda: len(editor.asked("elicitation/create")) == 2)
    editor.cancel()
    assert ((await turn).users, editor.stop_reason) == (["That one"], "cancelled")
    assert len(editor.asked("$/cancel_request")) == 2
    assert "Achieved in round 1" in (await editor.prompt("/resume")).text


async def test_after_a_lost_connection_the_open_question_is_asked_again(open_editor, model, vscode):
    asks = Held(call("ask", question="Which?", options=["This"]))
    model.script = without_work(clarifier=[asks, BRIEF])
    first = await open_editor()
    await first.new()
    first.send(
        id="open",
        method="session/prompt",
        params={"sessionId": first.session, "prompt": [{"type": "text", "text": "Greet"}]},
    )
    await asks.reached.wait()
    with pytest.raises(Rejected, match="still working on a prompt"):
        await first.prompt("Hurry")
    await first.close()
    assert first.process.returncode == 0
    asks.released.set()

    second = await open_editor(capabilities=FORMS)
    second.forms = [{"action": "decline"}, filled(option="approve")]
    assert (await second.load(first.session)).users == ["Greet"]
    await eventually(lambda: "Achieved in round 1" in second.updates.text)
    assert "Skipped." in second.updates.text


async def test_a_command_is_a_permission_request_with_yes_and_no(open_editor, model, project):
    model.script = {"worker": in_session(bash("touch allowed"), bash("touch denied"), say("Done."))}
    editor = await open_editor("--permissions", "ask")
    await editor.new()
    await editor.mode("quick")
    editor.permissions = [{"outcome": "selected", "optionId": "allow"}, {"outcome": "cancelled"}]
    assert "3. Deny" in (await editor.prompt("Touch two files")).text
    await editor.prompt("no")
    first, _ = editor.asked("session/request_permission")
    assert first["toolCall"]["title"] == "touch allowed"
    assert "Always" not in str(first)
    assert [each["kind"] for each in first["options"]] == ["allow_once", "reject_once"]
    assert ((project / "allowed").exists(), (project / "denied").exists()) == (True, False)
