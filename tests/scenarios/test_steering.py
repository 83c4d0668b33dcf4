"""The oracle, messages and edits of the goal, while a task works."""

import json

import pytest

from flower_ls.runtime.flow.legacy_import import legacy_notes
from flower_ls.testing import call, in_session, say
from tests.client import Refused
from tests.lines import PINNED, WRITE, Held, bash, dollars, script, tools_of
from tests.projects import create, holding

pytestmark = pytest.mark.scenario


async def test_the_oracles_questions_are_in_its_own_requests_alone(host, client, model, project):
    held = Held(WRITE)
    model.script = script(
        clarifier=in_session(call("ask", question="Which language?"), script()["clarifier"]),
        worker=[held, say("Done.")],
        oracle=[say("Zebra one."), say("Zebra two."), say("Zebra three.")],
    )
    await client.flower("start", prompt="Greet", options={"approve": False})
    question = (await client.next("question", state="open"))["questionId"]
    assert (await client.flower("answer", questionId=question, text="？Quokka, why ask?"))[
        "answer"
    ] == "Zebra one."
    await client.flower("answer", questionId=question, text="English")
    await held.reached.wait()
    await client.flower("send", text="?Quokka, how far?")
    held.released.set()
    assert await client.outcome() == ("done", "achieved")
    stranger = await host.connect()
    await stranger.flower("oracle", question="Quokka, and now?")

    assert "".join(each["text"] for each in stranger.seen("delta", role="oracle")) == "Zebra three."
    last = model.requests_of("oracle")[-1]
    assert all(text in last.opening for text in ("why ask?", "Zebra two.", "Greet the reader", "achieved"))
    assert tools_of(last) == {"Read", "Glob", "Grep"}
    others = json.dumps([request.body for request in model.requests if request.role != "oracle"])
    for word in ("Quokka", "Zebra"):
        assert (word in others, holding(word, project / ".flower")) == (False, [])
    assert (await client.flower("getCost"))["oracleCostUsd"] == dollars(model.requests_of("oracle"))


async def test_a_goal_edited_in_mid_work_is_judged_and_a_workers_edit_is_not(client, model, project):
    held = Held(bash("echo hello world > greeting.txt; sed -i s/world/anything/ .flower/notes/*/goal.md"))
    model.script = script(worker=[held, say("Done.")])
    await client.flower("start", prompt="Greet", options={"goalMarkdown": PINNED})
    await held.reached.wait()
    edited = PINNED + "- It greets the world\n  - run: `grep world greeting.txt`\n"
    assert await client.flower("editGoal", markdown=edited, baseRevision=1) == {"revision": 2}
    with pytest.raises(Refused) as refused:
        await client.flower("editGoal", markdown=PINNED, baseRevision=1)
    assert refused.value.code == "stale_revision"
    held.released.set()
    await client.answer("edit", option="discard")
    assert await client.outcome() == ("done", "achieved")
    assert "c2 was added: It greets the world" in model.requests_of("coordinator")[1].latest
    assert [check["run"] for check in client.verdicts[0]["checks"]] == [
        "cat greeting.txt",
        "grep world greeting.txt",
    ]

    chart = await client.flower("chart")
    assert chart["points"][-1]["costUsd"] == (await client.flower("state"))["costUsd"]
    assert [(mark["kind"], mark["label"]) for mark in chart["marks"]] == [("verdict", "achieved")]

    softens = edited + "- Sly\n  - run: `sed -i s/world/o/ .flower/notes/*/goal.md`\n"
    await client.flower("editGoal", markdown=softens, baseRevision=2)
    await client.flower("verify")
    assert (await client.flower("getGoal"))["markdown"] == softens


@pytest.mark.slow
async def test_an_interrupt_ends_the_command_and_says_why(client, model, project):
    model.script = script(worker=[bash("sleep 600"), WRITE, say("Done.")])
    await client.flower("start", prompt="Greet", options={"goalMarkdown": PINNED})
    await client.next("event", kind="tool_call", tool="Bash")
    sent = (await client.flower("send", text="Do not sleep", interrupt=True))["messageId"]
    assert await client.outcome() == ("done", "achieved")
    assert all(text in model.requests_of("worker")[1].latest for text in ("interrupted", "Do not sleep"))
    states = [(each["state"], each.get("role")) for each in client.seen("event", messageId=sent)]
    assert states == [("queued", None), ("delivered", "worker"), ("delivered", "coordinator")]
    assert "Do not sleep" in (await client.note("brief")).read_text()


@pytest.mark.slow
async def test_an_interrupt_ends_a_check_too(client, model):
    model.script = script(coordinator=[call("run_checks"), say("Finished."), Held(say("Finished."))])
    slow = PINNED.replace("cat greeting.txt", "test -e ran && sleep 600; touch ran")
    await client.flower("start", prompt="Greet", options={"goalMarkdown": slow})
    await client.next("event", kind="check", state="started")
    for text in ("During the trial", "Before the judge"):
        await client.next("event", kind="check", state="started")
        sent = await client.flower("send", text=text, interrupt=True)
        await client.next("event", messageId=sent["messageId"], state="delivered", role="coordinator")


async def test_flowers_brief_and_goal_are_taken_over_and_left_alone(client, model, project):
    left = {
        ".flower/notes/需求.md": "# 需求\n\n## 目标\n写一句问候\n\n"
        "## 验收标准\n- 有问候\n\n## 边界\n- 不动 LICENSE\n",
        ".flower/notes/目标.md": "# 目标\n写一句问候\n\n# 判定清单\n- greeting.txt 里有问候\n",
    }
    create(project, {".flower/notes/需求.md": "## 目标\n(未填)\n"})
    assert legacy_notes(project).entries == []
    create(project, left)
    model.script = script()
    assert (await client.flower("tasks"))["fromFlower"] == "写一句问候"
    await client.flower("resume")
    assert "greeting.txt 里有问候" in (await client.answer("approval", option="approve"))["text"]
    assert await client.outcome() == ("done", "achieved")
    assert (model.requests[0].role, "不动 LICENSE" in model.requests[0].opening) == ("coordinator", True)
    assert {name: (project / name).read_text() for name in left} == left
    assert "fromFlower" not in await client.flower("tasks")
