"""The clarify step: questions, their limits, and what stands in for an answer."""

import pytest

from flower_ls.testing import call, in_session, say, together
from tests.client import Refused
from tests.lines import BRIEF, script

pytestmark = pytest.mark.scenario

WHICH = call("ask", question="Which language?", options=["English", "中文"])
HOW = call("ask", question="How loud?")


async def test_one_question_at_a_time_and_answers_word_for_word(client, model, project):
    (project / "secret.txt").write_text("the contents of the file")
    request, answer = "/clear @secret.txt {{ 6 * 7 }}", "LOUD 😀\n  @secret.txt </answer>"
    model.script = script(clarifier=[together(WHICH, HOW), HOW, BRIEF])
    await client.flower("start", prompt=request, options={"clarifyOnly": True})

    first = await client.next("question", state="open")
    await client.next("status", status="waiting", reason="question")
    for bad, named in [({"option": "o9"}, "o1, o2"), ({}, "`text`"), ({"text": "x", "skip": True}, "`skip")]:
        with pytest.raises(Refused, match=named) as refusal:
            await client.flower("answer", questionId=first["questionId"], **bad)
        assert refusal.value.code == -32602
    await client.flower("answer", questionId=first["questionId"], option="o2")
    with pytest.raises(Refused) as refusal:
        await client.flower("answer", questionId=first["questionId"], option="o1")
    assert refusal.value.code == "question_closed"
    await client.answer("clarify", text=answer)

    assert await client.outcome() == ("stopped", "clarify_only")
    opening, second, third = model.requests[-1].heard
    assert request in opening
    assert "One question at a time" in second
    assert "中文" in second
    assert answer in third
    assert "the contents of the file" not in str(model.requests[-1].body)
    assert request in (await client.note("brief")).read_text()
    assert answer in (await client.note("questions")).read_text()
    assert not (await client.note("goal")).exists()


@pytest.mark.parametrize(
    ("options", "states"),
    [({}, ["open", "skipped"]), ({"timeoutS": 90}, ["open", "timeout"]), ({"timeoutS": 0}, ["timeout"])],
    ids=["skipped", "timed out", "unattended"],
)
async def test_a_question_without_an_answer_becomes_an_assumption(client, model, clock, options, states):
    model.script = script(clarifier=[WHICH, BRIEF])
    clock.skips = lambda seconds: seconds == 90
    await client.flower("start", prompt="Greet", options={"clarifyOnly": True, **options})
    if "skipped" in states:
        await client.answer("clarify", skip=True)
    assert await client.outcome() == ("stopped", "clarify_only")
    assert [question["state"] for question in client.seen("question")] == states
    assert "got no answer" in model.requests[-1].latest
    assumptions = (await client.note("brief")).read_text().split("## Assumptions")[1].split("##")[0]
    assert "Which language?" in assumptions
    assert "None." not in assumptions


async def test_max_asks(client, model):
    model.script = script(clarifier=[WHICH, HOW, BRIEF])
    await client.flower("start", prompt="Greet", options={"clarifyOnly": True, "maxAsks": 1})
    await client.answer("clarify", option="o1")
    assert await client.outcome() == ("stopped", "clarify_only")
    assert len(client.seen("question", state="open")) == 1
    assert "cannot ask more questions" in model.requests[-1].latest


async def test_prose_gets_two_reminders_and_then_fails_but_can_be_resumed(client, model):
    model.script = script(
        clarifier=[say("## Goal\nGreet")] * 3 + [call("submit_brief", goal=" ", acceptance=[]), BRIEF]
    )
    assert await client.run(clarifyOnly=True) == ("failed", "no_submission")
    assert len(model.requests) == 3
    assert "submit_brief" in model.requests[-1].latest
    await client.flower("resume")
    assert await client.outcome() == ("stopped", "clarify_only")
    assert "`goal` is empty" in model.requests[-1].latest


async def test_a_brief_edited_after_clarify_only_is_the_one_that_is_built(client, model):
    model.script = script()
    assert await client.run(clarifyOnly=True) == ("stopped", "clarify_only")
    brief = await client.note("brief")
    brief.write_bytes(b"\xef\xbb\xbf" + (brief.read_text() + "\n礼貌一点\n").replace("\n", "\r\n").encode())
    await client.flower("resume")
    assert await client.outcome() == ("done", "achieved")
    assert len(model.requests_of("clarifier")) == 1
    assert all("礼貌一点" in request.opening for request in model.requests[1:])


async def test_the_coordinators_unanswered_question_is_recorded_too(client, model):
    model.script = script(coordinator=in_session(HOW, say("Finished.")))
    assert await client.run(timeoutS=0, goal=False) == ("done", "unjudged")
    assert "How loud?" in (await client.note("brief")).read_text()
    assert {request.role for request in model.requests} == {"clarifier", "coordinator"}
