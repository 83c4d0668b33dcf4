"""A user's own workflow, through the public API."""

import asyncio
import json
import re
import sys
from pathlib import Path

import pytest

import flower_ls
from flower_ls import (
    AgentSpec,
    InvalidInput,
    Refusal,
    Reject,
    Runtime,
    Step,
    StepAbort,
    Workflow,
    judge,
    starter_flow,
    with_goal,
)
from flower_ls.testing import call, error, in_session, say
from tests.client import PATIENCE_S, Refused
from tests.lines import PINNED, WRITE, Held, dollars, ruling, said_by_us, script, without_work, write
from tests.projects import create, files_in, repository

pytestmark = pytest.mark.scenario

AGENT = AgentSpec("agent", "You answer.")


def test_every_public_name_exists():
    assert all(getattr(flower_ls, name) for name in flower_ls.__all__)


MANUAL = (Path(__file__).parents[2] / "docs/python-api.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)


def test_the_manual_names_every_public_name():
    assert [name for name in flower_ls.__all__ if f"`{name}" not in MANUAL] == []
    assert len(EXAMPLES) == 3


async def run_example(number, environ, project):
    command = sys.executable, "-c", EXAMPLES[number]
    process = await asyncio.create_subprocess_exec(*command, cwd=project, env=environ, stdin=-1, stdout=-1)
    return (await process.communicate(b"approve\n"))[0].decode()


async def test_the_manuals_first_example(environ, model, project):
    model.script = {
        "writer": [
            say("Written, I think."),
            call("Write", file_path="NOTES.md", content="Notes"),
            say("Now it is."),
        ],
        "reviewer": say("It will do."),
    }
    assert await run_example(0, environ, project) == "done It will do.\n"
    assert model.requests_of("writer")[1].latest == "NOTES.md is missing."
    assert said_by_us(model.requests_of("reviewer")[0].opening).endswith("Its writer says: Now it is.")


@pytest.mark.slow
async def test_the_manuals_judged_example(environ, model, project):
    model.script = without_work()
    assert (await run_example(1, environ, project)).endswith("achieved ['achieved']\n")
    assert "Distrust mocks" in model.requests_of("judge")[0].system


@pytest.mark.slow
async def test_the_manuals_example_of_a_test(bare_environ, project):
    assert await run_example(2, bare_environ, project) == "It will do.\n"


async def test_a_step_goes_on_with_an_earlier_session_or_with_a_fork(environ, model, project):
    model.script = {"": lambda request: say(f"{request.role} {request.position}")}
    other = AgentSpec("other", "You answer too.")
    steps = [
        Step("first", AGENT, "One"),
        Step("forked", other, "Two", resume_from="first", fork=True),
        Step("joined", other, "Three", resume_from="first"),
        Step("last", AGENT, "Four", resume_from="first"),
    ]
    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(Workflow(steps), "Go")
    assert [ctx[step.name] for step in steps] == ["agent 0", "other 1", "other 1", "agent 2"]
    assert [ctx.results[step.name].session_id == ctx.results["first"].session_id for step in steps] == [
        True,
        False,
        True,
        True,
    ]
    assert "Two" not in "".join(model.requests[-1].heard)


@pytest.mark.slow
async def test_one_agent_with_events_an_interrupt_and_its_cost(environ, model, project):
    model.script = {"agent": [call("Bash", command="sleep 600"), say("Awake.")], "refused": error(401, "No.")}
    async with Runtime(project, environ) as runtime:

        def on_event(event):
            if event.params.get("kind") == "tool_call":
                runtime.interrupt("Wake up")

        result = await runtime.run(AgentSpec("agent", "", allowed_tools=["Bash"]), "Sleep", on_event=on_event)
        assert (result.text, "Wake up" in model.requests[-1].latest) == ("Awake.", True)
        assert runtime.total_cost() == result.cost_usd > 0
        with pytest.raises(StepAbort, match="401"):
            await runtime.run(AgentSpec("refused", ""), "Go")


async def test_once_is_resumed_and_forked(client, model):
    model.script = {"agent": lambda request: say(f"Answer {request.position}")}
    first = (await client.flower("start", prompt="One", options={"workflow": "once"}))["taskId"]
    await client.ending()
    assert await client.run("Two", workflow="once", forkOf=first) == ("done", "unjudged")
    await client.flower("resume", taskId=first, message="Three", options={"workflow": "once"})
    await client.ending()
    assert [each["text"] for each in client.seen("event", kind="text")] == [
        "Answer 0",
        "Answer 1",
        "Answer 1",
    ]


@pytest.mark.slow
async def test_a_workflow_file_runs_from_an_editor_and_may_print(connect, model, project):
    source = """
from flower_ls import InvalidInput, judge, with_goal, AgentSpec, Step, Workflow
print("loading")
async def gate(result, ctx):
    print("a stray line")
    return open("here.txt").read() in (await ctx.command("cat here.txt")).output
class flows:
    flow = Workflow([Step("only", AgentSpec("agent", "You answer."), "Go", gate=gate)])
"""
    create(project, {"flow.py": source, "here.txt": "here"})
    model.script = {"agent": say("Yes.")}
    client = await connect(daemon=True)
    assert await client.run(workflow="flow.py:flows.flow") == ("done", "unjudged")
    with pytest.raises(Refused, match="none of its steps accepts a message"):
        await client.flower("start", prompt="And more")
    with pytest.raises(Refused, match="none of its steps accepts a message"):
        await client.flower("send", text="And more")

    (project / "flow.py").write_text(source.replace("gate=gate", "amendable=True"))
    assert (await client.flower("state"))["isFinal"]
    assert await client.run("And more") == ("done", "unjudged")
    assert not (await client.flower("state")).get("isFinal")
    await client.flower("send", text="And yet more")
    (project / "flow.py").write_text(source)
    with pytest.raises(Refused, match="none of its steps accepts a message"):
        await client.flower("resume")


@pytest.mark.parametrize(
    ("source", "named"),
    [
        (None, "no file"),
        ("x = 1", "has no flow"),
        ("flow = 1", "has type int"),
        ("\n1 / 0", "line 2"),
        ("exit(3)", "failed"),
    ],
)
async def test_a_workflow_that_cannot_be_loaded_is_refused(client, project, source, named):
    create(project, {"flow.py": source} if source else {})
    with pytest.raises(Refused, match=named) as refused:
        await client.run(workflow="flow.py:flow")
    assert (refused.value.code, (project / ".flower").exists()) == ("invalid_workflow", False)


async def test_other_clients_are_offered_no_follow_up_on_a_programs_workflow(connect, environ, project):
    async with Runtime(project, environ=environ) as runtime:
        await runtime.run(Workflow([Step("only", action=lambda _: None, amendable=True)], name="own"), "Go")
    assert (await (await connect()).flower("state"))["isFinal"]


async def test_gates_conditions_and_values(environ, model, project):
    model.script = {"agent": [say(text) for text in ("1", "2", "rejected", "dropped")]}

    async def is_even(result, _ctx):
        return int(result.text) % 2 == 0

    steps = [
        Step("count", AGENT, "Count", gate=is_even, retries=1, reduce=lambda result, _: int(result.text)),
        Step("never", AGENT, "Never", when=lambda ctx: ctx["count"] > 2),
        Step("kept", AGENT, "Try", gate=lambda *_: False, on_fail="continue"),
        Step("lost", AGENT, "Try", gate=lambda *_: False, on_fail="skip"),
    ]
    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(Workflow(steps), "Go")
    assert (ctx.status, ctx.reason) == ("done", "unjudged")
    assert {step.name: ctx[step.name] for step in steps if step.name in ctx} == {
        "count": 2,
        "kept": "rejected",
    }
    assert (ctx.results["count"].attempts, ctx.results["count"].cost_usd) == (2, dollars(model.requests[:2]))
    assert [request.position for request in model.requests] == [0, 0, 0, 0]


async def test_a_resume_repeats_no_finished_step_and_no_finished_session(environ, model, project):
    model.script = {"agent": [say("one"), say("two")]}
    gates = []

    def gate(result, _ctx):
        gates.append(result.step)
        if gates == ["first", "second"]:
            raise StepAbort("Not now.")
        return True

    workflow = Workflow([Step(name, AGENT, "Go", gate=gate) for name in ("first", "second")])
    async with Runtime(project, environ) as runtime:
        assert (await runtime.run(workflow, "Go")).reason == "aborted"
        async with Runtime(project, environ) as second:
            with pytest.raises(Refusal, match="Another flower-ls"):
                await second.run(workflow, "Go")
    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(workflow, "Go")
    assert (ctx["first"], ctx["second"], gates) == ("one", "two", ["first", "second", "second"])


async def test_the_default_flow_is_a_workflow_like_any_other(environ, model, project):
    model.script = script()
    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(starter_flow(), "Greet", {"timeoutS": 0})
    assert (ctx.reason, ctx["work"]) == ("achieved", "Finished.")


WRITER = AgentSpec("agent", "You write.", allowed_tools=["Write"])


def greets(ctx):
    return (ctx.folder / "greeting.txt").exists()


def spoils(_result, ctx):
    return bool((ctx.folder / "greeting.txt").write_text("spoilt"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "content"),
    [
        ([with_goal(Step("a", WRITER, "Go", when=lambda ctx: not greets(ctx)), rounds=1)], "wrong"),
        ([with_goal(Step("a", WRITER, "Go", on_fail="continue"), rounds=1)], "wrong"),
        ([with_goal(Step("a", WRITER, "Go"), rounds=1), Step("b", AGENT, "Go", gate=spoils)], "hello"),
        (
            [
                with_goal(Step("a", WRITER, "Go")),
                with_goal(Step("b", WRITER, "Go"), rounds=1, spec=judge("strict")),
            ],
            "hello",
        ),
    ],
    ids=["when turns false", "on_fail goes on", "a later step spoils it", "a second judge refuses"],
)
async def test_no_arrangement_of_steps_gives_a_false_done(environ, model, project, steps, content):
    writes = in_session(write("greeting.txt", content), say("Done."))
    model.script = {
        "agent": lambda request: writes if "Write" in request.tools else say("Done."),
        "judge": ruling(),
        "strict": ruling("not_achieved"),
    }
    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(Workflow(steps), "Go", {"goalMarkdown": PINNED, "judgeCanRun": False})
    assert (ctx.status, ctx.reason, ctx.verdict.state) == ("stopped", "rounds", "not_achieved")
    assert not any("Bash" in request.tools for request in model.requests)


@pytest.mark.slow
@pytest.mark.parametrize("gate", [lambda *_: "It is missing.", lambda *_: None, lambda *_: sys.exit(3)])
async def test_a_gate_that_gives_no_ruling_stops_the_task(environ, model, project, gate):
    model.script = {"agent": say("Done.")}
    async with Runtime(project, environ) as runtime:
        assert (await runtime.run(Workflow([Step("a", AGENT, "Go", gate=gate)]), "Go")).reason == "aborted"


async def test_what_a_workflow_would_ignore_is_refused(environ, project):
    with pytest.raises(ValueError, match="on_fail"):
        Step("a", AGENT, "Go", on_fail="abort")
    with pytest.raises(ValueError, match="retries"):
        with_goal(Step("a", AGENT, "Go", retries=1))
    async with Runtime(project, environ) as runtime:
        for option, value in {"goalMarkdown": PINNED, "clarifyOnly": True}.items():
            with pytest.raises(InvalidInput, match=option):
                await runtime.run(Workflow([Step("a", AGENT, "Go")]), "Go", {option: value})


@pytest.mark.slow
async def test_a_channel_is_asked_again_or_let_go(environ, model, project):
    asker = AgentSpec("agent", "You ask.", can_ask=True)
    model.script = {"agent": [call("ask", question="Which?"), say("Done.")]}
    heard = []

    async def channel(question):
        heard.append(question.kind)
        if question.kind == "clarify":
            await asyncio.Event().wait()
        return "raise" if "takes an `option`" in question.text else "yes"

    async with Runtime(project, environ) as runtime:
        result = await runtime.run(asker, "Go", {"timeoutS": 1, "budgetUsd": 0.0004}, channel=channel)
    assert (result.text, heard) == ("Done.", ["clarify", "budget", "budget"])


async def test_a_worker_can_delegate_although_there_is_one_worker_slot(environ, model, project):
    helper = AgentSpec("helper", "You help.", description="helps")
    lead = AgentSpec("lead", "You lead.", description="leads", workers={"helper": helper})
    model.script = {
        "top": in_session(call("delegate", job="Lead"), say("All done.")),
        "lead": in_session(call("delegate", job="Help"), say("Led.")),
        "helper": say("Helped."),
    }
    async with Runtime(project, environ | {"FLOWER_WORKERS": "1"}) as runtime, asyncio.timeout(PATIENCE_S):
        result = await runtime.run(AgentSpec("top", "You direct.", workers={"lead": lead}), "Go")
    assert (result.text, "Helped." in model.requests_of("lead")[1].latest) == ("All done.", True)


async def test_a_step_that_is_only_code_runs_once_and_its_value_survives_a_resume(environ, model, project):
    ran, may_pass = [], []

    async def count(ctx):
        ran.append(ctx.task_id)
        return (await ctx.command("echo 42")).output.strip()

    def gate(_result, _ctx):
        if not may_pass:
            raise StepAbort("Not yet.")
        return True

    steps = [Step("count", action=count), Step("tell", AGENT, lambda ctx: f"Say {ctx['count']}", gate=gate)]
    model.script = {"agent": say("Said.")}
    async with Runtime(project, environ) as runtime:
        assert (await runtime.run(Workflow(steps), "Go")).status == "stopped"
    may_pass.append(True)
    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(Workflow(steps), "Go")
    assert (ctx.status, ctx["count"], ran) == ("done", "42", [ctx.task_id])
    assert "Say 42" in model.requests[0].opening
    with pytest.raises(ValueError, match="either a `spec`"):
        Step("both", AGENT, "Go", action=count)
    with pytest.raises(ValueError, match="must be a function"):
        Step("list", action="ls")


async def test_a_program_verifies_applies_reviews_and_reverts(environ, model, project):
    repository(project, {"mine.txt": "mine\n"})
    model.script = script()
    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(starter_flow(), "Greet", {"goalMarkdown": PINNED, "worktree": True})
        assert [(check.id, check.state) for check in await runtime.verify()] == [("c1", "achieved")]
        with pytest.raises(InvalidInput, match="checkIds"):
            await runtime.verify("c1")
        applied = await runtime.apply(task_id=ctx.task_id)
        assert (applied.applied, applied.checks[0].state) == (("greeting.txt",), "achieved")
        changes = await runtime.changes(patch=True, task_id=ctx.task_id)
        assert ([each.path for each in changes.files], b"+hello" in changes.patch) == (["greeting.txt"], True)
        assert (await runtime.revert(task_id=ctx.task_id)).reverted == ("greeting.txt",)
    assert files_in(project) == {"mine.txt": "mine\n"}


async def test_the_server_reports_the_round_and_activity_of_a_step_with_any_name(client, model, project):
    source = "from flower_ls import *\nflow = Workflow([with_goal(Step('build', coordinator(), 'Build.'))])\n"
    create(project, {"flows.py": source})
    assert "onStart" not in await client.flower("tasks")
    model.script = script(worker=in_session(write_it := Held(WRITE), say("Wrote it.")))
    options = {"workflow": "flows.py:flow", "goalMarkdown": PINNED}
    task_id = (await client.flower("start", prompt="Greet", options=options))["taskId"]
    await write_it.reached.wait()
    state, tasks = await client.flower("state"), await client.flower("tasks")
    assert (state["step"], state["round"], state["isWork"]) == ("build", 1, True)
    assert (state["activity"]["kind"], state["activity"]["jobs"]) == ("jobs", ["j1"])
    assert (tasks["currentTaskId"], tasks["tasks"][0]["placement"]) == (task_id, "current")
    assert tasks["onStart"] == {"action": "amend", "taskId": task_id}
    write_it.released.set()
    assert await client.outcome() == ("done", "achieved")
    assert "activity" not in await client.flower("state")


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    "failure", [asyncio.CancelledError, TimeoutError, ConnectionRefusedError, FileNotFoundError, OSError]
)
async def test_what_an_action_raises_fails_only_its_task(environ, project, failure, is_async):
    def fail(_ctx):
        raise failure

    async def fail_later(ctx):
        fail(ctx)

    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(Workflow([Step("fetch", action=fail_later if is_async else fail)]), "Go")
        message = ctx.run.state.status.message
        assert (ctx.status, failure.__name__ in message, "fetch" in message) == ("failed", True, True)
        assert (await runtime.run(Workflow([Step("next", action=lambda _: "ok")]), "Again"))["next"] == "ok"


@pytest.mark.parametrize("function", ["when", "before", "gate", "holds"])
async def test_a_stray_cancellation_in_any_function_fails_only_its_task(environ, project, function):
    def fail(*_):
        raise asyncio.CancelledError

    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(Workflow([Step("one", action=lambda _: None, **{function: fail})]), "Go")
    assert (ctx.status, ctx.reason) == ("failed", "error")


@pytest.mark.parametrize("is_stored", [False, True])
async def test_a_message_reopens_an_amendable_action(client, project, is_stored):
    source = """from flower_ls import *
def note(ctx):
    with (ctx.folder / "runs.txt").open("a") as file:
        file.write("x")
flow = Workflow([Step("note", action=note, amendable=True)])
"""
    create(project, {"flows.py": source})
    assert await client.run(workflow="flows.py:flow") == ("done", "unjudged")
    if is_stored:
        await client.flower("send", text="Again")
    await client.flower("resume", message=None if is_stored else "Again")
    assert await client.outcome() == ("done", "unjudged")
    assert (project / "runs.txt").read_text() == "xx"
    assert "hasNews" not in await client.flower("state")


async def test_a_session_resumes_with_other_tools_and_without_its_signed_thinking(environ, model, project):
    """The strict model fails the test if a signature is invalid."""
    model.script = {"agent": say("Said.")}

    def gate(result, _ctx):
        if result.attempts == 1:
            return Reject("Once more.")
        if len(model.requests) == 2 and is_first:
            raise StepAbort("Not yet.")
        return result.attempts == 3 or Reject("And again.")

    for is_first in (True, False):
        spec = AgentSpec("agent", "You answer.", allowed_tools=["Read"] if is_first else ["Read", "Grep"])
        async with Runtime(project, environ) as runtime:
            ctx = await runtime.run(Workflow([Step("tell", spec, "Go", gate=gate, retries=2)]), "Go")
    kept = ['"signature"' in json.dumps(request.body["messages"]) for request in model.requests]
    assert (ctx.status, kept) == ("done", [False, True, False])


async def test_a_workspace_that_is_moved_pauses_the_queue(environ, project):
    source = """from flower_ls import *
def move(ctx):
    (workspace := ctx.workbench.root.parent).rename(workspace.with_name("moved"))
flow = Workflow([Step("move", action=move)])
"""
    repository(project, {"flows.py": source})
    async with Runtime(project, environ) as runtime:
        for prompt in ("One", "Two"):
            await runtime.enqueue(prompt, {"workflow": "flows.py:flow"})
        tasks = (await runtime.run_queue()).tasks
    assert [task.status for task in tasks] == ["stopped", "queued"]
    assert tasks[0].reason == "storage"


async def test_only_a_fault_of_the_host_in_an_action_pauses_the_queue(environ, project):
    flows = """from flower_ls import *
missing = Workflow([Step("read", action=lambda ctx: (ctx.folder / "missing.txt").read_text())], "missing")
def fill(ctx):
    with open("/dev/full", "w") as file:
        file.write("x")
full = Workflow([Step("write", action=fill)], "full")
"""
    repository(project, {"flows.py": flows})
    async with Runtime(project, environ) as runtime:
        for number, name in enumerate(("missing", "full", "missing")):
            await runtime.enqueue(f"Task {number}", {"workflow": f"flows.py:{name}"})
        tasks = (await runtime.run_queue()).tasks
    assert [(task.status, task.reason) for task in tasks[:2]] == [("failed", "error"), ("stopped", "storage")]
    assert tasks[2].status == "queued"


async def test_a_rounds_number_means_the_latest_judged_step(environ, model, project):
    def add_line(ctx):
        with (ctx.folder / "lines.txt").open("a") as file:
            file.write("line\n")

    model.script = script()
    goal = "# Goal\nTwo lines.\n## Checks\n- It has two\n  - run: `test $(wc -l < lines.txt) -ge 2`\n"
    workflow = Workflow([with_goal(Step(name, action=add_line)) for name in ("build", "polish")])
    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(workflow, "Go", {"goalMarkdown": goal})
        assert (ctx.reason, ctx.verdict.round) == ("achieved", 1)
        assert "3 rounds" in (await runtime.report()).markdown
        assert (await runtime.revert(to_round=1)).reverted == ()
        with pytest.raises(Refusal, match=r"You can revert to: 0, 1\."):
            await runtime.revert(to_round=2)
        assert (await runtime.revert([project / "lines.txt"])).reverted == ("lines.txt",)


async def test_a_channel_must_return_text(environ, model, project):
    model.script = {"asker": call("ask", question="How many?")}
    async with Runtime(project, environ) as runtime:
        with pytest.raises(InvalidInput, match="text or None, not int"):
            await runtime.run(AgentSpec("asker", "You ask.", can_ask=True), "Go", channel=lambda _: 5)


async def test_a_run_that_its_caller_cancelled_is_resumed_by_the_next(environ, project):
    began = asyncio.Event()

    async def once_for_ever(_ctx):
        if not began.is_set():
            began.set()
            await asyncio.Event().wait()

    workflow = Workflow([Step("wait", action=once_for_ever)])
    async with Runtime(project, environ) as runtime:
        first = asyncio.create_task(runtime.run(workflow, "Go"))
        await began.wait()
        first.cancel()
        await asyncio.wait([first])
        assert (await runtime.run(workflow, "Go")).status == "done"
