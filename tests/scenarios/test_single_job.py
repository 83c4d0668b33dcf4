"""A goal marked as a single job: one worker, and a coordinator only when the work needs one."""

import signal
from contextlib import suppress

import pytest

from flower_ls import Runtime, Step, Workflow, coordinator, starter_flow
from flower_ls.testing import call, error, in_session, say
from tests.lines import GREETS, WRITE, Held, bash, script, write
from tests.projects import create, repository
from tests.scenarios.test_crashes import DOOMED_HOST, see_it_through
from tests.scenarios.test_handoffs import WINDOW, at, handoff
from tests.seed import sample, soak_unless

pytestmark = pytest.mark.scenario

SIGNED = {"text": "It is signed", "run": "grep -q Ada greeting.txt"}
SIGN = write("greeting.txt", "hello\nAda\n")
WRONG = write("greeting.txt", "bye\n")
TAKES_OVER = in_session(call("delegate", job="Fix it", **{"continue": "j1"}), say("Finished."))


def single(*checks, single_job=True):
    return call("submit_goal", statement="Greet the reader.", checks=[GREETS, *checks], singleJob=single_job)


def alone(**roles):
    """A request from a coordinator fails the test."""
    return script(**{"goal_setter": single(), "coordinator": [], **roles})


def jobs(client):
    return [
        (each["jobId"], each["state"])
        for each in client.seen("event", kind="job")
        if each["state"] != "started"
    ]


async def test_one_worker_does_the_task_and_its_follow_up(client, model, project):
    report = "Wrote it.\nUnverified: the spelling"
    model.script = alone(
        goal_setter=[single(), single(SIGNED)], worker=[WRITE, say(report), SIGN, say("Signed it.")]
    )
    assert await client.run() == ("done", "achieved")
    first, judge = model.requests_of("worker")[0], model.requests_of("judge")[0]
    assert ("The whole task is your job" in first.opening, "No such file" in first.opening) == (True, True)
    assert (judge.opening.count(report), f"<claim>\n{report}" in judge.opening) == (1, True)
    assert "the spelling" in (await client.flower("report"))["markdown"].partition("Not verified")[2]

    await client.flower("send", text="Sign it as Ada")
    assert (await client.flower("state"))["hasNews"]
    await client.flower("resume")
    assert await client.outcome() == ("done", "achieved")
    continued = model.requests_of("worker")[2]
    assert (continued.position, "Sign it as Ada" in continued.latest) == (2, True)
    assert ([len(each["checks"]) for each in client.verdicts], jobs(client)) == (
        [1, 2],
        [("j1", "done"), ("j2", "done")],
    )
    assert (await client.flower("revert"))["reverted"] == ["greeting.txt"]


async def test_the_worker_gets_one_failed_round_back_and_a_coordinator_the_second(client, model):
    model.script = alone(
        worker=[WRONG, say("First try."), say("Second try."), WRITE, say("Fixed.")], coordinator=TAKES_OVER
    )
    assert await client.run() == ("done", "achieved")
    assert [each["state"] for each in client.verdicts] == ["not_achieved", "not_achieved", "achieved"]
    assert "not achieved in round 1" in model.requests_of("worker")[2].latest
    opening = model.requests_of("coordinator")[0].opening
    assert all(each in opening for each in ("j1: greeting.txt", "Second try.", "not achieved in round 2"))
    assert model.requests_of("worker")[3].position == 3


async def test_a_job_that_fails_gets_a_coordinator_in_the_same_round(client, model):
    refused = error(400, "This request is not valid", "invalid_request_error")

    def worker(request):
        return refused if "The whole task" in request.opening else in_session(WRITE, say("Wrote it."))

    model.script = script(goal_setter=single(), worker=worker)
    assert await client.run() == ("done", "achieved")
    assert "stopped without a report" in model.requests_of("coordinator")[0].opening
    assert [each["round"] for each in client.verdicts] == [1]


@pytest.mark.parametrize("stays_single", [True, False])
async def test_a_message_in_mid_job_changes_the_goal_before_any_verdict(client, model, stays_single):
    held = Held(WRITE)
    model.script = alone(
        goal_setter=[single(), single(SIGNED, single_job=stays_single)],
        worker=[held, say("Wrote it."), SIGN, say("Signed it.")],
        coordinator=[] if stays_single else TAKES_OVER,
    )
    await client.flower("start", prompt="Greet", options={"approve": False})
    await held.reached.wait()
    await client.flower("send", text="Sign it as Ada")
    held.released.set()
    assert await client.outcome() == ("done", "achieved")
    _, heard, continued, _ = model.requests_of("worker")
    assert ("Sign it as Ada" in heard.latest, "It is signed" in continued.latest) == (True, True)
    assert [(each["round"], each["goalRevision"]) for each in client.verdicts] == [(1, 2)]
    assert bool(model.requests_of("coordinator")) != stays_single


async def test_it_goes_on_after_the_budget_a_new_host_and_a_handoff(host, client, model):
    costly = bash("true").but(usage={"output_tokens": 20_000})
    model.script = alone(worker=[costly, at(WINDOW - 20_000), handoff(), WRITE, say("Wrote it.")])
    assert await client.run(budgetUsd=0.4, timeoutS=0, window=WINDOW) == ("stopped", "budget")
    client = await host.restart()
    await client.flower("resume", options={"budgetUsd": 5})
    assert await client.outcome() == ("done", "achieved")
    successor = model.requests_of("worker")[3].opening
    assert ("The whole task is your job" in successor, "Half done" in successor) == (True, True)
    assert jobs(client) == [("j1", "done")]


async def test_a_repair_keeps_the_mark_and_an_isolated_job_is_merged(client, model, project):
    repository(project, {"README.md": "Greeter"})
    faulty = call("submit_goal", statement="Greet.", checks=[{**GREETS, "run": "kat x"}], singleJob=True)
    model.script = alone(goal_setter=faulty, repair=single(single_job=False))
    assert await client.run(isolate=True) == ("done", "achieved")
    assert (project / "greeting.txt").read_text() == "hello\n"


async def test_a_job_that_conflicts_with_the_users_edit_gets_a_coordinator(client, model, project):
    repository(project, {"greeting.txt": "hi\n"})

    def edit_meanwhile(_request):
        create(project, {"greeting.txt": "hello, says the user\n"})
        return say("Wrote it.")

    worker = [bash("echo hello > greeting.txt"), edit_meanwhile]
    model.script = alone(worker=worker, coordinator=say("The user's greeting will do."))
    assert await client.run(isolate=True) == ("done", "achieved")
    assert "conflict" in model.requests_of("coordinator")[0].opening.lower()
    assert (project / "greeting.txt").read_text() == "hello, says the user\n"


async def test_a_worker_that_keeps_repeating_a_call_gets_a_coordinator(client, model):
    def worker(request):
        return bash("false") if "The whole task" in request.opening else in_session(WRITE, say("Wrote it."))

    model.script = script(goal_setter=single(), worker=worker)
    assert await client.run() == ("done", "achieved")
    assert [each["round"] for each in client.verdicts] == [1]


async def test_several_kinds_of_worker_need_a_coordinator_to_choose(client, model, project):
    create(project, {"flower.toml": '[workers.writer]\ndescription = "writes greetings"\n'})
    model.script = script(goal_setter=single())
    assert await client.run() == ("done", "achieved")
    assert "The whole task" not in model.requests_of("worker")[0].opening


async def test_a_step_that_resumes_the_work_finds_its_coordinator(environ, model, project):
    model.script = script(goal_setter=single())
    after = Step("sum up", coordinator(), "Sum up", resume_from="work")
    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(Workflow([*starter_flow().steps, after]), "Greet")
    assert (ctx.reason, ctx["sum up"]) == ("achieved", "Finished.")


ENTRIES = 125
"""At least as many as the task below has."""
KILLS = range(25, ENTRIES + 1, 2)


@pytest.mark.parametrize("last", soak_unless(sample(KILLS, 1), KILLS))
async def test_a_kill_after_an_entry_changes_nothing(connect, host, model, project, last):
    def worker(request):
        if "Fix it" not in "".join(request.heard):
            return say("Tried.") if request.successes else WRONG
        return (
            say("Fixed.")
            if (project / "greeting.txt").read_text() == "hello\n"
            else bash("echo hello > greeting.txt")
        )

    def takes_over(request):
        return say("Finished.") if "Fixed." in "".join(request.heard) else TAKES_OVER(request)

    model.script = alone(worker=worker, coordinator=takes_over)
    doomed = await connect(program=(DOOMED_HOST, str(last)))
    with suppress(ConnectionError):
        await doomed.flower("start", prompt="Greet", options={"approve": False})
        await see_it_through(doomed)
    assert await doomed.process.wait() == -signal.SIGKILL

    client = await host.connect()
    assert (await client.flower("state"))["status"] == "done" or last < ENTRIES
    await client.flower("resume")
    await see_it_through(client)
    state, journal = await client.flower("state"), [each["params"] for each in await client.journal()]
    assert (state["reason"], state["verdict"]["round"]) == ("achieved", 3)
    started = [
        each["jobId"] for each in journal if (each.get("kind"), each.get("state")) == ("job", "started")
    ]
    assert started == ["j1", "j2", "j3"]
