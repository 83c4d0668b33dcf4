"""Opens the packaged extension in a real VS Code, and ends all that this started."""

import json
from contextlib import AsyncExitStack
from urllib.parse import quote

import pytest
from playwright.async_api import async_playwright, expect

from tests.editor.programs import Programs, code_server, end_host
from tests.editor.window import SCREENSHOTS, Window

PATIENCE_MS = 30_000
expect.set_options(timeout=PATIENCE_MS)


def pytest_addoption(parser):
    parser.addoption("--screenshots", action="store_true", help="save each screen in light and dark")


@pytest.fixture(scope="session")
def programs():
    return Programs.find()


@pytest.fixture(scope="session")
def extensions(programs, tmp_path_factory):
    return programs.install_extension(tmp_path_factory.mktemp("editor"))


@pytest.fixture
async def open_window(programs, extensions, project, model, tmp_path, request):
    """Opens `folders` in an editor that has the given environment. It closes before `model` does."""

    async def opened(environ, *, trusted=True, folders=(project,)):
        for folder in folders:
            stack.push_async_callback(end_host, folder, environ)
        editor = code_server(programs, extensions, tmp_path / "profile", environ, trusted=trusted)
        address = await stack.enter_async_context(editor)
        playwright = await stack.enter_async_context(async_playwright())
        browser = await playwright.chromium.launch(executable_path=programs.chromium, args=["--disable-gpu"])
        stack.push_async_callback(browser.close)
        # A spinner would keep a core busy with software rendering.
        size = {"width": 1280, "height": 900}
        page = await browser.new_page(viewport=size, color_scheme="dark", reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_MS)
        stack.push_async_callback(page.screenshot, path=SCREENSHOTS / "last" / f"{request.node.name}.png")
        await page.goto(f"{address}?{query(folders, tmp_path)}")
        window = Window(page, screenshots=request.config.getoption("--screenshots", False))
        if trusted:
            await window.ready()
        return window

    async with AsyncExitStack() as stack:
        yield opened


def query(folders, scratch):
    if len(folders) < 2:
        return f"folder={quote(str(folders[0]))}" if folders else "ew=true"
    workspace = scratch / "several.code-workspace"
    workspace.write_text(json.dumps({"folders": [{"path": str(folder)} for folder in folders]}))
    return f"workspace={quote(str(workspace))}"
