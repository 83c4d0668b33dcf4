"""Gateways and weaker models: unfamiliar errors, no images, repeated ids, calls as text, loops, masking."""

import base64
import json
import random

import pytest

from flower_ls.runtime.sessions.listener import SILENCE_S
from flower_ls.testing import Reply, call, error, in_session, say, together
from flower_ls.testing.model import KEY
from tests.lines import BRIEF, PINNED, WRITE, bash, goal, ruling, script
from tests.projects import create, holding
from tests.seed import sample, soak_unless

pytestmark = pytest.mark.scenario
DELEGATE = call("delegate", job="Write greeting.txt")
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def is_successor(request):
    return "taking over" in request.opening


def poisoned(first, refusal, *rest):
    """The first session is refused for good after `first`. Any other gives `rest`."""
    return lambda request: in_session(*rest) if is_successor(request) else in_session(first, refusal)


def warnings(client, code):
    return [event["text"] for event in client.seen("event", kind="warning", code=code)]


async def test_a_coordinator_that_worked_and_is_refused_is_replaced(client, model):
    refusal = error(413, "Request exceeds the maximum size", "request_too_large")
    model.script = script(coordinator=poisoned(DELEGATE, refusal, say("Finished.")))
    assert await client.run(goalMarkdown=PINNED, rounds=1) == ("done", "achieved")
    assert len(warnings(client, "session_lost")) == 1
    assert "Wrote it." in model.requests_of("coordinator")[-1].opening


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "The `content[].thinking` in the thinking mode must be passed back to the API."),
        Reply(status=403, body="<html>Blocked by the firewall</html>"),
        error(404, "No endpoints found for this input"),
        error(451, "内容不合规"),
    ],
    ids=lambda reply: str(reply.status),
)
async def test_a_session_that_worked_and_is_refused_is_replaced(client, model, refusal):
    model.script = {"worker": poisoned(WRITE, refusal, say("Finished."))}
    assert await client.run(workflow="quick") == ("done", "unjudged")
    assert len(warnings(client, "session_lost")) == 1
    assert "greeting.txt" in model.requests[-1].opening


async def test_refusals_far_apart_are_each_survived(client, model):
    work = [bash(f"echo {number} >> log") for number in range(7)]
    sessions = set()

    def worker(request):
        sessions.add(request.headers["x-claude-code-session-id"])
        return say("Done.") if len(sessions) == 4 else in_session(*work, error(413, "Too large"))

    model.script = {"worker": worker}
    assert await client.run(workflow="quick") == ("done", "unjudged")
    assert len(warnings(client, "session_lost")) == 3


async def test_if_a_new_session_is_refused_too_the_task_stops_and_keeps_the_old_one(client, model):
    refusal = error(400, "Wartungsarbeiten")
    model.script = script(worker=lambda r: refusal if r.position or is_successor(r) else WRITE)
    assert await client.run(goalMarkdown=PINNED) == ("failed", "error")
    message = (await client.flower("state"))["message"]
    assert all(part in message for part in ("Wartungsarbeiten", "A new session was refused too", "--model"))
    assert "Resume to try again" not in message
    assert len(client.seen("event", kind="session", role="worker")) == 2

    model.script = script()
    await client.flower("resume")
    assert await client.outcome() == ("done", "achieved")
    assert model.requests_of("worker")[-1].calls == [("Write", WRITE.blocks[0]["input"])]


async def test_a_gateway_that_refuses_every_second_request_stops_the_task(client, model):
    model.script = script(coordinator=in_session(DELEGATE, error(400, "Unknown block type")))
    assert await client.run(goalMarkdown=PINNED) == ("failed", "error")
    assert len(client.seen("event", kind="session", role="coordinator")) == 3
    assert "2 sessions of the coordinator in a row" in (await client.flower("state"))["message"]


async def test_a_workers_model_that_is_always_refused_does_not_spend_the_budget(client, model):
    model.script = script(coordinator=DELEGATE, worker=error(400, "temperature is not supported"))
    assert await client.run(goalMarkdown=PINNED) == ("failed", "error")
    assert len(model.requests_of("coordinator")) == 2


STATUSES = [
    400,
    401,
    402,
    403,
    404,
    405,
    408,
    409,
    410,
    413,
    415,
    418,
    422,
    424,
    429,
    451,
    499,
    500,
    502,
    529,
]
WORDS = [
    "billing", "credit balance", "token", "image", "model not found", "prompt is too long", "overloaded",
    "per minute", "timeout", "signature", "余额不足", '{"error": 1}', "<html>", "\x1b[31m", "quux", "policy",
    "expired", "\n",
]  # fmt: skip


@pytest.mark.parametrize("seed", soak_unless(sample(range(60), 4), range(60)))
async def test_any_error_in_mid_work_ends_achieved_or_resumable(client, model, clock, seed):
    """The error stays with the session's history, or it lasts until the task has stopped."""
    draw = random.Random(seed)
    text, role = (
        " ".join(draw.sample(WORDS, draw.randint(0, 3))),
        draw.choice(["coordinator", "worker", "judge"]),
    )
    refusal = error(draw.choice(STATUSES), text).but(headers={"retry-after": "8000"})
    refusal = refusal.but(body=text) if draw.random() < 0.25 else refusal
    follows_history, victims = draw.random() < 0.5, []
    lines = script(judge=in_session(call("Glob", pattern="*"), ruling()))

    def flaky(request):
        session = request.headers["x-claude-code-session-id"]
        if request.position and not victims:
            victims.append(session)
        is_hit = session in victims if follows_history else victims and not stops
        return refusal if is_hit else lines[role]

    stops = []
    clock.skips = lambda seconds: seconds != SILENCE_S and not clock.advance(7200)
    model.script = {**lines, role: flaky}
    if (ending := await client.run(goalMarkdown=PINNED)) != ("done", "achieved"):
        stops.append(ending)
        await client.flower("resume")
        assert await client.outcome() == ("done", "achieved"), (refusal, role, ending)
    assert victims


@pytest.mark.parametrize(
    ("role", "refusal"),
    [
        ("coordinator", error(400, "this model does not support image input")),
        ("worker", error(422, "unknown variant `image_url`, expected `text`")),
    ],
)
async def test_without_image_support_the_session_goes_on_and_is_told(client, model, project, role, refusal):
    (project / "a.png").write_bytes(PNG)
    (project / "b.PNG").write_bytes(PNG)
    rest = [DELEGATE, say("Finished.")] if role == "coordinator" else [WRITE, say("Wrote it.")]
    lines = in_session(call("Read", file_path="a.png"), call("Read", file_path="b.PNG"), *rest)
    model.script = script(**{role: lambda r: refusal if '"type": "image"' in json.dumps(r.body) else lines})
    assert await client.run(goalMarkdown=PINNED, rounds=1) == ("done", "achieved")
    heard = model.requests_of(role)[-1].heard
    assert ["Continue without images" in text for text in heard[:3]] == [False, True, True]
    assert len(client.seen("event", kind="error")) == 1, "the second image is never sent"
    assert len(warnings(client, "no_images")) == len(client.seen("event", kind="session", role=role)) == 1


def with_id(reply, call_id):
    return reply.but(blocks=[{**block, "id": call_id} for block in reply.blocks])


async def test_with_one_id_for_every_call_the_model_sees_each_result(client, model, project):
    steps = [with_id(bash(f"echo result {number} | tee -a log"), "Bash:0") for number in range(3)]
    model.script = {"worker": in_session(*steps, say("Done."))}
    assert await client.run(workflow="quick", model="kimi-k2") == ("done", "unjudged")
    assert (project / "log").read_text() == "result 0\nresult 1\nresult 2\n"
    assert all(f"result {number}" in text for number, text in enumerate(model.requests[-1].heard[1:]))
    assert len({event["callId"] for event in client.seen("event", kind="tool_call")}) == 3
    assert len(warnings(client, "repeated_ids")) == 1


async def test_repeated_ids_within_a_message_and_on_our_own_tools(client, model):
    jobs = together(call("delegate", job="First"), call("delegate", job="Second"))
    lines = [call("Glob", pattern="*"), call("delegate", job=""), jobs]
    model.script = script(
        coordinator=in_session(*(with_id(line, "call_0") for line in lines), say("Finished."))
    )
    assert await client.run(goalMarkdown=PINNED, rounds=1) == ("done", "achieved")
    assert [event["text"] for event in client.seen("event", kind="job", state="started")] == [
        "First",
        "Second",
    ]
    assert "`job` is empty" in model.requests_of("coordinator")[2].latest


@pytest.mark.parametrize(
    ("role", "text"),
    [
        (
            "coordinator",
            '<invoke name="mcp__flower__delegate">\n<parameter name="job">Go</parameter>\n</invoke>',
        ),
        ("worker", 'I will write it.\n<tool_call>\n{"name": "Write", "arguments": {}}\n</tool_call>'),
    ],
)
async def test_a_call_written_as_text_is_asked_for_again_and_costs_no_round(client, model, role, text):
    rest = [DELEGATE, say("Finished.")] if role == "coordinator" else [WRITE, say("Wrote it.")]
    model.script = script(**{role: in_session(say(text), *rest)})
    assert await client.run(goalMarkdown=PINNED, rounds=1) == ("done", "achieved")
    assert "written as text" in model.requests_of(role)[1].latest


async def test_a_model_that_only_writes_calls_as_text_ends_with_that_cause(client, model):
    model.script = script(coordinator=say("<function=Read><parameter=file_path>a</parameter></function>"))
    assert await client.run(goalMarkdown=PINNED) == ("failed", "no_submission")
    assert "tool calls as text" in (await client.flower("state"))["message"]
    assert (len(model.requests), client.verdicts) == (3, [])


async def test_a_report_that_ends_with_a_quoted_call_is_accepted_with_a_warning(client, model):
    report = say('Added this fixture:\n```json\n{"name": "Read", "arguments": {}}\n```')
    model.script = {"worker": lambda request: report if request.position else WRITE}
    assert await client.run(workflow="quick") == ("done", "unjudged")
    assert len(client.seen("event", code="call_in_text")) == 1


@pytest.mark.parametrize("again", [call("run_checks"), DELEGATE], ids=["checks", "job"])
async def test_a_coordinator_that_repeats_a_call_to_no_effect_is_stopped(client, model, again):
    model.script = script(coordinator=again, worker=say("It is already there."))
    assert await client.run(goalMarkdown=PINNED, timeoutS=0) == ("stopped", "no_progress")
    assert "nothing changed" in (await client.flower("state"))["message"]
    assert len(model.requests_of("coordinator")) <= 11


@pytest.mark.parametrize(
    "cycle",
    [
        [call("Read", file_path="a.txt"), say('<invoke name="Write"></invoke>')],
        [bash("date +%T.%N; date +%s%N; exit 1")],
    ],
    ids=["across turns", "with the time"],
)
async def test_a_loop_is_seen_through_what_varies(client, model, project, cycle):
    create(project, {"a.txt": "x"})
    model.script = {"worker": lambda request: cycle[request.position % len(cycle)]}
    assert await client.run(workflow="quick") == ("stopped", "no_progress")
    assert len(model.requests) <= 22


@pytest.mark.parametrize(
    ("cycle", "most"),
    [([call("Read", file_path="a.txt")], 11), ([call("Grep", pattern="x"), bash("git status; ls")], 20)],
    ids=["one read", "two calls in turn"],
)
async def test_a_loop_of_successful_calls_is_ended_early(client, model, project, cycle, most):
    create(project, {"a.txt": "x"})
    model.script = script(worker=lambda request: cycle[request.position % len(cycle)])
    assert await client.run(goal=False) == ("done", "unjudged")
    requests = model.requests_of("worker")
    assert len(requests) <= most
    assert any("returned the same result" in request.latest for request in requests)
    assert "ended this job" in model.requests[-1].latest


@pytest.mark.parametrize(
    "poll",
    [
        [bash("sleep 0; cat status")],
        [bash("sleep 0"), call("Read", file_path="status")],
        [bash("sleep 0; test -e up")],
    ],
    ids=["build", "log", "server"],
)
async def test_polling_is_no_loop(client, model, project, poll):
    create(project, {"status": "building"})
    model.script = {"worker": in_session(*poll * 14, say("Done."))}
    assert await client.run(workflow="quick") == ("done", "unjudged")
    assert warnings(client, "repeating") == []


@pytest.mark.parametrize(
    ("variables", "word"),
    [
        ({"ANTHROPIC_CUSTOM_HEADERS": "x-route-provider: anthropic"}, "anthropic"),
        ({"ANTHROPIC_API_KEY": "anything"}, "anything"),
    ],
)
async def test_what_is_no_credential_is_not_masked(host, model, environ, variables, word):
    client = await host.connect(environ | variables)
    check = {"text": "It is written", "run": f"grep {word} greeting.txt"}
    worker = in_session(call("Write", file_path="greeting.txt", content=word), say("Done."))
    model.script = script(goal_setter=goal(check), worker=worker)
    assert await client.run(f"Write {word}", rounds=1) == ("done", "achieved")
    assert f"Write {word}" in model.requests[0].opening
    assert "[secret" not in json.dumps(client.received)


@pytest.mark.parametrize("author", ["user", "goal_setter"])
async def test_a_check_that_names_a_credential_runs_as_written(client, model, project, home, author):
    create(project, {"../elsewhere.txt": KEY, "other.txt": "s"})
    run = f"grep -x {KEY} ../elsewhere.txt && ! grep {KEY} other.txt"
    model.script = script(goal_setter=goal({"text": "It is only there", "run": run, "expect": KEY}))
    pinned = (
        {"goalMarkdown": f"## Checks\n- It is only there\n  - run: `{run}`\n"} if author == "user" else {}
    )
    assert await client.run(rounds=1, **pinned) == ("done", "achieved")
    assert holding(KEY, home, project) == []
    assert KEY not in json.dumps(client.received)


async def test_a_placeholder_in_the_applications_env_file_does_not_hide_the_saved_key(
    host, model, environ, project, home
):
    create(home, {".config/flower/.env": f"ANTHROPIC_API_KEY={KEY}\n"})
    create(project, {".env": "ANTHROPIC_API_KEY=YOUR_KEY_HERE\n"})
    client = await host.connect(environ | {"ANTHROPIC_API_KEY": ""})
    model.script = {"": lambda r: BRIEF if r.headers["x-api-key"] == KEY else error(401, "invalid x-api-key")}
    assert await client.run(clarifyOnly=True) == ("stopped", "clarify_only")
    assert "placeholder" in warnings(client, "settings")[0]

    create(project, {".env": "ANTHROPIC_API_KEY=sk-ant-revoked-0123456789\n"})
    await client.flower("resume")
    assert await client.outcome() == ("stopped", "auth")
    message = (await client.flower("state"))["message"]
    assert (str(project / ".env") in message, f"{home}/.config/flower/.env is set too" in message) == (
        True,
        True,
    )
