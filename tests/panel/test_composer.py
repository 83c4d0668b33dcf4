"""What the composer sends, and to whom: answers, pasted images, and messages that are withdrawn."""

import base64

import pytest
from playwright.async_api import expect

from flower_ls.domain import entries as e
from flower_ls.domain.verdict import CheckResult, Verdict
from tests.lines import without_work
from tests.panel.page import EXTENSION
from tests.panel.test_questions import ask, chosen

pytestmark = [pytest.mark.editor, pytest.mark.xdist_group("editor")]

PICTURE = (EXTENSION / "media/icon.png").read_bytes()
PASTE = """(field, [name, encoded]) => {
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([Uint8Array.from(atob(encoded), (each) => each.charCodeAt(0))], name));
  field.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
}"""


async def paste(panel, name, data):
    await panel.composer.evaluate(PASTE, [name, base64.b64encode(data).decode()])


async def test_text_goes_where_the_user_meant_it(panel, at_work, project):
    await panel.open()
    await panel.composer.fill("Begun `before`")
    question = ask(at_work, "clarify", "What does it look like?", {"o1": "Like `this`"})
    await expect(panel.page.get_by_role("radio", name="Answer")).not_to_be_checked()
    await panel.composer.press("Enter")
    await expect(panel.timeline.locator(".own code")).to_have_text("before")
    await panel.button("Withdraw").click()
    await expect(panel.timeline.locator(".receipt")).to_have_text("Withdrawn")
    assert not at_work.state.messages

    await panel.composer.fill("Like the picture")
    await paste(panel, "huge.png", bytes(3_750_001))
    await expect(panel.page.locator(".footer")).to_contain_text("huge.png is over the limit")
    await panel.composer.press("Escape")
    await expect(panel.page.locator(".footer")).not_to_contain_text("over the limit")
    await paste(panel, "a.zip", b"PK\3\4\0\0\xff")
    await expect(panel.button("Remove a.zip")).to_be_visible()
    await panel.composer.press("Enter")
    await expect(panel.page.locator(".footer")).to_contain_text("a.zip cannot be attached")
    await panel.examine("refused")
    await panel.button("Close the Error").click()
    await expect(panel.page.locator(".footer")).not_to_contain_text("cannot be attached")
    await panel.button("Remove a.zip").click()
    await paste(panel, "image.png", PICTURE)
    await expect(panel.button("Remove image.png")).to_be_visible()
    await panel.composer.fill("Like the picture" + "\nand more" * 9)
    await panel.examine("pasted")
    await panel.button("Send the Answer").click()
    await chosen(at_work, question)
    answer = at_work.state.questions[question.question_id].answer
    assert answer.startswith("Like the picture")
    assert (project / answer.rpartition("- ")[2]).read_bytes() == PICTURE
    await expect(panel.button("Remove image.png")).to_have_count(0)


async def test_a_long_output_is_shown_from_its_end(panel, at_work):
    output = "\n".join(f"line {number}" for number in range(400))
    check = CheckResult(id="c1", text="It runs", state="not_achieved", run="make", output=output)
    verdict = Verdict(round=1, state="not_achieved", goal_revision=1, tree="t", stale=False, checks=(check,))
    at_work.record(e.VerdictChanged(verdict=verdict))
    await panel.open()
    box = panel.timeline.locator(".verdict .output")
    assert await box.evaluate(
        "(it) => it.scrollTop > 0 && it.scrollTop + it.clientHeight >= it.scrollHeight - 1"
    )
    await expect(panel.header.get_by_role("list", name="Checks")).to_contain_text("c1 Invoices")
    await panel.button("Open Output").click()
    assert await panel.intent() == {"type": "output", "text": output}


async def test_a_workflow_that_accepts_no_follow_up_offers_none(panel, client, project):
    source = "from flower_ls import Step, Workflow\nflow = Workflow([Step('tidy', action=lambda ctx: None)])"
    (project / "flows.py").write_text(source)
    assert await client.run(workflow="flows.py:flow") == ("done", "unjudged")
    await panel.open()
    await expect(panel.page.get_by_role("radio", name="Quick edit")).to_be_checked()
    await expect(panel.button("New Task")).to_be_visible()
    await expect(panel.page.get_by_text("Follow up")).to_have_count(0)
    await panel.examine("final")


async def test_a_message_that_waits_for_a_resume_is_pointed_out(panel, client, model):
    model.script = without_work()
    assert await client.run() == ("done", "achieved")
    await panel.open()
    outcome = panel.page.get_by_role("region", name="Outcome")
    await expect(outcome).to_contain_text("checks passed")
    await expect(outcome).not_to_contain_text("has not been acted on")
    await client.flower("send", text="Say goodbye too")
    await expect(outcome).to_contain_text("has not been acted on")
