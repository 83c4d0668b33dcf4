"""From an empty window on a machine without the server, through the walkthrough, to the end of the demo."""

import shutil
import sys
from pathlib import Path

import pytest
from playwright.async_api import expect

from flower_ls.testing import story
from tests.editor.programs import ROOT
from tests.processes import eventually

pytestmark = [pytest.mark.editor, pytest.mark.slow, pytest.mark.xdist_group("editor")]

WHEELHOUSE = ROOT / ".tools/wheelhouse"
INSTALLING_MS = 240_000


@pytest.mark.timeout(600)
@pytest.mark.soak
async def test_the_server_is_installed_and_the_demo_runs(open_window, bare_environ, tmp_path, unavailable):
    if not WHEELHOUSE.is_dir():
        unavailable("The server's dependencies are not at hand. Run `./dev wheelhouse`.")
    path = tmp_path / "bin"
    path.mkdir()
    for name in ("bash", "sh", "git", "env", "cat", "head", "tail", "wc", "mkdir", "rm", "uname"):
        (path / name).symlink_to(shutil.which(name))
    offline = {"PATH": str(path), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(WHEELHOUSE)}
    window = await open_window(bare_environ | offline, folders=())

    await window.page.set_viewport_size(
        {"width": 1500, "height": 1050}
    )  # room for the walkthrough's pictures
    await window.flower_tab.click()  # possibly before the extension is active
    await window.run("Flower: Get Started")
    walkthrough = window.page.locator(".gettingStartedContainer")
    await expect(walkthrough).to_contain_text("needs Python 3.11")
    await expect(window.page.locator(".part.sidebar")).to_contain_text("Open its folder")
    await window.screenshot("walkthrough")
    await walkthrough.get_by_role("button", name="Install the Server", exact=True).click()
    await window.choose("Install the Flower server?", "Install")
    await expect(window.toast("there is none on the PATH")).to_be_visible()
    assert await window.toast("Installing the Flower server").count() == 0
    await window.screenshot("no-python")

    (path / "python3").symlink_to(Path(sys.executable).resolve())
    await window.toast("there is none on the PATH").get_by_role("button", name="Try Again").click()
    await window.choose("Install the Flower server?", "Install")
    await expect(window.toast("Installing the Flower server")).to_be_visible()
    await window.screenshot("installing")
    demo = window.toast("The Flower server is ready").get_by_role("button", name="Try the Demo")
    await demo.click(timeout=INSTALLING_MS)

    await window.button("To standard output").click(timeout=INSTALLING_MS)
    await expect(window.panel.get_by_role("heading", level=1)).to_have_text(story.PROMPT)
    await window.screenshot("demo")
    await window.button("Approve").click()
    await expect(window.status_bar).to_contain_text("Demo: Achieved · 3/3", timeout=INSTALLING_MS)
    await window.screenshot("demo-done")
    (scratch,) = (tmp_path / "tmp").glob("flower-demo-*")
    assert "csv.DictWriter" in (scratch / "orders/orders.py").read_text()
    await window.toast("The demo has finished").get_by_role("button", name="Review Changes").click()
    await expect(window.row("orders.py, Modified")).to_be_visible()
    await expect(window.page.locator(".tab", has_text="Changes")).to_be_visible()
    await window.run("Flower: Close the Demo")
    await expect(window.page.locator(".part.sidebar")).to_contain_text("Open its folder")
    await expect(window.page.locator(".tab", has_text="Changes")).to_have_count(0)

    await window.run("Flower: Show Log")
    await expect(window.page.locator(".output-view")).to_contain_text("demo --serve")
    await eventually(lambda: not scratch.exists())
    await update_with_the_extension(window, tmp_path / "profile")


async def update_with_the_extension(window, profile):
    (mark,) = profile.glob("User/globalStorage/flower-ls.flower-ls/server-*/complete")
    digest = mark.read_text()
    mark.write_text("the wheel of an earlier release")
    await window.reload()
    await window.run("Flower: Doctor")
    await expect(window.toast("Updating the Flower server")).to_be_visible()
    await expect(window.quick_input).to_contain_text("No credential", timeout=INSTALLING_MS)
    await window.screenshot("doctor")
    assert digest in [path.read_text() for path in mark.parent.parent.glob("server-*/complete")]
