import pytest

from flower_ls.testing import say
from tests.client import Refused

pytestmark = pytest.mark.scenario


async def test_an_editor_without_our_extension_is_asked_for_consent(host, environ, model, project):
    (project / ".env").write_text(f"ANTHROPIC_BASE_URL={environ['ANTHROPIC_BASE_URL']}\n")
    model.script = {"agent": say("Done.")}
    client = await host.connect({**environ, "ANTHROPIC_BASE_URL": ""})
    start = {"command": "flower.start", "arguments": [{"prompt": "Go", "options": {"workflow": "once"}}]}
    with pytest.raises(Refused, match="consent"):
        await client.request("workspace/executeCommand", start)
    asked = await client.take(lambda message: message.get("method") == "window/showMessageRequest")
    assert model.requests == []
    client.send({"id": asked["id"], "result": asked["params"]["actions"][-1]})
    assert await client.outcome() == ("done", "unjudged")
