"""The commands around a task (Stop, Resume, Ask the Oracle, Edit Goal, New), and a task's troubles."""

import re

import pytest
from playwright.async_api import expect

from flower_ls.testing import call, error, in_session, say
from tests.editor.hold import Hold
from tests.editor.programs import end_host

pytestmark = [pytest.mark.editor, pytest.mark.xdist_group("editor")]

CHECKS = [
    {"text": "The greeting is kept", "run": "cat hello.txt", "expect": "Hello"},
    {"text": "It looks right on paper", "unverifiable": "There is no printer here"},
]
RULINGS = [
    {"id": "c1", "state": "achieved", "reason": "The file says Hello."},
    {"id": "c2", "state": "unachievable", "reason": "There is no printer here."},
]
MARKUP = "<img src=x> ![image](x.png) [link](command:flower.stop)"
SCRIPT = {
    "clarifier": call("submit_brief", goal="Keep the greeting.", acceptance=["It says Hello"]),
    "goal_setter": call("submit_goal", statement="Keep the greeting.", checks=CHECKS),
    "coordinator": say("Nothing needs to change."),
    "judge": call("submit_verdict", checks=RULINGS),
    "oracle": in_session(say(f"It waits for **your approval**. {MARKUP}")),
}
LOOK = call("Glob", pattern="*")
TROUBLED = {
    "coordinator": [
        LOOK,
        LOOK.but(usage={"input_tokens": 150_000}),
        call("submit_handoff", doing="Looking for the greeting", next="Write it"),
        LOOK,
        error(400, "Input is too long for requested model."),
        say("It is finished.").but(usage={"input_tokens": 42_000, "output_tokens": 100_000}),
        say("It is still finished."),
    ],
    "judge": call(
        "submit_verdict",
        checks=[{"id": "c1", "state": "not_achieved", "reason": "No such file."}, RULINGS[1]],
    ),
}


async def test_the_commands_steer_a_task(open_window, project, model, environ):
    (project / "hello.txt").write_text("Hello\n")
    model.script = dict(SCRIPT)
    clarifier = Hold(model, "clarifier")
    window = await open_window(environ)

    await window.flower_tab.click()
    await window.panel.get_by_label("The task").fill("Keep the greeting")
    await window.screenshot("welcome")
    await window.button("Start Task").click()
    await expect(window.status).to_have_text("Clarifying")

    await window.run("Flower: Stop Task")
    await expect(window.button("Resume")).to_be_visible()
    await window.screenshot("stopped")
    await window.run("Flower: Resume Task")
    await expect(window.status).to_have_text("Clarifying")

    await window.run("View: Show Explorer")
    await expect(window.page.locator(".explorer-folders-view")).to_be_visible()
    clarifier.release()
    await expect(window.flower_tab.locator(".badge-content")).to_have_text("1")
    await window.toast("ready for your approval").get_by_role("button", name="Review").click()

    await window.run("Flower: Ask the Oracle")
    await window.enter("Ask the Oracle", "What is it waiting for?")
    oracle = window.timeline.get_by_role("article", name="Oracle")
    await expect(oracle).to_contain_text("It waits for your approval. <img src=x>")
    await expect(oracle.locator("img, a")).to_have_count(0)
    await expect(oracle).to_be_in_viewport()
    await window.screenshot("oracle")

    await window.run("Flower: Edit Goal")
    await window.line("greeting is kept").click(position={"x": 40, "y": 8})
    await window.page.keyboard.press("End")
    await window.page.keyboard.insert_text(" as it was")
    await window.page.keyboard.press("Control+s")
    await expect(window.question).to_contain_text("The greeting is kept as it was")

    await window.button("Approve").click()
    await expect(window.panel.get_by_role("region", name="To check by hand")).to_contain_text("on paper")
    await expect(window.flower_tab.locator(".badge")).to_be_hidden()
    await window.screenshot("accepted")

    await window.run("Flower: Start Task")
    await expect(window.quick_input).to_contain_text("Follow up")
    await window.page.keyboard.press("Escape")
    await window.run("Flower: New Task")
    await window.enter("New Task", "Something else")
    await expect(window.panel.get_by_role("heading", level=1)).to_have_text("Something else")
    await expect(oracle).to_have_count(0)

    await expect(window.button("Approve")).to_be_in_viewport()
    await end_host(project, environ)
    await window.button("Reconnect").click()
    await expect(window.status).to_contain_text("Interrupted")
    await expect(window.button("Resume")).to_be_visible()
    await window.screenshot("interrupted")

    # Starting an editor is dear, so the same one sees the second task through.
    (project / "hello.txt").unlink()
    await window.button("Resume").click()
    await meet_handoffs_the_budget_and_a_standstill(window, model)


async def meet_handoffs_the_budget_and_a_standstill(window, model):
    model.script = SCRIPT | TROUBLED
    writing = Hold(model, "coordinator", when=lambda request: "submit_handoff" in request.latest)
    budget = window.question.get_by_label("Budget")
    await expect(budget).to_have_value("25")
    await budget.fill("1o")
    await expect(window.question.get_by_role("alert")).to_contain_text("Give an amount")
    await expect(window.button("Approve")).to_be_disabled()
    await window.screenshot("bad-budget")
    await budget.fill("1")
    await window.button("Approve").click()

    await expect(window.timeline).to_contain_text("Coordinator is writing its handoff")
    context = window.panel.get_by_title(re.compile(r"Window: 200,000 tokens \(known"))
    await expect(context).to_contain_text("150k of 150k")
    await window.screenshot("writing-handoff")
    writing.release()

    await expect(window.question).to_contain_text("of its budget of $1.00")
    handoffs = window.timeline.get_by_role("article", name="Handoff")
    await expect(handoffs).to_have_count(2)
    written, degraded = await handoffs.all()
    await expect(degraded).to_contain_text("Degraded")
    await window.screenshot("budget")
    await written.get_by_role("button").click()
    await expect(window.line("Looking for the greeting")).to_be_visible()
    await window.screenshot("handoffs")
    await window.question.get_by_label("New budget").fill("$40")
    await window.button("Raise the budget").click()
    await expect(window.panel.locator(".header")).to_contain_text("of $40.00")

    await expect(window.question).to_contain_text("getting nowhere")
    await window.screenshot("stuck")
    await window.question.get_by_role("button", name="Stop").click()
    await expect(window.status).to_contain_text("Resume, with a message")
    await window.button("Details").click()
    await expect(window.panel.locator(".header")).to_contain_text("No such file.")
    await window.screenshot("no-progress")
