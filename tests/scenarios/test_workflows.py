"""A user's own workflow, through the public API."""

import asyncio
import re
import sys
from pathlib import Path

import pytest

import flower_ls
from flower_ls import AgentSpec, Refusal, Runtime, Step, StepAbort, Workflow, starter_flow
from flower_ls.testing import call, say
from tests.lines import script

pytestmark = pytest.mark.scenario

AGENT = AgentSpec("agent", "You answer.")


def test_every_public_name_exists():
    assert all(getattr(flower_ls, name) for name in flower_ls.__all__)


async def test_the_manuals_example(environ, model, project):
    page = (Path(__file__).parents[2] / "docs/python-api.md").read_text()
    model.script = {
        "writer": [
            say("Written, I think."),
            call("Write", file_path="NOTES.md", content="Notes"),
            say("Now it is."),
        ],
        "reviewer": say("It will do."),
    }
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", example, cwd=project, env=environ, stdout=-1
    )
    assert (await process.communicate())[0] == b"done It will do.\n"
    assert model.requests_of("writer")[1].latest == "NOTES.md is missing."
    assert model.requests_of("reviewer")[0].opening.endswith("Its writer says: Now it is.")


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
    assert (ctx.results["count"].attempts, ctx.results["count"].cost_usd) == (2, pytest.approx(0.0009))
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
