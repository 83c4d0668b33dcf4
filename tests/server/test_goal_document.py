"""What an editor is shown on the lines of goal.md."""

import pytest

from flower_ls.testing import say
from tests.lines import goal, script

pytestmark = pytest.mark.scenario

TEXT = "测试 😀 passes"


async def test_ranges_follow_the_editors_text_its_encoding_and_its_path(
    host, client, model, project, tmp_path
):
    model.script = script(goal_setter=goal({"text": TEXT, "run": "false"}), coordinator=say("Finished."))
    assert await client.run(rounds=1) == ("stopped", "rounds")
    path = await client.note("goal")
    line = (await client.flower("getGoal"))["checks"][0]["line"]
    (link := tmp_path / "link").symlink_to(project)
    uri = (link / path.relative_to(project)).as_uri()

    async def published(editor):
        message = await editor.take(lambda m: m.get("method") == "textDocument/publishDiagnostics")
        assert message["params"]["uri"] == uri
        (diagnostic,) = message["params"]["diagnostics"]
        return diagnostic

    for encoding, width in [("utf-8", 20), ("utf-16", 14), ("utf-32", 13)]:
        editor = await host.connect(
            rootUri=link.as_uri(), capabilities={"general": {"positionEncodings": [encoding]}}
        )
        unsaved = "A note\u2028above\r\n" + path.read_text().replace("\n", "\r\n")
        document = {"uri": uri, "languageId": "markdown", "version": 1, "text": unsaved}
        editor.notify("textDocument/didOpen", {"textDocument": document})
        diagnostic = await published(editor)
        assert diagnostic["range"] == {
            "start": {"line": line, "character": 0},
            "end": {"line": line, "character": width},
        }
        assert (diagnostic["severity"], diagnostic["code"]) == (1, "c1")

    change = {"textDocument": {"uri": uri, "version": 2}, "contentChanges": [{"text": "# Goal\nNo checks"}]}
    editor.notify("textDocument/didChange", change)
    assert (await published(editor))["code"] == "invalid_goal"
    editor.notify("textDocument/didSave", {"textDocument": {"uri": uri}, "text": "# Goal\nNo checks"})
    await editor.take(lambda m: m.get("method") == "window/showMessage")
    assert (await client.flower("getGoal"))["revision"] == 1
