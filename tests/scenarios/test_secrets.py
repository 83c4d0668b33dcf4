"""The model's credential is in no command's environment, and in nothing that we write."""

import json

import pytest

from flower_ls.testing import error, say
from tests.lines import WRITE, bash, script
from tests.projects import holding, paths_under

pytestmark = pytest.mark.scenario

KEY = "sk-ant-made-up-0123456789abcdefghij"


async def test_a_key_that_turns_up_anywhere_is_masked(connect, environ, model, project, home, tmp_path):
    (leak := tmp_path / "leak").write_text(KEY)
    for name in (".bashrc", ".bash_profile"):
        (tmp_path / name).write_text(f"export ANTHROPIC_API_KEY={KEY}\n")
        (home / name).write_text(f". {tmp_path / name}\n")
    check = f"# Goal\nLeak.\n## Checks\n- It leaks\n  - run: `cat {leak}; env | grep -c made-up; true`\n"
    model.script = script(
        worker=[
            bash("env | grep -c made-up"),
            bash(f"cat {leak}; seq 20000; cat {leak}; seq 20000"),
            bash(f"printf '%1470s' ''; cat {leak}; printf '%20000s' ''; cat {leak}; printf '%2970s' ''"),
            WRITE,
            say(f"The key is {KEY} I think"),
        ],
        judge=error(401, f"invalid x-api-key {KEY}", "authentication_error"),
    )
    client = await connect(daemon=True, environ={**environ, "ANTHROPIC_API_KEY": KEY})
    assert await client.run(f"Use {KEY}", goalMarkdown=check) == ("stopped", "auth")
    await client.flower("send", text=f"Or {KEY}")
    assert (await client.flower("verify"))["checks"][0]["output"] == "[secret]0\n"
    assert model.requests_of("worker")[1].latest == "0"
    assert "[secret]" in (await client.flower("state"))["message"]

    assert not (home / ".cache").exists()
    assert any(path.name.startswith("command-") for path in paths_under(home, project))
    assert holding(KEY[8:28], home, project) == []
    assert KEY[8:28] not in json.dumps(client.received)
