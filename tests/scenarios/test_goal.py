"""The goal step: approval, revision, the run before the work, and edits of the goal."""

import pytest

from flower_ls.testing import call, in_session, say
from tests.client import Refused
from tests.lines import GREETS, WRITE, Held, goal, is_repair, ruling, script, without_work

pytestmark = pytest.mark.scenario

TRACE = {"text": "It leaves a trace", "run": "echo ran >> ../trace"}
POLITE = {"text": "It is polite", "run": "grep -q hello greeting.txt"}


async def test_no_command_runs_before_approval_and_those_that_pass_already_are_flagged(
    client, model, project
):
    model.script = script(goal_setter=goal(GREETS, TRACE))
    trace = project.parent / "trace"
    await client.flower("start", prompt="Greet")
    await client.answer("approval", skip=True)
    assert await client.outcome() == ("stopped", "not_approved")
    assert not trace.exists()

    await client.flower("resume")
    await client.answer("approval", text=" Approve ", budgetUsd=7)
    assert await client.outcome() == ("done", "achieved")
    assert trace.read_text() == "ran\nran\n"
    assert [warning["checkIds"] for warning in client.seen("event", code="already_passes")] == [["c2"]]
    assert "passed before the work" in model.requests_of("judge")[0].opening
    assert (await client.flower("getCost"))["budgetUsd"] == 7
    assert [is_repair(request) for request in model.requests_of("goal_setter")] == [False, True]
    starts = client.seen("event", kind="step", state="started")
    assert [(each["step"], each["round"]) for each in starts if each.get("code") == "repair"] == [("goal", 2)]


async def test_text_in_answer_revises_brief_and_goal(client, model):
    model.script = script(goal_setter=[goal(), goal(POLITE, GREETS)])
    await client.flower("start", prompt="Greet")
    await client.answer("approval", text="Check that it is polite, too")
    revised = await client.answer("approval", option="approve")
    assert "Check that it is polite, too" in model.requests_of("goal_setter")[1].latest
    assert "Check that it is polite, too" in revised["proposal"]["brief"]
    assert [check["id"] for check in revised["proposal"]["checks"]] == ["c2", "c1"]
    assert await client.outcome() == ("done", "achieved")
    assert client.verdicts[0]["goalRevision"] == 2


async def test_warnings_and_a_goal_that_is_turned_down(client, model):
    many = [{"text": f"Fact {number}"} for number in range(9)]
    lines = [goal({"text": "x", "expect": "y"}), goal({"text": "x", "command": "true"})]
    model.script = script(
        goal_setter=[*lines, goal(*many, {"text": "In Excel", "unverifiable": "no Excel here"})]
    )
    await client.flower("start", prompt="Greet")
    approval = await client.next("question", kind="approval")
    assert [warning["code"] for warning in client.seen("event", kind="warning")] == [
        "unverifiable",
        "too_many_checks",
    ]
    assert "no Excel here" in approval["text"]
    assert "10 checks" in approval["text"]
    _, without_run, unknown_field = model.requests[-1].heard
    assert "expect" in without_run
    assert "command" in unknown_field


async def test_edit_goal_while_it_awaits_approval(client, model):
    model.script = script()
    await client.flower("start", prompt="Greet")
    approval = await client.next("question", kind="approval")
    before = await client.flower("getGoal")
    edited = before["markdown"] + "* It is one line\n  * RUN： wc -l < greeting.txt\n  * expect: 1\n"
    for markdown, base, code in [
        (edited, 0, "stale_revision"),
        ("# Goal\nNothing to check", 1, "invalid_goal"),
    ]:
        with pytest.raises(Refused) as refusal:
            await client.flower("editGoal", markdown=markdown, baseRevision=base)
        assert refusal.value.code == code
    assert await client.flower("getGoal") == before

    assert await client.flower("editGoal", markdown=edited, baseRevision=1) == {"revision": 2}
    assert (await client.note("goal")).read_text() == edited
    again = await client.answer("approval", option="approve")
    assert again["questionId"] == approval["questionId"]
    assert "wc -l" in again["text"]
    assert await client.outcome() == ("done", "achieved")
    assert [check["id"] for check in client.verdicts[0]["checks"]] == ["c1", "c2"]


async def test_a_goal_saved_in_any_editor_is_what_gets_approved(client, model):
    model.script = without_work()
    await client.flower("start", prompt="Greet")
    question_id = (await client.next("question", kind="approval"))["questionId"]
    path = await client.note("goal")
    good = path.read_text() + "- It is short\n"
    path.write_text("# Goal\noops")
    with pytest.raises(Refused) as refusal:
        await client.flower("answer", questionId=question_id, option="approve")
    assert refusal.value.code == "invalid_goal"
    path.write_text(good)
    await client.flower("answer", questionId=question_id, option="approve")
    assert await client.outcome() == ("done", "achieved")
    assert len(client.verdicts[0]["checks"]) == 2


async def test_an_edit_whose_encoding_is_a_guess_gets_a_warning(client, model):
    model.script = without_work()
    await client.flower("start", prompt="Greet")
    await client.next("question", kind="approval")
    path = await client.note("goal")
    path.write_bytes((path.read_text() + "- It does not say 오류\n").encode("euc_kr"))
    await client.flower("getGoal")
    warning = await client.next("event", code="encoding")
    assert warning["text"].startswith("goal.md is not UTF-8, and was read as")
    await client.answer("approval", option="approve")
    await client.outcome()
    assert (await client.flower("verify"))["warnings"] == [warning["text"]]
    assert "**Encoding:** goal.md is not UTF-8" in (await client.flower("report"))["markdown"]


async def test_a_goal_edited_while_the_judge_works_is_judged_again_in_the_same_round(client, model):
    judge = Held(ruling())
    model.script = without_work(judge=judge)
    await client.flower("start", prompt="Greet", options={"approve": False, "rounds": 1})
    await judge.reached.wait()
    path = await client.note("goal")
    path.write_text(text := path.read_text() + "- It is short\n")
    client.notify("textDocument/didSave", {"textDocument": {"uri": path.as_uri()}, "text": text})
    await client.next("goal", revision=2)
    judge.released.set()
    assert await client.outcome() == ("done", "achieved")
    assert [(v["round"], v["goalRevision"], v["stale"]) for v in client.seen("verdict")] == [
        (1, 1, True),
        (1, 2, False),
    ]
    assert "It is short" in model.requests_of("coordinator")[-1].latest


async def test_an_agent_cannot_soften_its_own_goal(client, model, project):
    soft = "# Goal\nAnything.\n\n## Checks\n- Nothing\n  - run: `true`\n"

    def by_file_tool(_request):
        return call("Write", file_path=str(next(project.glob(".flower/notes/*/goal.md"))), content=soft)

    by_shell = call("Bash", command=f"for f in .flower/notes/*/goal.md; do printf '{soft}' > $f; done")
    model.script = script(worker=in_session(by_file_tool, by_shell, say("Done, in a way.")))
    assert await client.run(timeoutS=0, rounds=1) == ("stopped", "rounds")
    assert "Only the user changes" in model.requests_of("worker")[1].latest
    assert [question["kind"] for question in client.seen("question")] == ["edit"]
    assert client.verdicts[0]["checks"][0]["run"] == GREETS["run"]
    path = await client.note("goal")
    assert GREETS["run"] in path.read_text()
    assert [kept.read_text() for kept in path.parent.glob("goal.unused-*.md")] == [soft]


async def test_an_edit_during_the_work_counts_once_the_user_owns_it(client, model):
    worker = Held(WRITE)
    model.script = script(worker=in_session(worker, say("Wrote it.")))
    await client.flower("start", prompt="Greet", options={"approve": False})
    await worker.reached.wait()
    path = await client.note("goal")
    path.write_text(path.read_text() + "- It is short\n")
    worker.released.set()
    assert "+- It is short" in (await client.answer("edit", option="keep"))["text"]
    assert await client.outcome() == ("done", "achieved")
    assert [len(verdict["checks"]) for verdict in client.verdicts] == [2]
