"""Opens the packaged extension in a real VS Code, and ends all that this started."""

import json
import subprocess
from contextlib import AsyncExitStack
from urllib.parse import quote

import pytest
from playwright.async_api import async_playwright, expect

from tests.editor.programs import ROOT, Programs, code_server, end_host, launch_browser
from tests.editor.window import SCREENSHOTS, Window

LINES = [f"line {number}" for number in range(1, 13)]
OLD_ERROR = '{\n  "a": 1,,\n  "b": 2\n}\n'
PICTURE = (ROOT / "editor/vscode/media/icon.png").read_bytes()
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

    async def opened(
        environ, *, trusted=True, folders=(project,), settings=(), size=(1280, 900), language=None
    ):
        for folder in folders:
            stack.push_async_callback(end_host, folder, environ)
        editor = code_server(
            programs, extensions, tmp_path / "profile", environ, trusted=trusted, settings=settings
        )
        address = await stack.enter_async_context(editor)
        playwright = await stack.enter_async_context(async_playwright())
        browser = await launch_browser(playwright, programs.chromium)
        stack.push_async_callback(browser.close)
        # A spinner would keep a core busy with software rendering.
        viewport = dict(zip(("width", "height"), size, strict=True))
        page = await browser.new_page(viewport=viewport, color_scheme="dark", reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_MS)
        await page.set_extra_http_headers({"Accept-Encoding": "identity"})  # or each start compresses VS Code
        stack.push_async_callback(page.screenshot, path=SCREENSHOTS / "last" / f"{request.node.name}.png")
        if language:  # what a language pack sets, without its translation of VS Code's own text
            await page.add_init_script(f"globalThis._VSCODE_NLS_LANGUAGE = {json.dumps(language)}")
        await page.goto(f"{address}?{query(folders, tmp_path)}")
        window = Window(page, screenshots=request.config.getoption("--screenshots", False))
        if trusted:
            await window.ready()
        return window

    async with AsyncExitStack() as stack:
        yield opened


@pytest.fixture
def git(project, environ, tmp_path):
    def run(*command):
        return subprocess.check_output(["git", *command], cwd=project, env=environ, text=True)

    (project / "notes.txt").write_text("\n".join([*LINES, ""]))
    (project / "shop.json").write_text(OLD_ERROR)
    (project / "logo.png").write_bytes(PICTURE)
    for command in (
        "init -qb main",
        "config user.name A",
        "config user.email a@example.com",
        "add .",
        "commit -qm Begin",
        f"clone -q --bare . {tmp_path / 'remote.git'}",
        f"remote add origin {tmp_path / 'remote.git'}",
    ):
        run(*command.split())
    return run


def query(folders, scratch):
    if len(folders) < 2:
        return f"folder={quote(str(folders[0]))}" if folders else "ew=true"
    workspace = scratch / "several.code-workspace"
    workspace.write_text(json.dumps({"folders": [{"path": str(folder)} for folder in folders]}))
    return f"workspace={quote(str(workspace))}"
