"""What flower's users bring along: `once`, `run`, and a folder with a brief in it."""

import re

import pytest

from flower_ls.testing import call, error, say, together
from tests.cli.scripts import task

pytestmark = pytest.mark.scenario

FLOW = """
from flower_ls import AgentSpec, Step, Workflow

print("A stray print")
agent = AgentSpec(name="poet", instructions="Be brief.")
flow = Workflow(name="poem", steps=[Step("draft", agent, "Draft it"), Step("polish", agent, "Polish it")])
"""


def task_id(ended):
    return re.search(r"Id +(\S+)", ended.err)[1]


@pytest.mark.usefixtures("shared_daemon")
async def test_once_prints_the_answer_alone_and_its_real_cost(cli, model):
    answer = say("There are\x1b[2J none.").but(usage={"output_tokens": 10_000})
    model.script = {"": [together(say("Let me look."), call("Glob", pattern="*.py")), answer]}

    ended = await cli.run(
        "-t", "Glob,Write", "once", "Any Python?", "-p", "plan", "-i", "Be terse", "-b", "2"
    )

    assert (ended.code, ended.out) == (0, "There are none.\n")
    assert re.search(r"leaves out Write.*Glob \*.py.*Cost +\$0.21 · \d", ended.err, re.DOTALL), ended.err
    assert ("Glob" in model.requests[0].tools, "Write" in model.requests[0].tools) == (True, False)
    assert "Be terse" in model.requests[0].system + model.requests[0].opening


@pytest.mark.usefixtures("shared_daemon")
async def test_once_shows_a_text_that_never_came_to_its_end(cli, model):
    model.script = {"": say("On and on").but(stop_reason="max_tokens")}
    ended = await cli.run("once", "Talk")
    assert (ended.code, ended.out, "On and on" in ended.err) == (1, "", True)


@pytest.mark.slow
@pytest.mark.usefixtures("shared_daemon")
async def test_once_resumes_forks_and_fails(cli, model):
    model.script = {"": lambda request: say(f"Reply {request.position + 1}")}
    first = task_id(await cli.run("once", "Count"))

    forked = await cli.run("once", "Go aside", "--resume", first, "--fork")
    resumed = await cli.run("once", "Go on", "--resume", first)

    assert (forked.out, resumed.out) == ("Reply 2\n", "Reply 2\n")
    assert task_id(forked) != task_id(resumed) == first
    assert "Go aside" not in "".join(model.requests[-1].heard)
    assert await cli.state() is None

    model.script = {"": error(401, "invalid x-api-key", "authentication_error")}
    refused = await cli.run("once", "Count")
    assert (refused.code, refused.out) == (3, "")
    assert (await cli.run("once", "Count", "--resume", "nothing")).code == 2


@pytest.mark.slow
@pytest.mark.usefixtures("shared_daemon")
async def test_run_resumes_its_own_unfinished_task_and_no_other(cli, model, project):
    (project / "flows.py").write_text(FLOW)
    refusal = error(401, "invalid x-api-key", "authentication_error")
    model.script = {"": [refusal, say("A draft."), refusal, say("A poem.")]}
    assert (await cli.run("run", "flows.py:flow", "--no-daemon")).code == 3

    stopped = await cli.run("run", "flows.py:flow", "About rain")
    assert (stopped.code, "Archived Run the workflow flows.py:flow" in stopped.out) == (3, True)
    ended = await cli.run("run", "flows.py:flow", "About rain")

    assert (ended.code, "Archived" in ended.out, len(model.requests)) == (0, False, 4)
    missing = await cli.run("run", "flows.py:flwo")
    assert (missing.code, "flwo" in missing.err) == (2, True)


@pytest.mark.slow
@pytest.mark.usefixtures("shared_daemon")
@pytest.mark.parametrize("amendable", [False, True])
async def test_a_follow_up_is_offered_only_if_the_workflow_accepts_one(cli, model, project, amendable):
    source = "from flower_ls import Step, Workflow\nflow = Workflow([Step('s', action=print, amendable={})])"
    (project / "flows.py").write_text(source.format(amendable))

    ended = await cli.run("run", "flows.py:flow")

    assert (ended.code, 'go "…"' in ended.out, "--new" in ended.out) == (0, amendable, True)
    assert ('go "…"' in (await cli.run("report")).out) == amendable
    assert (await cli.run("send", "One more thing")).code == (0 if amendable else 2)
    for command in ("status", "report"):
        assert ("has not been acted on" in (await cli.run(command)).out) == amendable
    program = await cli.terminal()
    await program.answer("Enter leaves it", "Say goodbye")
    await program.expect("A follow-up" if amendable else "accepts no follow-up")
    model.script = {"": error(401, "invalid x-api-key", "authentication_error")}
    await program.answer(f"1-{2 + amendable} picks", "1")
    await program.end()
    assert (await cli.state())["title"] == ("Run the workflow flows.py:flow" if amendable else "Say goodbye")


@pytest.mark.slow
@pytest.mark.usefixtures("shared_daemon")
async def test_a_folder_in_which_flower_was_used_goes_on(cli, model, project):
    (project / ".flower/notes").mkdir(parents=True)
    (project / ".flower/notes/需求.md").write_text(
        "# 需求\n\n## 目标\n写一句问候。\n\n## 验收标准\n- 它会问候\n"
    )
    model.script = task()
    assert "flower left a brief here" in (await cli.run("status")).out

    ended = await cli.run("--yes")

    assert (ended.code, model.requests_of("clarifier")) == (0, [])
    assert "flower, which was used here" in ended.out
