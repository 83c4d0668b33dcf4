"""A task of any length under a small window: handoffs, overflows, and the brakes on both."""

import itertools
import json
import re
from pathlib import Path

import pytest

from flower_ls.testing import call, error, in_session, say, together
from tests.lines import BRIEF, PINNED, WRITE, Held, script, without_cache_marks

pytestmark = pytest.mark.scenario

WINDOW = 60_000
THRESHOLD = 36_000
LOOK = call("Bash", command="true")


def at(context, line=LOOK):
    return line.but(usage={"input_tokens": context})


def handoff(**more):
    return call("submit_handoff", **{"doing": "Half done", "next": "The other half", **more})


def is_asked_to_hand_off(request):
    return "submit_handoff" in request.latest


def is_successor(request):
    return "<handoff>" in request.opening


def phases(client, role):
    return [(each["phase"], each.get("degraded")) for each in client.seen("handoff", role=role)]


@pytest.mark.parametrize(
    ("rounds", "lines", "handoffs"),
    [
        pytest.param(45, 700, 1, marks=pytest.mark.slow),
        pytest.param(2000, 230, 20, marks=[pytest.mark.soak, pytest.mark.timeout(900)]),
    ],
)
async def test_a_long_task_under_a_small_window(client, model, project, rounds, lines, handoffs):
    count = itertools.count(1)

    async def worker(request):
        size = {"usage": {"input_tokens": len(json.dumps(request.body)) // 4}}
        if is_asked_to_hand_off(request):
            return handoff(dead_ends="" if is_successor(request) else "Sorting first is too slow").but(**size)
        if (number := next(count)) == 5:
            await client.flower("send", text="Use tabs, not spaces")
        step = call("Bash", command=f"echo {number} >> log.txt; seq {lines}")
        return (step if number <= rounds else WRITE if number == rounds + 1 else say("Done.")).but(**size)

    model.script = script(worker=worker)
    await client.flower(
        "start", prompt="Count", options={"goalMarkdown": PINNED, "window": WINDOW, "budgetUsd": None}
    )
    assert (await client.ending(patience_s=800))["reason"] == "achieved"

    assert (project / "log.txt").read_text().split() == [str(number) for number in range(1, rounds + 1)]
    cycles = len(client.seen("handoff", phase="done"))
    assert cycles >= handoffs
    assert (
        phases(client, "worker")[: 3 * cycles]
        == [("near", None), ("writing", None), ("done", False)] * cycles
    )
    requests = model.requests_of("worker")
    assert THRESHOLD <= max(request.usage["input_tokens"] for request in requests) < WINDOW
    assert "Sorting first is too slow" in requests[-1].opening
    assert "Use tabs, not spaces" in requests[-1].opening
    assert [verdict["round"] for verdict in client.seen("verdict")] == [1]

    for before, after in itertools.pairwise(requests):
        assert (before.body["system"], before.body["tools"]) == (after.body["system"], after.body["tools"])
        if after.position:
            assert without_cache_marks(after)[: len(before.body["messages"])] == without_cache_marks(before)
    tokens = (await client.flower("getCost"))["tokens"]
    assert {name: tokens[name] for name in ("input", "output")} == {
        name: sum(r.usage[f"{name}_tokens"] for r in model.requests) for name in ("input", "output")
    }
    (work,) = [
        step
        for step in json.loads((await client.note("manifest")).read_text())["steps"]
        if step["step"] == "work"
    ]
    assert (len(work["retired"]), work["attempts"]) == (cycles, 1)
    assert "Sorting first is too slow" in (await client.note("summary")).read_text()


async def test_the_coordinators_successor_starts_from_the_file_as_it_is_on_disk(client, model):
    opening = Held(say("Never heard."))
    lines = [
        handoff(),
        call("ask", question="Which language?"),
        at(THRESHOLD, call("delegate", job="Write greeting.txt")),
        together(call("delegate", job="One more"), handoff(decided="English it is")),
        opening,
        say("Finished."),
    ]
    model.script = script(coordinator=lines, worker=in_session(WRITE, say("The report,\nword for word.")))
    await client.flower("start", prompt="Greet", options={"approve": False, "window": WINDOW})
    await client.answer("clarify", text="Plain English")
    done = await client.next("handoff", phase="done")
    assert (done["window"], done["threshold"], done["windowSource"]) == (
        WINDOW,
        THRESHOLD,
        "the task's option",
    )
    await opening.reached.wait()
    await client.flower("stop")
    await client.ending()
    Path(done["path"]).write_text(Path(done["path"]).read_text() + "\nThe user's own line\n")
    await client.flower("resume")
    assert await client.outcome() == ("done", "achieved")

    _, unasked, _, asked, _, successor = model.requests_of("coordinator")
    assert "No handoff was requested" in unasked.latest
    assert [request for request in model.requests if is_asked_to_hand_off(request)] == [asked]
    assert successor.position == 0
    for known in (
        "English it is",
        "The user's own line",
        "Plain English",
        "cat greeting.txt",
        "Leave LICENSE alone",
    ):
        assert known in successor.opening
    assert successor.opening.count("The report,\nword for word.") == 1
    assert len(client.seen("event", kind="job", state="started")) == 1


@pytest.mark.parametrize(
    "failure",
    [say("Here is my summary."), LOOK, error(422, "Refused")],
    ids=["prose", "other tools", "an error"],
)
async def test_a_failed_writing_turn_gives_a_degraded_handoff_from_the_journal(client, model, failure):
    def worker(request):
        if is_successor(request):
            return say("Done.")
        asked = any("submit_handoff" in heard for heard in request.heard)
        return (
            failure if asked else in_session(WRITE, at(THRESHOLD, call("Bash", command="echo first steps")))
        )

    model.script = script(worker=worker)
    assert await client.run(window=WINDOW, workflow="quick") == ("done", "unjudged")
    assert phases(client, "worker") == [("near", None), ("writing", None), ("done", True)]
    document = Path(client.seen("handoff")[-1]["path"]).read_text()
    assert all(
        known in document for known in ("degraded", "echo first steps", "Files changed so far: greeting.txt")
    )
    assert document.rstrip() in model.requests_of("worker")[-1].opening


OVERFLOWS = [
    (error(400, "prompt is too long: 70000 tokens > 65000 maximum"), 65_000),
    (
        error(500, json.dumps({"error": {"message": "prompt is too long: 70000 tokens > 65001 maximum"}})),
        65_001,
    ),
    (error(400, "input length and `max_tokens` exceed context limit: 64000 + 32000 > 65002"), 65_002),
    (error(413, "Request size exceeds model context window"), None),
    (say("I was about to").but(stop_reason="model_context_window_exceeded"), None),
    (error(400, "Input is too long for requested model."), None),
    (
        error(
            400, "This model's maximum context length is 65003 tokens. However, you requested 70000 tokens"
        ),
        65_003,
    ),
    (error(400, "Your request exceeded model token limit: 65004 (requested: 70000)"), 65_004),
    (error(400, "request (70000 tokens) exceeds the available context size (65005 tokens)"), 65_005),
    (
        error(400, "The input token count (70000) exceeds the maximum number of tokens allowed (65006)."),
        65_006,
    ),
    (error(400, "Range of input length should be [1, 65007]"), 65_007),
]


@pytest.mark.parametrize(("overflow", "learned"), OVERFLOWS)
async def test_an_overflow_hands_off_once_and_teaches_the_window(client, model, overflow, learned):
    model.script = {
        "": lambda r: BRIEF if is_successor(r) else in_session(call("Glob", pattern="*"), overflow)
    }
    assert await client.run(clarifyOnly=True) == ("stopped", "clarify_only")
    assert phases(client, "clarifier") == [("done", True)]
    state, described = (
        await client.flower("state"),
        (await client.flower("describe"))["settings"]["FLOWER_WINDOW"],
    )
    assert (state["window"], described["value"]) == (learned or 10**6, str(learned or 10**6))
    assert ("learned" if learned else "known") in state["windowSource"]
    assert "70000" not in model.requests[-1].opening


async def test_an_overflow_of_a_first_request_stops_with_both_numbers(client, model):
    model.script = {"": error(400, "request (9000 tokens) exceeds the available context size (8192 tokens)")}
    assert await client.run() == ("stopped", "startup_floor")
    assert re.search("9000.*8192", (await client.flower("state"))["message"])
    assert (len(model.requests), client.seen("handoff")) == (1, [])


async def test_a_threshold_under_the_floor_stops_at_once_with_both_numbers(client, model):
    model.script = script(coordinator=in_session(at(40_000, call("delegate", job="Write")), say("Finished.")))
    assert await client.run(window=WINDOW, goal=False) == ("stopped", "startup_floor")
    assert re.search(f"40000.*{THRESHOLD}", (await client.flower("state"))["message"])
    assert (model.requests[-1].role, client.seen("handoff")) == ("coordinator", [])
    await client.flower("resume", options={"window": 200_000})
    assert await client.outcome() == ("done", "unjudged")


async def test_two_degraded_handoffs_in_a_row_stop_the_task(client, model):
    model.script = script(worker=in_session(WRITE, error(400, "Input is too long for requested model.")))
    assert await client.run(goal=False) == ("stopped", "degraded_handoffs")
    assert phases(client, "worker") == [("done", True)] * 2
    model.script["worker"] = say("It is there already.")
    await client.flower("resume")
    assert await client.outcome() == ("done", "unjudged")


@pytest.mark.slow
async def test_eight_generations_without_progress_stop_the_task(client, model):
    model.script = script(worker=in_session(LOOK, at(THRESHOLD), handoff()))
    assert await client.run(window=WINDOW, workflow="quick") == ("stopped", "no_progress")
    assert len(client.seen("handoff", phase="done")) == 8


@pytest.mark.slow
async def test_without_usage_the_handoff_still_comes_in_time_and_the_cost_is_an_estimate(client, model):
    def worker(request):
        line = handoff() if is_asked_to_hand_off(request) else call("Bash", command="seq 2000")
        return (say("Done.") if is_successor(request) else line).but(
            usage={"input_tokens": 0, "output_tokens": 0}
        )

    model.script = script(worker=worker)
    assert await client.run(window=WINDOW, goal=False) == ("done", "unjudged")
    assert phases(client, "worker")[-1] == ("done", False)
    assert WINDOW / 3 < max(len(json.dumps(request.body)) / 3 for request in model.requests) < WINDOW
    cost = await client.flower("getCost")
    assert (cost["estimated"], cost["byJob"]["j1"] > 0.1) == (True, True)


async def test_no_handoff_leaves_it_to_the_sdk(client, model):
    model.script = script(worker=[LOOK, LOOK, at(975_000), say("<summary>So far.</summary>"), say("Done.")])
    assert await client.run(handoff=False, workflow="quick") == ("done", "unjudged")
    assert client.seen("handoff") == []
    assert "So far." in model.requests_of("worker")[-1].opening


def within_the_window(pick):
    """A service that counts what it is sent, and refuses too much."""

    def line(request):
        size = len(json.dumps(request.body)) // 4
        return (
            at(size, pick(request))
            if size <= WINDOW
            else error(400, "Input is too long for requested model.")
        )

    return line


async def test_one_round_of_large_reads_still_leaves_room_for_the_handoff(client, model, project):
    for number in range(4):
        (project / f"{number}.txt").write_text("A line of some ordinary source text, and more\n" * 1200)
    reads = together(*(call("Read", file_path=f"{number}.txt") for number in range(4)))
    model.script = {
        "worker": within_the_window(
            lambda r: say("Done.") if is_successor(r) else handoff() if r.position else reads
        )
    }
    assert await client.run(workflow="quick", window=WINDOW) == ("done", "unjudged")
    assert (phases(client, "worker")[-1], client.seen("event", kind="error")) == (("done", False), [])


@pytest.mark.slow
async def test_many_long_reports_fit_into_one_message(client, model):
    jobs = together(*(call("delegate", job=f"Job {number}") for number in range(12)))
    model.script = script(
        coordinator=within_the_window(lambda request: say("Finished.") if request.position else jobs),
        worker=say("A finding. " * 1000),
    )
    assert await client.run(goal=False, window=WINDOW) == ("done", "unjudged")
    assert (model.requests[-1].latest.count("The whole output is in"), client.seen("handoff")) == (12, [])


@pytest.mark.slow
async def test_successors_know_the_judges_findings_and_are_not_told_of_the_tool(client, model):
    look, overflow = call("Glob", pattern="*"), error(400, "Input is too long for requested model.")
    lines = [say("Finished."), at(THRESHOLD, look), handoff(), look, overflow, say("Finished.")]
    model.script = script(coordinator=lines)
    assert await client.run(goalMarkdown=PINNED, window=WINDOW, rounds=2) == ("stopped", "rounds")
    for successor in (request for request in model.requests if is_successor(request)):
        assert "not achieved in round 1" in successor.opening
        assert "submit_handoff" not in successor.opening
    assert [degraded for phase, degraded in phases(client, "coordinator") if phase == "done"] == [False, True]
