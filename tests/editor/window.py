"""A VS Code window, as a user sees and works it."""

from contextlib import suppress
from pathlib import Path

from playwright.async_api import TimeoutError as PlaywrightTimeout
from playwright.async_api import expect

SCREENSHOTS = Path(__file__).parent / "screenshots"


class Window:
    def __init__(self, page):
        self.page = page
        self._schemes = ["dark", "light"]
        self.panel = page.frame_locator("iframe.webview.ready").frame_locator("#active-frame")
        self.status = self.panel.locator(".header").get_by_role("status")
        self.timeline = self.panel.get_by_role("list", name="Progress")
        self.question = self.panel.locator(".question")
        self.status_bar = page.locator('[id="flower-ls.flower-ls.task"]')
        self.quick_input = page.locator(".quick-input-widget")
        self.input_box = self.quick_input.locator(".quick-input-box input")
        self.flower_tab = page.locator(".activitybar").get_by_role("tab", name="Flower")

    async def ready(self):
        await expect(self.flower_tab).to_be_visible()

    async def run(self, command):
        # A panel that has just been revealed takes the focus late, which closes the palette.
        with suppress(PlaywrightTimeout):
            return await self._run(command, timeout=5000)
        await self.page.keyboard.press("Escape")
        return await self._run(command)

    async def _run(self, command, timeout=None):
        await self.page.locator(".command-center-center").click()
        await self.input_box.fill(f">{command}", timeout=timeout)
        await self.pick(command, timeout)

    async def pick(self, label, timeout=None):
        entry = self.quick_input.locator(".label-name").get_by_text(label, exact=True)
        await entry.first.click(timeout=timeout)

    async def enter(self, title, text):
        await expect(self.quick_input.locator(".quick-input-title")).to_have_text(title)
        await self.input_box.fill(text)
        await self.input_box.press("Enter")

    async def start(self, prompt):
        await self.run("Flower: Start Task")
        await self.enter("Start Task", prompt)

    async def reload(self):
        async with self.page.expect_event("load"):
            await self.run("Developer: Reload Window")
        await self.ready()

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=True)

    def toast(self, text):
        return self.page.locator(".notification-toast", has_text=text)

    def line(self, text):
        """A line of the open file, with its inlay hints."""
        return self.page.locator(".editor-instance .view-line", has_text=text)

    async def top_of(self, locator):
        """The editor draws its lines anew at any time, and one that is caught in between has no box."""
        while (box := await locator.bounding_box()) is None:
            await expect(locator).to_be_visible()
        return box["y"]

    async def screenshot(self, name):
        await self.page.mouse.move(640, 0)
        for scheme in self._schemes:
            await self.page.emulate_media(color_scheme=scheme)
            await expect(self.panel.locator(f"body.vscode-{scheme}")).to_be_attached()
            await self.page.screenshot(path=SCREENSHOTS / f"{name}-{scheme}.png", animations="disabled")
        self._schemes.reverse()  # a change of theme is slow, so the next one starts with this
