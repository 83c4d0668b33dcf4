"""Runs one task through VS Code's native views. Starting an editor is slow, so it uses one window."""

import re

import pytest
from playwright.async_api import expect

from flower_ls.testing import call, in_session, say
from tests.editor.hold import Hold
from tests.editor.programs import end_host, has_host, until_the_sdk_is_loaded
from tests.processes import eventually
from tests.projects import holding

pytestmark = [pytest.mark.editor, pytest.mark.xdist_group("editor")]

PROMPT = "Greet the world"
TOKEN = "made-up-token-0123456789"
CHECKS = [
    {"text": "It greets the world", "run": "cat hello.txt", "expect": "Hello, world"},
    {"text": "There is a farewell in $(pwd)", "run": "test -f bye.txt"},
]
SCRIPT = {
    "": say("OK"),
    "clarifier": call("submit_brief", goal="Greet the world.", acceptance=["It says Hello, world"]),
    "goal_setter": call("submit_goal", statement="Greet it.", checks=CHECKS),
    "coordinator": in_session(call("delegate", job="Write the greeting."), say("It is written.")),
    "worker": in_session(
        call("Bash", command="sed -i 's/Hello$/Hello, world/' hello.txt; echo Bye > bye.txt"), say("Done.")
    ),
    "judge": call(
        "submit_verdict",
        checks=[{"id": id_, "state": "achieved", "reason": "So it is."} for id_ in ("c1", "c2")],
    ),
}


async def test_from_trust_to_undo(open_window, project, model, bare_environ, tmp_path):
    (project / "hello.txt").write_text("Hello\n")
    (project / ".vscode").mkdir()
    (project / ".vscode/settings.json").write_text('{"flower.serverPath": "/bin/false"}')
    model.script = dict(SCRIPT)
    clarifier, worker = Hold(model, "clarifier"), Hold(model, "worker")
    window = await open_window(bare_environ, trusted=False)

    await trust(window)
    assert not has_host(project, bare_environ)
    await window.flower_tab.click()
    await eventually(lambda: has_host(project, bare_environ))
    await until_the_sdk_is_loaded(project, bare_environ)
    assert {path.name for path in project.iterdir()} == {"hello.txt", ".vscode"}
    await start_with_an_unsaved_file_and_no_key(window, project, model)
    await be_called_to_approve_by_the_lens(window, clarifier)

    await expect(window.timeline).to_contain_text("Write the greeting.")
    await end_host(project, bare_environ)
    await expect(window.toast("The server was restarted")).to_be_visible()
    await expect(window.timeline).to_contain_text("The task was interrupted")
    await window.screenshot("resumed")
    worker.release()
    await expect(window.status_bar).to_contain_text(re.compile(r"Achieved · 2/2 · ~?\$0\.\d*[1-9]"))
    assert model.requests_of("judge")[0].headers["authorization"] == f"Bearer {TOKEN}"

    await window.clear_toasts()
    await review_and_revert_a_file(window, project)
    await run_the_checks_in_the_test_explorer(window)
    await undo_and_redo(window, project)
    assert holding(TOKEN, tmp_path) == []


async def trust(window):
    button = window.page.get_by_role("button", name="Yes, I trust")
    await expect(button).to_be_visible()
    await expect(window.page.locator('.activitybar [aria-label^="Flower"]')).to_have_count(0)
    await button.click()
    await window.ready()


async def start_with_an_unsaved_file_and_no_key(window, project, model):
    await window.open_file("hello.txt")
    await window.line("Hello").click()
    await window.page.keyboard.press("Control+End")
    await window.page.keyboard.insert_text("\n\nMine\n")
    await window.start(PROMPT)
    await expect(window.dialog).to_contain_text("hello.txt")
    await window.screenshot("save-first")
    await window.choose("Save your changes first?", "Save All")

    await expect(window.dialog).to_contain_text("No credential")
    assert (project / "hello.txt").read_text().endswith("Mine\n")
    await window.screenshot("no-credential")
    await window.choose("needs a model", "Set Up")
    await expect(window.quick_input).to_contain_text("A gateway")
    await window.screenshot("set-up")
    await window.pick("A gateway")
    await window.enter("Gateway Address", model.url)
    await window.enter("Gateway Token", TOKEN)
    await window.enter("Gateway Model", "claude-sonnet-4-6")
    await expect(window.status).to_contain_text("Clarifying")


async def be_called_to_approve_by_the_lens(window, clarifier):
    await window.run("View: Show Explorer")
    await expect(window.page.locator(".explorer-folders-view")).to_be_visible()
    clarifier.release()
    await expect(window.flower_tab.locator(".badge-content")).to_have_text("1")
    await window.screenshot("called")
    await window.toast("ready for your approval").get_by_role("button", name="Review").click()
    await expect(window.tab.get_by_label("Run it in the sandbox")).to_be_checked()
    await window.screenshot("approval-tab")
    await window.run("Flower: Edit Goal")
    await expect(window.lens("Approve")).to_be_visible()
    await window.screenshot("lenses")
    await window.lens("Approve").click()
    await expect(window.flower_tab.locator(".badge")).to_be_hidden()
    await window.flower_tab.click()


async def review_and_revert_a_file(window, project):
    await window.show_tasks()
    await window.act_on(f"{PROMPT}, Achieved", "Review Changes")
    await expect(window.page.locator(".multiDiffEditor")).to_contain_text(re.compile(r"Hello,\sworld"))
    await expect(window.row("hello.txt, Modified")).to_be_visible()
    await window.screenshot("review")
    await window.row("bye.txt, Added").click()
    revert = window.page.locator(".editor-actions").get_by_role("button", name="Revert File")
    await expect(revert).to_be_visible()
    await window.screenshot("diff")
    await revert.click()
    await expect(window.row("bye.txt, Added")).to_have_count(0)
    await expect(window.page.locator(".tab", has_text="bye.txt")).to_have_count(0)
    assert not (project / "bye.txt").exists()
    assert "world" in (project / "hello.txt").read_text()


async def run_the_checks_in_the_test_explorer(window):
    await window.run("Testing: Focus on Test Explorer View")
    await window.row(PROMPT).locator(".monaco-tl-twistie").click()
    await expect(window.row(re.compile(r"farewell.*\(Passed\)"))).to_contain_text("farewell in $(pwd)")
    await window.act_on("There is a farewell", "Run Test")
    await expect(window.row(re.compile(r"farewell.*\(Failed\)"))).to_be_visible()
    await expect(window.row("It greets the world (Passed)")).to_be_visible()
    await window.screenshot("test-explorer")


async def undo_and_redo(window, project):
    await window.clear_toasts()
    await window.run("Flower: Undo")
    await expect(window.dialog).to_contain_text("hello.txt")
    assert "world" in (project / "hello.txt").read_text()
    await window.screenshot("undo")
    await window.choose("Undo the task", "Undo")
    redo = window.toast("Undone: hello.txt").get_by_role("button", name="Redo")
    await expect(redo).to_be_visible()
    assert (project / "hello.txt").read_text() == "Hello\n\n\nMine\n"
    await redo.click()
    await expect(window.toast("Restored: hello.txt")).to_be_visible()
    assert (project / "hello.txt").read_text() == "Hello, world\n\n\nMine\n"
