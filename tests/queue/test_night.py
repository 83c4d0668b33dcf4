"""Queued tasks with the real SDK: questions, budgets, a refused key, and a host that is killed."""

import asyncio
import os
import re
import signal
from pathlib import Path

import pytest

from flower_ls import Runtime
from flower_ls.testing import call, error, in_session, say
from tests.cli.conftest import Cli
from tests.lines import BRIEF, Held, bash, dollars, goal, ruling, script
from tests.processes import gone
from tests.projects import files_in, git
from tests.queue.overview import by_name, changed, ended, outcomes, run, subjects, until

pytestmark = pytest.mark.scenario

ACHIEVED = ("done", "achieved")
COSTLY = {"input_tokens": 25_000, "output_tokens": 10}
"""A little over ten cents."""


def pinned(name, command):
    return f"# Goal\nMake {name}.\n\n## Checks\n- It is there\n  - run: `{command}`\n"


def by_task(**lines):
    """The line of the task whose request is `Make NAME`."""
    return lambda request: lines[re.findall(r"Make (\w+)", request.opening)[-1]]


@pytest.mark.slow
async def test_five_tasks_end_right_across_a_kill(connect, model, project, environ):
    held, delegate = Held(say("Done.")), call("delegate", job="Do it")
    model.script = script(
        coordinator=by_task(
            **dict.fromkeys(("base", "broken", "killed", "later"), in_session(delegate, say("Finished."))),
            asks=in_session(call("ask", question="Which colour?"), delegate, say("Finished.")),
        ),
        worker=by_task(
            asks=in_session(bash("echo blue > asks.txt"), say("Done.")),
            base=in_session(bash("echo base > base.txt"), say("Done.")),
            broken=in_session(bash("echo half > half.txt"), say("Done.")),
            killed=in_session(bash("echo once >> killed.txt"), held),
            later=in_session(bash("cp base.txt later.txt"), say("Done.")),
        ),
    )
    (project / "mine.txt").write_text("uncommitted\n")
    before, client = files_in(project), await connect(daemon=True)
    for name in ("asks", "base", "broken", "killed", "later"):
        after = {"after": "base"} if name == "later" else {}
        await client.flower("enqueue", document=pinned(name, f"test -s {name}.txt"), name=name, **after)
    await client.flower("runQueue", budgetUsd=5, options={"rounds": 1})
    await until(client, lambda queue: outcomes(queue)["killed"][0] == "running")
    await held.reached.wait()
    children = client.host.children(recursive=True)
    os.kill(client.host.pid, signal.SIGKILL)
    await gone(client.host, *children)
    held.released.set()

    client = await connect(daemon=True)
    queue = await client.flower("queue")
    assert (queue["status"], queue["reason"], queue["budgetUsd"]) == ("paused", "interrupted", 5)
    interrupted, out_of_rounds = ("interrupted", None), ("stopped", "rounds")
    assert list(outcomes(queue).values()) == [
        interrupted,
        ACHIEVED,
        out_of_rounds,
        interrupted,
        ("queued", None),
    ]

    cli = Cli(project, environ)
    cli.flags = []
    following = await cli.start("queue", "run")
    await following.expect("Which colour?")
    await until(client, lambda queue: outcomes(queue)["later"] == ACHIEVED)  # the question holds up no other
    following.type("Blue\n")
    result = await following.end()

    queue = await client.flower("queue")
    expected = dict.fromkeys(("asks", "base", "killed", "later"), ACHIEVED) | {"broken": out_of_rounds}
    assert (result.code, queue["status"], outcomes(queue)) == (1, "idle", expected)
    for task in queue["tasks"]:
        assert f"{task['branch']} ({task['commit'][:9]})" in result.out
    assert {name: changed(project, name) for name in expected} == {
        "asks": ["asks.txt"],
        "base": ["base.txt"],
        "broken": ["half.txt"],
        "killed": ["killed.txt"],
        "later": ["base.txt", "later.txt"],
    }
    assert (subjects(project, "later"), subjects(project, "broken")) == (
        ["Make later", "Make base"],
        ["WIP: Make broken"],
    )
    assert git(project, "show", "flower/killed:killed.txt") == "once\n"
    assert any("Blue" in request.latest for request in model.requests_of("coordinator"))
    assert queue["costUsd"] == dollars(request for request in model.requests if request.usage)
    assert (queue["costUsd"] < 5, files_in(project)) == (True, before)


@pytest.mark.slow
async def test_a_successor_is_approved_now_and_measured_on_its_predecessors_work(
    environ, project, model, scripted
):
    asked = []
    model.script = script(
        goal({"text": "It is there", "run": "cat base.txt"}), coordinator=say("Finished."), judge=ruling()
    )

    def approve(question):
        asked.append((question.kind, question.text.partition("\n")[0]))
        assert "ends as a commit on the branch flower/make-later." in question.proposal.permissions
        return "approve"

    async with Runtime(project, environ) as runtime:
        await runtime.enqueue("echo base > base.txt", scripted, name="base")
        await runtime.enqueue("Make later", after="base")
        queue = await runtime.run_queue(prepare=True, channel=approve)
        assert [(task.status, task.reason) for task in queue.tasks] == [("queued", "ready")] * 2
        assert (asked, model.requests_of("coordinator")) == ([("approval", "Make later")], [])
        assert "<earlier_task>\necho base > base.txt" in model.requests_of("clarifier")[0].opening
        assert git(project, "branch").split() == ["*", "main"]

        prepared = len(model.requests)
        later = (await runtime.run_queue(channel=approve)).tasks[1]
    assert {request.role for request in model.requests[prepared:]} == {"coordinator", "judge"}
    assert ((later.status, later.reason), len(asked)) == (ACHIEVED, 1)
    assert any("before the work" in finding.text for finding in later.findings)
    assert changed(project, "make-later", base="flower/base") == []


async def test_the_budget_bounds_tasks_that_run_at_once(client, model):
    both = asyncio.Barrier(2)

    async def search(request):
        if not request.position:
            await both.wait()
        return call("Glob", pattern=f"{request.position}").but(usage=COSTLY)

    model.script = {"clarifier": search}
    await client.flower("enqueue", document="- [ ] a\n- [ ] b\n- [ ] c\n")
    queue = await run(client, parallel=2, budgetUsd=0.55)
    assert (queue["status"], queue["reason"]) == ("paused", "queue_budget")
    assert (len(model.requests), queue["costUsd"]) == (6, dollars(model.requests))  # as with one at a time
    assert [task["costUsd"] > 0 for task in queue["tasks"]] == [True, True, False]

    await client.flower("dequeue", taskId="a")
    again = await run(client)
    assert (again["reason"], again["costUsd"]) == ("queue_budget", dollars(model.requests))
    assert again["costUsd"] == pytest.approx(queue["costUsd"])


async def test_a_refused_key_pauses_the_queue_and_an_answered_task_waits_for_a_slot(client, model):
    held = Held(error(401, "invalid x-api-key", "authentication_error"))
    model.script = {"clarifier": by_task(a=in_session(call("ask", question="Which?"), BRIEF), b=held)}
    await client.flower("enqueue", document="- [ ] Make a\n- [ ] Make b\n- [ ] Make c\n")
    await client.flower("runQueue")
    await held.reached.wait()
    waiting = by_name(await client.flower("queue"))["make-a"]
    await client.flower("answer", taskId=waiting["taskId"], questionId="q1", text="This")
    await until(client, lambda queue: outcomes(queue)["make-a"] == ("waiting", "slot"))
    held.released.set()
    queue = await ended(client)
    assert (queue["status"], queue["reason"]) == ("paused", "auth")
    assert list(outcomes(queue).values()) == [("queued", "paused"), ("stopped", "auth"), ("queued", None)]
    assert not any("This" in request.latest for request in model.requests[1:] if request.position)


async def test_a_used_up_quota_pauses_the_queue_until_it_runs_again(client, add, model, project):
    model.script = {"clarifier": error(400, "Your credit balance is too low", "invalid_request_error")}
    await client.flower("enqueue", prompt="Make a")
    await add("b", "echo b > b.txt")
    await add("c", "true", after="make-a")
    queue = await run(client)
    assert (queue["status"], queue["reason"], len(model.requests)) == ("paused", "quota", 1)
    assert list(outcomes(queue).values()) == [("stopped", "quota"), ("queued", None), ("queued", None)]
    assert git(project, "branch").split() == ["*", "main"]

    model.script = {"clarifier": BRIEF, "coordinator": say("Finished.")}
    queue = await run(client, options={"goal": False})
    assert (queue["status"], set(outcomes(queue).values())) == ("idle", {("done", "unjudged")})


async def test_a_lost_server_is_reported_once_with_the_command_that_continues(
    connect, project, environ, scripted
):
    client, cli = await connect(daemon=True), Cli(project, environ)
    await client.flower("enqueue", prompt="sleep 60", options=scripted)
    cli.flags = []
    following = await cli.start("queue", "run")
    await following.expect("flower/sleep-60  running")
    os.kill(client.host.pid, signal.SIGKILL)
    result = await following.end()
    assert (result.code, result.err.count("ended unexpectedly")) == (1, 1)
    assert "To continue: flower-ls queue run" in result.err


async def test_at_the_end_of_its_input_the_whole_queue_is_unattended(client, host, model, project, environ):
    asks = in_session(call("ask", question="Which?"), BRIEF)
    model.script = {"clarifier": asks}
    await client.flower("enqueue", document="- [ ] Make a\n- [ ] Make b\n", options={"goal": False})
    host.runtime.release()
    result = await Cli(project, environ).run("queue", "prepare", "--json")
    assert (result.code, len({each["taskId"] for each in result.params_of("flower/cost")})) == (0, 2)
    for task in (await client.flower("queue"))["tasks"]:
        state = await client.flower("state", taskId=task["taskId"])
        assert (state["reason"], state["unattended"]) == ("ready", True)
        assert "Which?" in Path(state["paths"]["brief"]).read_text()
