"""Modes, attachments, the editor's MCP servers, tasks from elsewhere, signing in and bad input."""

import asyncio
import base64
import sys

import psutil
import pytest

from flower_ls.testing import call, in_session, say, together
from tests.acp.editor import Rejected
from tests.cli.program import Program
from tests.lines import BRIEF, PINNED, WRITE, Held, script, tools_of, without_work
from tests.processes import eventually, gone
from tests.projects import git, identify, repository
from tests.scenarios.test_extensions import SERVER

pytestmark = [pytest.mark.scenario, pytest.mark.slow]

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
LOCAL = {"name": "My tools", "command": sys.executable, "args": ["-c", SERVER], "env": []}


async def test_bad_input_gets_an_error_and_the_process_goes_on(open_editor, project, model, prepared):
    editor = await open_editor()
    lines = [b"{not json", b"\xff\xfe\xfd", b"[1]", b'{"id":7000}', b'{"id":[],"method":"x"}', b"[" * 100_000]
    editor.process.stdin.write(b"\n".join([*lines, b'{"id":7001,"x":"' + b"x" * (32 << 20), b""]))
    await eventually(lambda: len(editor.theirs) == 8)
    assert [(each["id"], each["error"]["code"]) for each in editor.theirs[1:]] == [
        (None, -32700), (None, -32700), (None, -32600), (7000, -32600), (None, -32600), (None, -32700),
        (7001, -32600),
    ]  # fmt: skip
    assert "Send one JSON-RPC object on each line" in editor.theirs[1]["error"]["message"]

    await editor.new()
    await eventually(lambda: prepared)
    here, ours = {"cwd": str(project), "mcpServers": []}, {"sessionId": editor.session}
    text = {"type": "text", "text": "Look"}

    def prompt(*blocks):
        return "session/prompt", {**ours, "prompt": blocks}

    for (method, params), code, advice in [
        (("session/new", {**here, "cwd": str(project / "gone")}), -32602, "does not exist. Open the project"),
        (("session/new", {**here, "cwd": "project"}), -32602, "not an absolute path"),
        (("session/new", {"mcpServers": []}), -32602, "cwd: Field required"),
        (("session/load", {**here, "sessionId": editor.session + "0"}), -32002, "session/list has the ids"),
        (("session/load", {**here, **ours, "cwd": str(project.parent)}), -32002, "There is no session"),
        (("session/prompt", {"sessionId": "x", "prompt": [text]}), -32002, "session/load"),
        (("session/set_mode", {**ours, "modeId": "x"}), -32602, "task, quick, ask"),
        (("session/teleport", {}), -32601, "no method session/teleport"),
        (prompt(), -32602, "no text"),
        (prompt({**text, "text": "\ud83d"}), -32602, "invalid character"),
        (prompt({**text, "text": "/dif"}), -32602, "no command /dif. Use /oracle"),
        *((prompt({**text, "text": stray}), -32602, "no question is open") for stray in ("1", "Yes.", "$40")),
        (prompt({**text, "text": "/undo"}), -32602, "no task yet"),
        (prompt({**text, "text": "/diff 'a"}), -32602, "No closing quotation"),
        (prompt(text, {"type": "image", "data": "!", "mimeType": "image/png"}), -32602, "not base64"),
        (prompt(text, {"type": "audio", "data": "", "mimeType": "audio/wav"}), -32602, "no audio"),
        (
            prompt(text, {"type": "resource_link", "name": "x", "uri": f"file://{project}.x"}),
            -32602,
            "No such",
        ),
    ]:
        with pytest.raises(Rejected, match=advice) as rejected:
            await editor.request(method, **params)
        assert rejected.value.code == code
    editor.send(method="session/cancel", params={"sessionId": "x"})
    assert await editor.request("session/list") == {"sessions": []}
    assert (model.requests, list(project.iterdir())) == ([], [])


async def test_signing_in_with_setup(open_editor, bare_environ, environ, model, project):
    editor = await open_editor(capabilities={"auth": {"terminal": True}}, environ=bare_environ)
    with pytest.raises(Rejected, match="flower-ls setup") as rejected:
        await editor.new()
    assert rejected.value.code == -32000
    [method] = editor.agent["authMethods"]
    setup = await Program.on_pipes(["acp", "--budget", "5", *method["args"]], cwd=project, env=bare_environ)
    model.script = {"": say("OK")}
    setup.type(f"{environ['ANTHROPIC_BASE_URL']}\nsk-ant-made-up-123456789\n\n\n")
    assert (await setup.end()).code == 0
    assert (await editor.new())["sessionId"]


async def test_a_question_is_read_only_and_gets_the_attachments(open_editor, model, project, tmp_path):
    (project / "a b.py").write_text("pass\n")
    (project / "large.txt").write_text(large := "x" * 1_000_001)
    (tmp_path / "outside.txt").write_text("from outside")
    model.script = {"agent": say("It is a *very* small red dot.").but(pace=0.02)}
    editor = await open_editor()
    assert [each["id"] for each in (await editor.new())["modes"]["availableModes"]] == [
        "task",
        "quick",
        "ask",
    ]
    await editor.mode("ask")
    await editor.load(editor.session)
    assert editor.loaded["modes"]["currentModeId"] == "ask"
    turn = await editor.prompt(
        "Compare",
        {"type": "resource_link", "name": "a b.py", "uri": (project / "a b.py").as_uri()},
        {"type": "resource_link", "name": "outside.txt", "uri": (tmp_path / "outside.txt").as_uri()},
        {"type": "resource", "resource": {"uri": f"{project.as_uri()}/new.py#L1:2", "text": "unsaved"}},
        {"type": "resource", "resource": {"uri": (project / "large.txt").as_uri(), "text": large}},
        {"type": "image", "data": PNG, "mimeType": "image/png"},
    )
    assert turn.text == "It is a \\*very\\* small red dot."
    assert len(turn.of("agent_message_chunk")) > 1
    [request] = model.requests
    assert tools_of(request) == {"Read", "Glob", "Grep", "submit_handoff"}
    assert f"Compare `a b.py` `{tmp_path}/outside.txt` `new.py#L1:2` `large.txt`" in request.opening
    named = [row[2:] for row in request.opening.splitlines() if row.startswith("- .flower/")]
    contents = [(project / name).read_bytes() for name in named]
    assert contents == [b"from outside", b"unsaved", base64.b64decode(PNG)]


async def test_the_editors_servers_are_offered_at_the_approval(open_editor, model):
    model.script = script(worker=in_session(call("mcp__My-tools__key"), WRITE, say("Done.")))
    editor = await open_editor()
    await editor.new([LOCAL])
    approval = (await editor.prompt("Greet")).text
    assert "MCP server My-tools (from the editor): runs" in approval
    assert "3. Approve, and load the project's tools" in approval
    [used] = (await editor.prompt("3")).calls("mcp__My-tools__key")
    assert "key=<>" in used["content"][0]["content"]["text"]


async def test_a_number_answers_only_the_question_that_it_was_meant_for(open_editor, model, vscode):
    model.script = without_work(clarifier=[call("ask", question="Which?", options=["This"]), BRIEF])
    first = await open_editor()
    await first.new()
    await first.prompt("Greet")
    for mode in ("quick", "ask"):
        await first.mode(mode)
        with pytest.raises(Rejected, match="switch to the mode Task"):
            await first.prompt("1")
    await first.mode("task")
    await vscode.flower("answer", questionId="q1", text="That")
    await eventually(lambda: "1. Approve" in first.updates.text)
    await first.close()

    second = await open_editor()
    await second.load(first.session)  # acpx shows neither this nor what came between turns
    turn = await second.prompt("1")
    assert turn.text.startswith("Your answer was not sent")
    assert "$ echo hello" in turn.text
    assert [each["kind"] for each in (await vscode.flower("state"))["questions"]] == ["approval"]
    assert "Stopped" in (await second.prompt("/stop")).text
    turn = await second.prompt("1")
    assert ("Stopped" in turn.text, "Achieved in round 1" in turn.text) == (False, True)


async def test_an_answer_has_its_attachments_also_if_the_task_has_stopped(open_editor, model):
    model.script = without_work(clarifier=[call("ask", question="Which?"), BRIEF])
    editor = await open_editor()
    await editor.new()
    await editor.prompt("Greet")
    await editor.prompt("/stop")
    turn = await editor.prompt("This", {"type": "image", "data": PNG, "mimeType": "image/png"})
    assert "<answer>\nThis\n\nAttached files" in model.requests_of("clarifier")[-1].latest
    assert ("1. Approve" in turn.text, "Added by the user" in turn.text) == (True, False)


async def test_commit_and_resume_act_on_a_quick_edit_that_ran_last(open_editor, model, project, home):
    repository(project, {"LICENSE": "Mine.\n"})
    identify(home)
    model.script = without_work()
    editor = await open_editor()
    await editor.new()
    await editor.prompt("Greet")
    await editor.prompt("/stop")
    await editor.mode("quick")
    await editor.prompt("Write it down")
    assert "Committed" in (await editor.prompt("/commit")).text
    assert git(project, "show", "--format=", "--name-only").split() == ["greeting.txt"]
    assert "1. Approve" in (await editor.prompt("/resume")).text
    await editor.mode("task")
    await editor.prompt("1")

    model.script["worker"] = holds = Held(say("Done at last."))
    await editor.mode("quick")
    turn = asyncio.create_task(editor.prompt("Wait"))
    await holds.reached.wait()
    await editor.mode("task")
    editor.cancel()
    assert "`/resume` continues it" in (await turn).text
    holds.released.set()
    assert "Done at last." in (await editor.prompt("/resume")).text


async def test_a_long_task_from_elsewhere_is_listed_and_replayed_in_part(open_editor, model, project, vscode):
    (project / "greeting.txt").write_text("hello\n")
    searches = [together(*(call("Glob", pattern=f"{a}-{b}") for b in range(50))) for a in range(11)]
    holds = Held(say("Finished."))
    model.script = script(coordinator=[*searches, holds])
    task_id = (await vscode.flower("start", prompt="Search", options={"goalMarkdown": PINNED}))["taskId"]
    await holds.reached.wait()
    editor = await open_editor()
    [listed] = (await editor.request("session/list", cwd=str(project)))["sessions"]
    assert listed["sessionId"] == task_id
    await editor.new()
    with pytest.raises(Rejected, match="“Search” is running in this folder"):
        await editor.prompt("Something else")
    replayed = await editor.load(task_id)
    assert (replayed.users, replayed.text.startswith("Not shown: ")) == (["Search"], True)
    assert 400 < len(replayed.calls("Glob")) <= 500
    editor.cancel()
    await eventually(lambda: "You stopped the task" in editor.updates.text)
    assert (await vscode.flower("state"))["status"] == "stopped"


async def test_text_answers_a_quick_edit_and_a_new_task(open_editor, model, project, vscode):
    model.script = without_work(
        clarifier=[call("ask", question="Which?"), BRIEF, call("ask", question="And now?")],
        oracle=say("Nobody knows."),
    )
    editor = await open_editor()
    await editor.new()
    await editor.prompt("Greet")
    assert "Nobody knows." in (await editor.prompt("? Which is best")).text
    assert "**Budget:** \\$25" in (await editor.prompt("/skip")).text
    assert "**Budget:** \\$7" in (await editor.prompt("$7")).text
    assert "You stopped the task" in (await editor.prompt("/stop")).text
    assert "Achieved in round 1" in (await editor.prompt("yes")).text
    with pytest.raises(Rejected, match="no question is open"):
        await editor.prompt("1")
    await editor.mode("quick")
    assert (await editor.prompt("Write it down")).diffs == [(str(project / "greeting.txt"), None, "hello\n")]
    assert "Undone: 1 file" in (await editor.prompt("/undo")).text
    await editor.mode("task")
    assert "“Greet” is archived" in (await editor.prompt("/new Wave")).text
    assert (await vscode.flower("state"))["title"] == "Wave"
    [listed] = (await editor.request("session/list"))["sessions"]
    assert (listed["sessionId"], listed["title"]) == (editor.session, "Wave")


async def test_a_projects_endpoint_needs_consent(open_editor, model, project, environ):
    (project / ".env").write_text(f"ANTHROPIC_BASE_URL={environ['ANTHROPIC_BASE_URL']}\n")
    model.script = {"agent": say("Hello.")}
    editor = await open_editor(environ={k: v for k, v in environ.items() if k != "ANTHROPIC_BASE_URL"})
    await editor.new()
    with pytest.raises(Rejected, match="send /consent"):
        await editor.prompt("? Hello")
    assert model.requests == []
    assert (await editor.prompt("/consent")).text == "Hello."


async def test_a_session_outlives_its_server(open_editor, model, tmp_path):
    (folder := tmp_path / "without-daemon").mkdir()
    model.script = {"worker": (holds := Held(say("Done.")))}
    editor = await open_editor("--no-daemon", folder=folder)
    await editor.new()
    await editor.mode("quick")
    turn = asyncio.create_task(editor.prompt("Wait"))
    await holds.reached.wait()
    [server] = psutil.Process(editor.process.pid).children()
    server.kill()
    await gone(server)
    with pytest.raises(Rejected, match=r"ended unexpectedly.*Send /resume"):
        await turn
    holds.released.set()
    assert "**Done" in (await editor.prompt("/resume")).text


async def test_a_lost_server_is_reported_once_and_at_once(open_editor, model, tmp_path):
    (folder := tmp_path / "without-daemon").mkdir()
    holds = Held(say("Wrote it."))
    model.script = script(worker=holds)
    editor = await open_editor("--no-daemon", folder=folder)

    async def kill_server():
        [server] = psutil.Process(editor.process.pid).children()
        server.kill()
        await gone(server)

    await editor.new()
    await editor.prompt("Greet")
    await kill_server()
    await eventually(lambda: "The server ended unexpectedly" in editor.updates.text)
    turn = asyncio.create_task(editor.prompt("1"))
    await holds.reached.wait()
    await kill_server()
    with pytest.raises(Rejected, match="ended unexpectedly"):
        await turn
    assert [each["status"] for each in editor.updates.calls("Job")] == ["failed"]
    assert (await editor.prompt("/diff")).text == "No file has changed."
    assert editor.updates.text.count("The task is saved") == 1
