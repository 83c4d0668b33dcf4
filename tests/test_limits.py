"""Input past each limit of docs/limits.md, sent to a real server that has little memory and CPU time.

A server that is slow or greedy is ended by its caps, so no test here reads a clock.
"""

import json
import re
from pathlib import Path

import pytest

from flower_ls.domain.goal_text.reading import MAX_CHECKS, MAX_LINES
from flower_ls.protocol.framing import MAX_BODY, FrameReader, frame
from flower_ls.runtime.task.user_edits import MAX_TEXT, MESSAGES_A_MINUTE
from flower_ls.service.history import MAX_PAGE, MAX_PAGE_BYTES
from flower_ls.testing import say
from flower_ls.workspace import processes, rules
from flower_ls.workspace.processes import checks
from flower_ls.workspace.snapshots import trees
from tests.client import Refused
from tests.lines import Held

pytestmark = pytest.mark.slow

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (12, 12))
from flower_ls.__main__ import main
main()
"""
HEAD = "# Goal\nGreet the reader.\n\n## Checks\n"
TOO_LONG = "x" * (MAX_TEXT + 1)
LINE = MAX_TEXT - 100
PARSE_ERROR = -32700


@pytest.fixture
async def capped(connect):
    return await connect(program=("-c", CAPPED))


@pytest.fixture
async def stopped(host, client, model, connect):
    """The capped server, with a stopped task that has a brief and a goal."""
    model.script = {"coordinator": (held := Held(say("Finished.")))}
    await client.flower("start", prompt="Greet", options={"goalMarkdown": f"{HEAD}- Hello", "approve": False})
    await held.reached.wait()
    await client.flower("stop")
    host.runtime.release()
    return await connect(program=("-c", CAPPED))


async def refusal(reply):
    with pytest.raises(Refused) as refused:
        await reply
    return refused.value.code, str(refused.value)


async def assert_refused(reply, code, words):
    found, message = await refusal(reply)
    assert (found, words in message) == (code, True), message[:300]
    assert len(message) < 5000


def request_with(params):
    return frame(b'{"jsonrpc": "2.0", "id": 0, "method": "flower/tasks", "params": {"x": %s}}' % params)


async def test_frames_past_a_limit_are_refused_and_the_next_is_served(capped):
    for data, words in [
        (frame(b" " * (MAX_BODY + 1)), f"limit of {MAX_BODY:,}"),
        (b"Content-Length: 999999999999999\r\n\r\n", f"limit of {MAX_BODY:,}"),
        (b"x" * (8 << 20), "Content-Length"),
        (b"\n" * (8 << 20), "Content-Length"),
        (b"content-length:1\n" * 500_000, "Content-Length"),
        (request_with(b"[" * 100_000 + b"]" * 100_000), "nested"),
        (request_with(b"[" + b"[[]]," * 5_000_000 + b"0]"), "arrays and objects"),
        (request_with(b"9" * 1_000_000), "digits"),
    ]:
        capped.write(data)
        await assert_refused(capped.reply(None), PARSE_ERROR, words)
        assert await capped.flower("tasks") == {"tasks": []}


async def test_the_largest_frame_is_served(capped):
    capped.write(request_with(b'"%s"' % (b"x" * (MAX_BODY - 100))))
    assert await capped.reply(0) == {"tasks": []}


def test_a_header_that_breaks_off_costs_no_frame():
    body = json.dumps({"id": 1}).encode()
    assert list(FrameReader().feed(b"Content-Length: 2\r\n" + frame(body))) == [body]


async def test_goals_past_a_limit_are_refused(capped):
    for markdown, code, words in [
        (HEAD + "- a\n" * (MAX_CHECKS + 1), "invalid_goal", f"the limit is {MAX_CHECKS}"),
        (HEAD + "- a\n" * (LINE // 4), "invalid_goal", f"{MAX_LINES:,} lines"),
        (HEAD + "- a\n" + "  more\n" * (LINE // 7), "invalid_goal", f"{MAX_LINES:,} lines"),
        ("# a\n" * (LINE // 4) + HEAD + "- a", "invalid_goal", f"{MAX_LINES:,} lines"),
        (HEAD + "- a\n  - run: " + "".join("`" * n + "a" for n in range(1, 1400)), "invalid_goal", "Line 6"),
        (HEAD + "- a\n  - timeout: " + "1" * LINE, "invalid_goal", "not a time limit"),
        (HEAD + "- a\n  - run: `ls`\n  - retries: 11", "invalid_goal", "0 to 10"),
        (HEAD + "- " + TOO_LONG, "too_large", f"{MAX_TEXT:,}"),
    ]:
        await assert_refused(capped.flower("verify", markdown=markdown), code, words)


async def test_goals_just_within_the_limits_are_read(capped):
    for markdown, count in [
        (HEAD + "".join(f"- Point {n}\n" for n in range(MAX_CHECKS)), MAX_CHECKS),
        (HEAD + "- a\n" + f"  {'more ' * 38}\n" * (MAX_LINES - 10), 1),
        (HEAD + "- " * (LINE // 2) + "a", 1),
        ("## 判定清单\n- " + "[此环境无法验证" * (LINE // 8), 1),
    ]:
        assert len((await capped.flower("verify", markdown=markdown))["checks"]) == count


async def test_texts_past_the_limit_are_refused_and_nothing_is_stored(stopped):
    before = await stopped.flower("state")
    for name, params in [
        ("start", {"prompt": TOO_LONG}),
        ("new", {"prompt": TOO_LONG}),
        ("resume", {"message": TOO_LONG}),
        ("send", {"text": TOO_LONG}),
        ("oracle", {"question": TOO_LONG}),
        ("editGoal", {"markdown": TOO_LONG, "baseRevision": 1}),
        ("resume", {"options": {"goalMarkdown": TOO_LONG}}),
        ("resume", {"options": {"instructions": TOO_LONG}}),
        ("new", {"prompt": "Greet", "options": {"setupCommand": TOO_LONG}}),
    ]:
        await assert_refused(stopped.flower(name, **params), "too_large", f"{MAX_TEXT:,}")
    await assert_refused(stopped.flower("resume", options={"model": "x" * 200_000}), -32602, "options.model")
    await assert_refused(stopped.flower("state", taskId=TOO_LONG), "no_task", "There is no task")
    assert await stopped.flower("state") == before


async def test_messages_are_limited_in_sum_and_in_rate(stopped):
    half = "x" * (MAX_TEXT // 2)
    await stopped.flower("send", text=half)
    await assert_refused(stopped.flower("send", text=half), "too_large", "brief")
    for number in range(MESSAGES_A_MINUTE - 1):
        await stopped.flower("send", text=f"Message {number}")
    await assert_refused(stopped.flower("send", text="More"), "too_large", f"{MESSAGES_A_MINUTE} messages")

    page = (await stopped.flower("history", limit=10**9))["entries"]
    assert page[-1]["params"]["seq"] == (await stopped.flower("state"))["seq"]
    assert MAX_PAGE_BYTES // 2 < len(json.dumps(page)) < MAX_PAGE_BYTES + MAX_TEXT


def test_the_page_states_the_limits_in_force():
    page = (Path(__file__).parent.parent / "docs/limits.md").read_text(encoding="utf-8")
    stated = dict(re.findall(r"^\| (.+?) \| (.+?) \|", page, re.MULTILINE))
    in_force = {
        "A frame": f"{MAX_BODY >> 20} MiB",
        "A prompt, message, answer or question to the oracle": f"{MAX_TEXT:,} characters",
        "Lines of a goal": f"{MAX_LINES:,}",
        "Checks in a goal": f"{MAX_CHECKS}",
        "Messages to a task": f"{MESSAGES_A_MINUTE} a minute",
        "Entries in a page of `flower/history`": f"{MAX_PAGE:,}",
        "Size of that page": f"About {MAX_PAGE_BYTES >> 20} MiB",
        "A file in a snapshot": f"{trees.MAX_FILE_BYTES >> 20} MiB",
        "A file of rules, such as `AGENTS.md`": f"{rules.MAX_BYTES:,} bytes",
        "Depth of `@` imports in rules": f"{rules.MAX_DEPTH}",
        "A check's output": f"{processes.MAX_OUTPUT_BYTES >> 30} GiB",
        "Files that a check saves as evidence": f"{checks.MOST_EVIDENCE}",
    }
    assert {name: stated.get(name) for name in in_force} == in_force
