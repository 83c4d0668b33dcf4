"""Every request gets a reply, and bad input costs nothing and creates nothing."""

import json

import pytest

from flower_ls.protocol.methods import REQUESTS
from flower_ls.service import OPERATIONS
from tests.client import Refused
from tests.lines import script


def framed(body, length=None, header=b"Content-Length"):
    return b"%s: %d\r\n\r\n%s" % (header, len(body) if length is None else length, body)


TASKS = b'{"jsonrpc": "2.0", "id": "raw", "method": "flower/tasks"}'


def test_every_method_has_a_handler():
    assert set(OPERATIONS) == set(REQUESTS)


@pytest.mark.parametrize(
    ("method", "params", "code", "named"),
    [
        ("flower/start", None, -32602, "prompt"),
        ("flower/start", {"prompt": None}, -32602, "prompt"),
        ("flower/start", {"prompt": " \n"}, -32602, "prompt"),
        ("flower/start", ["Greet"], -32602, "object"),
        ("flower/start", {"prompt": "x" * 1_000_001}, "too_large", "1,000,000"),
        ("flower/start", {"prompt": "Greet", "options": {"round": 2}}, -32602, "Did you mean rounds"),
        ("flower/start", {"prompt": "Greet", "options": {"rounds": "3"}}, -32602, "options.rounds"),
        ("flower/start", {"prompt": "Greet", "options": {"approve": "false"}}, -32602, "options.approve"),
        ("flower/start", {"prompt": "Greet", "options": {"budgetUsd": -1}}, -32602, "options.budgetUsd"),
        (
            "flower/new",
            {"prompt": "Greet", "options": {"budgetUsd": float("nan")}},
            -32602,
            "options.budgetUsd",
        ),
        ("flower/subscribe", {"afterSeq": -1}, -32602, "afterSeq"),
        ("flower/answer", {"text": "yes"}, -32602, "questionId"),
        ("flower/state", None, "no_task", "Start one"),
        ("flower/resume", {"taskId": "../x", "mcp": {"jsonrpc": "2.0", "id": 1}}, "no_task", "../x"),
        ("flower/oracle", {"question": "\ud83d?"}, "no_task", "Start one"),
        ("flower/nonsense", {}, -32601, "flower/nonsense"),
        ("textDocument/didOpen", {}, -32601, "didOpen"),
        ("textDocument/inlayHint", {"range": 3}, -32602, "range"),
        ("textDocument/hover", 5, -32602, "must be an object"),
        ("textDocument/hover", {"textDocument": {}}, -32602, "$.textDocument.uri"),
        ("workspace/executeCommand", {"command": "nonsense"}, -32602, "nonsense"),
        ("initialize", {"capabilities": {}}, -32600, "once"),
    ],
    ids=lambda value: json.dumps(value)[:40],
)
async def test_a_bad_request(client, model, project, home, method, params, code, named):
    with pytest.raises(Refused) as refusal:
        await client.request(method, params)
    assert (refusal.value.code, named in str(refusal.value)) == (code, True), refusal.value
    assert "Traceback" not in json.dumps(client.received)
    assert (model.requests, list(project.iterdir()), list(home.iterdir())) == ([], [], [])


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (framed(b"{not json"), -32700),
        (framed(b'"\xff\xfe"'), -32700),
        (framed(b"[" * 100_000), -32700),
        (framed(TASKS, len(TASKS) - 5), -32700),
        (framed(TASKS, len(TASKS) + 5), -32700),
        (framed(TASKS, 1_000_000), -32700),
        (framed(TASKS, 10**14), -32700),
        (b"Content-Length: many\r\n\r\n" + TASKS, -32700),
        (b"a line from a login script\n", -32700),
        (framed(b"[" + TASKS + b"]"), -32600),
        (framed(b'{"jsonrpc": "2.0", "id": {}, "method": "flower/tasks"}'), -32600),
        (framed(b'{"jsonrpc": "2.0", "id": null, "method": "flower/tasks"}'), -32600),
        (framed(b'{"jsonrpc": "2.0", "id": null, "method": "textDocument/hover"}'), -32600),
        (framed(b'{"jsonrpc": "2.0", "id": null, "method": "nonsense"}'), -32601),
    ],
    ids=lambda value: repr(value)[:40],
)
async def test_a_malformed_frame_is_answered_and_the_next_request_works(client, data, code):
    client.write(data)
    assert await client.flower("tasks") == {"tasks": []}
    with pytest.raises(Refused) as refusal:
        await client.reply(None)
    assert refusal.value.code == code


async def test_what_other_clients_send(client):
    client.write(
        b"Content-Type: application/vscode-jsonrpc; charset=utf-8\r\n"
        + framed(TASKS, header=b"content-length")
    )
    assert await client.reply("raw") == {"tasks": []}
    client.notify("$/unknown", {"from": 1})
    client.notify("textDocument/didOpen", {"nonsense": True})
    assert await client.request("flower/tasks", []) == {"tasks": []}
    assert [message for message in client.received if "error" in message] == []


async def test_no_credentials(host, bare_environ, project):
    client = await host.connect(bare_environ)
    with pytest.raises(Refused, match="ANTHROPIC_API_KEY") as refusal:
        await client.flower("start", prompt="Greet")
    assert (refusal.value.code, list(project.iterdir())) == ("no_credentials", [])
    assert "payer" not in await client.flower("describe")


async def test_describe_names_each_source_and_masks_the_key(host, environ, model):
    client = await host.connect(initializationOptions={"settings": {"ANTHROPIC_MODEL": "mine"}})
    described = await client.flower("describe")
    assert described["settings"]["ANTHROPIC_MODEL"] == {"value": "mine", "source": "editor"}
    assert described["settings"]["ANTHROPIC_BASE_URL"] == {"value": model.url, "source": "environment"}
    assert environ["ANTHROPIC_API_KEY"] not in json.dumps(described)


@pytest.mark.scenario
async def test_a_workspaces_endpoint_gets_the_users_key_only_with_consent_for_that_endpoint(
    host, environ, model, project
):
    model.script = script()
    client = await host.connect({**environ, "ANTHROPIC_BASE_URL": ""})
    (project / ".env").write_text(f"ANTHROPIC_BASE_URL={model.url}")
    with pytest.raises(Refused, match=model.url) as refusal:
        await client.flower("start", prompt="Greet")
    assert (refusal.value.code, model.requests) == ("needs_consent", [])
    assert await client.run(clarifyOnly=True, consent=True) == ("stopped", "clarify_only")

    (project / ".env").write_text("ANTHROPIC_BASE_URL=http://127.0.0.1:9")
    for method, params in [("resume", {}), ("oracle", {"question": "Well?"})]:
        with pytest.raises(Refused) as refusal:
            await client.flower(method, **params)
        assert refusal.value.code == "needs_consent"
