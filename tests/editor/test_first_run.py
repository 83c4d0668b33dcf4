"""What a user meets before any task has run."""

import os
import shutil

import pytest
from playwright.async_api import expect

from flower_ls.testing import call

pytestmark = [pytest.mark.editor, pytest.mark.xdist_group("editor")]


async def test_nothing_runs_before_trust_and_a_missing_server_is_explained(open_window, bare_environ):
    folders = bare_environ["PATH"].split(os.pathsep)
    path = os.pathsep.join(folder for folder in folders if not shutil.which("flower-ls", path=folder))
    window = await open_window({**bare_environ, "PATH": path}, trusted=False)

    trust = window.page.get_by_role("button", name="Yes, I trust")
    await expect(trust).to_be_visible()
    await expect(window.page.locator('.activitybar [aria-label^="Flower"]')).to_have_count(0)
    await trust.click()

    await window.flower_tab.click()
    await expect(window.panel.get_by_role("alert")).to_contain_text("flower.serverPath")
    await window.screenshot("no-server")
    await window.run("Flower: Show Log")
    await expect(window.page.locator(".output-view")).to_contain_text("Looking for the server on the PATH")


async def test_a_refused_start_says_why_and_keeps_the_sentence(
    open_window, project, home, model, bare_environ
):
    # The closed port moves to the user's own file, where the workspace can override it.
    own_settings = home / ".config/flower/.env"
    own_settings.parent.mkdir(parents=True)
    own_settings.write_text(f"ANTHROPIC_BASE_URL={bare_environ.pop('ANTHROPIC_BASE_URL')}\n")
    window = await open_window(bare_environ)

    await window.start("Add an export")
    await expect(window.toast("No credential for the model was found")).to_be_visible()

    own_settings.write_text(own_settings.read_text() + "ANTHROPIC_API_KEY=sk-ant-made-up\n")
    (project / ".env").write_text(f"ANTHROPIC_BASE_URL={model.url}\n")
    model.script = {"clarifier": call("ask", question="Which format?")}
    await window.run("Flower: Start Task")
    await expect(window.input_box).to_have_value("Add an export")
    await window.input_box.press("Enter")

    consent = window.page.locator(".monaco-dialog-box")
    await expect(consent).to_contain_text(model.url)
    assert not model.requests
    await consent.get_by_role("button", name="Send It").click()
    await expect(window.question).to_contain_text("Which format?")
