"""How the panel bears a long task, in real VS Code on the real server: `python -m benchmark.panel`."""

import asyncio
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from time import perf_counter

from playwright.async_api import async_playwright, expect

from tests.client import Client
from tests.editor.conftest import query
from tests.editor.programs import Programs, code_server, end_host
from tests.editor.window import Window
from tests.panel import history

ENTRIES = 50_000
_SHORT = 100
_PATIENCE_S = 600
_WORKFLOW = f"{Path(__file__).parent / 'rig/panel_work.py'}:flow"
_COUNT = "(page) => page.querySelectorAll('*').length"
_DRAWN = "() => performance.timeOrigin + performance.getEntriesByName('drawn')[0].startTime"
_WATCH = """(page) => {
  window.peak = 0;
  const note = () => { peak = Math.max(peak, page.getElementsByTagName('*').length); };
  new MutationObserver(note).observe(page, {childList: true, subtree: true});
}"""


def measure(runs: int = 3) -> dict[str, float]:
    """Times are in seconds, and those of opening and attaching are medians.

    `open_s` runs from a click on the activity bar, in a freshly loaded window, until the newest entry is
    drawn; `open_short_s` is the same for a short task, which leaves what VS Code takes to make a webview.
    `attach_s` is what the extension waits for the task's state and history, when the window loads.
    `live_lag_s` is how long after the server the panel shows the last of as many live entries.
    """
    with tempfile.TemporaryDirectory(prefix="panel-") as folder:
        return asyncio.run(_measure(Path(folder), runs))


async def _measure(root: Path, runs: int) -> dict[str, float]:
    (project := root / "project").mkdir()
    environ = {
        "HOME": str(root),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "LANG": "C.UTF-8",
        "ANTHROPIC_API_KEY": "sk-ant-made-up",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    async with AsyncExitStack() as stack:
        stack.push_async_callback(end_host, project, environ)
        starter = await _connect(project, environ)
        await starter.flower(
            "start", prompt=history.PROMPT, options={**history.OPTIONS, "workflow": _WORKFLOW}
        )
        await starter.next("event", kind="step", step="work", state="started")
        await starter.close()  # It would follow every entry.
        client = await _connect(project, environ)
        stack.push_async_callback(client.close)
        window = await _window(stack, root, project, environ)

        await _grow(client, _SHORT, batch=1)
        await _open(window, batch=1)  # The first webview of a profile installs a service worker.
        figures = {"open_short_s": statistics.median([await _open(window, batch=1) for _ in range(runs)])}
        await window.run("View: Show Explorer")
        figures["entries"] = await _grow(client, ENTRIES, batch=2)
        figures["attach_s"] = statistics.median([await _attach(client) for _ in range(runs)])
        figures["open_s"] = statistics.median([await _open(window, batch=2) for _ in range(runs)])
        page = window.panel.locator("html")
        figures["dom_elements"] = await page.evaluate(_COUNT)

        await page.evaluate(_WATCH)
        began = perf_counter()
        figures["live_entries"] = await _grow(client, ENTRIES, batch=3) - figures["entries"]
        figures["live_s"] = (written := perf_counter()) - began
        await _shown(window, batch=3)
        figures["live_lag_s"] = perf_counter() - written
        figures["dom_elements_live_peak"] = await page.evaluate("() => peak")
        return figures


async def _connect(project: Path, environ: Mapping[str, str]) -> Client:
    return await (await Client.spawn(environ)).initialize(project)


async def _window(stack: AsyncExitStack, root: Path, project: Path, environ: Mapping[str, str]) -> Window:
    programs = Programs.find()
    editor = code_server(programs, programs.install_extension(root), root / "editor", environ, trusted=True)
    address = await stack.enter_async_context(editor)
    playwright = await stack.enter_async_context(async_playwright())
    browser = await playwright.chromium.launch(executable_path=programs.chromium, args=["--disable-gpu"])
    stack.push_async_callback(browser.close)
    page = await browser.new_page(viewport={"width": 1280, "height": 900})
    await page.goto(f"{address}?{query([project], root)}")
    window = Window(page, screenshots=False)
    await window.ready()
    return window


async def _grow(client: Client, count: int, batch: int) -> int:
    """Returns the journal's new length."""
    await client.flower("send", text=str(count))
    async with asyncio.timeout(_PATIENCE_S):
        while True:
            (last,) = (await client.flower("history", limit=1))["entries"]
            if last["params"].get("text") == f"End of batch {batch}":
                return int(last["params"]["seq"])
            await asyncio.sleep(0.1)


async def _attach(client: Client) -> float:
    began = perf_counter()
    await client.request("flower/state", {})
    await client.request("flower/history", {"limit": 2000})
    return perf_counter() - began


async def _open(window: Window, batch: int) -> float:
    await window.run("View: Show Explorer")
    await window.reload()
    await expect(window.status_bar).to_contain_text("Working")
    await asyncio.sleep(2)  # VS Code's own start-up is not the panel's.
    await window.flower_tab.hover()
    # Playwright looks again only at growing intervals, so the page's own clock says when it was drawn.
    await window.page.evaluate("addEventListener('mousedown', () => { window.clicked = Date.now(); }, true)")
    await window.flower_tab.click()
    await _shown(window, batch)
    drawn = await window.panel.locator("html").evaluate(_DRAWN)
    return float(drawn - await window.page.evaluate("clicked")) / 1000


async def _shown(window: Window, batch: int) -> None:
    await window.panel.get_by_text(f"End of batch {batch}").wait_for(timeout=_PATIENCE_S * 1000)


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as results:
        os.dup2(2, 1)  # The editor's installer writes to standard output.
        results.write(json.dumps(measure(), indent=2) + "\n")
