"""The strict scripted API refuses what the Messages API is documented to refuse, and models its cache."""

import copy
from contextlib import asynccontextmanager

import aiohttp
import pytest

from flower_ls.testing import ScriptedModel, call, say, together

LOOK = together(say("Looking."), call("Read", file_path="a"))


def request(model="claude-opus-5-6", ttl="5m"):
    system = {"type": "text", "text": "rule " * 4000, "cache_control": {"type": "ephemeral", "ttl": ttl}}
    return {
        "model": model,
        "thinking": {"type": "adaptive", "display": "updates"},
        "system": [system],
        "tools": [{"name": "Read"}],
        "messages": [{"role": "user", "content": "Go"}],
    }


@asynccontextmanager
async def serving(**options):
    async with ScriptedModel({"": LOOK}, **options) as model, aiohttp.ClientSession() as http:

        async def post(body):
            async with http.post(f"{model.url}/v1/messages", json=body) as response:
                return await (response.text() if body.get("stream") else response.json())

        yield post


async def conversation(post):
    body = request()
    for _ in range(3):
        content = (await post(body))["content"]
        result = {"type": "tool_result", "tool_use_id": content[-1]["id"], "content": "A file"}
        body["messages"] += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
    return body


def drop_thinking(body, index):
    del body["messages"][index]["content"][:2]


def repeat_id(body):
    body["messages"][5:] = copy.deepcopy(body["messages"][1:3])
    drop_thinking(body, 5)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (
            lambda body: body["messages"][2]["content"][0].update(content="Trimmed"),
            "messages.3.content.0: Invalid",
        ),
        (lambda body: body["tools"].append({"name": "Bash"}), "messages.1.content.0: Invalid `signature`"),
        (lambda body: body["system"][0].update(text="Other"), "messages.1.content.0: Invalid `signature`"),
        (
            lambda body: body["messages"][1]["content"][1].update(thinking="Else"),
            "messages.1.content.1: Invalid",
        ),
        (lambda body: drop_thinking(body, 3), "messages.5.content.0: Invalid `signature`"),
        (lambda body: body["messages"].pop(), "without `tool_result`"),
        (lambda body: body["messages"].pop(-2), "unexpected `tool_use_id`"),
        (repeat_id, "ids must be unique"),
    ],
)
async def test_an_invalid_request_gets_a_400_and_fails_the_test(change, problem):
    replies = []

    async def send_it():
        async with serving(strict=True) as post:
            change(body := await conversation(post))
            replies.append(await post(body))

    with pytest.raises(ValueError, match=problem):
        await send_it()
    assert problem in replies[0]["error"]["message"]


async def test_cache_marks_may_move_and_the_oldest_thinking_may_go():
    async with serving(strict=True) as post:
        body = await conversation(post)
        drop_thinking(body, 1)
        body["messages"][0]["content"] = [
            {"type": "text", "text": "Go", "cache_control": {"type": "ephemeral"}}
        ]
        assert (await post(body))["stop_reason"] == "tool_use"


@pytest.mark.parametrize(
    ("strict", "model", "kinds"),
    [
        (True, "claude-opus-5-6", ["thinking", "thinking", "tool_use"]),
        (True, "claude-sonnet-4-6", ["thinking", "text", "tool_use"]),
        (False, "claude-opus-5-6", ["text", "tool_use"]),
    ],
)
async def test_thinking_updates_and_pings_come_only_when_asked_for(strict, model, kinds):
    async with serving(strict=strict) as post:
        assert [block["type"] for block in (await post(request(model)))["content"]] == kinds
        assert ("event: ping" in await post(request(model) | {"stream": True})) == strict


@pytest.mark.parametrize(("ttl", "lifetime_s"), [("5m", 300), ("1h", 3600)])
async def test_a_cached_prefix_lasts_its_lifetime_from_its_last_use(clock, ttl, lifetime_s):
    async with serving(strict=True, now=clock.now) as post:
        first = (await post(request(ttl=ttl)))["usage"]
        size = first["cache_creation"][f"ephemeral_{ttl}_input_tokens"]
        assert (size, first["cache_read_input_tokens"]) == (pytest.approx(5000, abs=50), 0)
        reads = []
        for wait_s in (lifetime_s - 20, lifetime_s - 20, lifetime_s + 20):
            clock.advance(wait_s)
            reads.append((await post(request(ttl=ttl)))["usage"]["cache_read_input_tokens"])
        assert reads == [size, size, 0]
        for other in (request("claude-sonnet-5-6", ttl), request(ttl=ttl) | {"tools": []}):
            assert (await post(other))["usage"]["cache_read_input_tokens"] == 0
