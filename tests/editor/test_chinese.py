"""Goes through the screens in a real editor whose display language is Chinese."""

import json
import re

import pytest
from playwright.async_api import expect

from flower_ls.testing import call, error, in_session, say, story
from tests.editor.hold import Hold
from tests.editor.programs import ROOT, end_host
from tests.editor.test_reload import AN_HOUR_LATER
from tests.editor.test_troubles import COORDINATOR
from tests.lines import GREETS, goal, ruling, script

pytestmark = [
    pytest.mark.editor,
    pytest.mark.soak,
    pytest.mark.xdist_group("editor"),
    pytest.mark.timeout(900),
]

ZH = {
    english: chinese
    for path in ("translations/host.zh-cn.json", "translations/panel.zh-cn.json", "package.nls.zh-cn.json")
    for english, chinese in json.loads((ROOT / "editor/vscode" / path).read_text()).items()
}


async def look(window, name):
    """The panel shows no English text that has a translation, except in what the server or a model wrote."""
    leaves = window.panel.locator("main :not(.markdown *, .tool-name, :has(*))")
    await expect(leaves.first).to_be_attached()  # the panel loads apart from the rest of the window
    texts = await leaves.all_text_contents()
    assert texts
    assert not [text for text in map(str.strip, texts) if ZH.get(text, text) != text]
    await window.screenshot(f"chinese-{name}")


async def run(window, command):
    await window.run(f"Flower: {ZH[f'command.{command}']}")


async def press(window, label):
    await window.button(ZH[label]).click()


async def test_from_the_start_to_the_commit(open_window, project, model, environ, git):
    story.create_project(project, cheat=True)
    git("add", ".")
    git("commit", "-q", "--allow-empty", "-m", "Add the orders")
    model.script = dict(story.script(cheat=True))
    workers = Hold(model, "worker", when=lambda request: request.position == 2)
    third_round = Hold(model, "coordinator", when=lambda request: "in round 2" in request.latest)
    window = await open_window(environ, language="zh-cn")

    await window.flower_tab.click()
    await window.panel.get_by_label(ZH["The task"], exact=True).fill(story.PROMPT)
    await look(window, "start")
    await press(window, "Start Task")
    await expect(window.status_bar).to_contain_text(ZH["Needs your answer"])
    await look(window, "question")
    await window.button("To standard output").click()
    await expect(window.button(ZH["Approve"])).to_be_visible()
    await run(window, "editGoal")
    await expect(window.page.locator(".codelens-decoration a").first).to_be_visible()
    await look(window, "approval")
    await press(window, "Approve")
    await expect(window.panel.locator(".job")).to_have_count(2)
    await run(window, "openInEditor")
    await expect(window.tab.locator(".job")).to_have_count(2)
    await look(window, "workers")
    workers.release()

    await expect(window.panel.get_by_label(ZH["Verdict of round {0}"].format(2))).to_be_visible()
    await look(window, "finding")
    await run(window, "reviewChanges")
    await window.row("test_orders.py").click()
    await expect(window.lens(ZH["Accept"])).to_be_visible()
    await expect(window.page.locator(".review-widget").first).to_contain_text(ZH["command.fixFinding"])
    await look(window, "review")
    third_round.release()
    await expect(window.status_bar).to_contain_text(f"{ZH['Achieved']} · 3/3")
    await window.panel.locator("html").evaluate(AN_HOUR_LATER)
    await window.run("View: Close All Editors")
    await window.flower_tab.click()
    await press(window, "Show Report")
    await expect(window.tab.get_by_role("article", name=ZH["Task Report"])).to_contain_text("Achieved")
    await look(window, "report")
    await hand_over(window)


async def hand_over(window):
    await run(window, "showCost")
    await expect(window.quick_input).to_contain_text(ZH["By role"])
    await expect(window.quick_input).to_contain_text(f"{ZH['Work']} 1")
    await look(window, "cost")
    await window.page.keyboard.press("Escape")
    await press(window, "Undo")
    await window.pick(ZH["All of the task’s changes"])
    await expect(window.dialog).to_contain_text(ZH["Undo the task’s changes to these files?"])
    await look(window, "undo")
    await window.page.keyboard.press("Escape")
    await press(window, "Commit")
    await window.pick(ZH["On the current branch"])
    await expect(window.dialog).to_contain_text(ZH["Edit Message"])
    await look(window, "commit")
    await window.choose("orders.py", ZH["Commit"])
    await expect(window.button(ZH["Open Pull Request"])).to_be_visible()

    await run(window, "new")
    await window.tab.get_by_text(ZH["Queue"], exact=True).click()
    await window.tab.get_by_label(ZH["The task"], exact=True).fill("把订单导出为 JSON")
    await look(window, "new-task")
    await window.tab.get_by_role("button", name=ZH["Add to the Queue"]).click()
    await window.page.get_by_role("button", name=f"{ZH['view.tasks']} Section", expanded=False).click()
    await expect(window.row("把订单导出为 JSON")).to_be_visible()
    await look(window, "queue")


async def test_set_up_and_troubles(open_window, project, model, bare_environ):
    model.script = script(
        goal_setter=goal(GREETS, {"text": "打印出来也好看"}),
        coordinator=list(COORDINATOR),
        worker=in_session(call("Bash", command="echo hello | tee greeting.txt"), say("写好了。")),
        judge=ruling(c2="unachievable"),
        oracle=say("还在等你批准。"),
    ) | {"": say("OK")}
    window = await open_window(bare_environ, language="zh-cn")
    await set_up(window, model)

    await window.question.get_by_label(ZH["Budget"]).fill("1")
    await window.question.get_by_label(ZH["Ask me before each command"]).check()
    await press(window, "Approve")
    await expect(window.button(ZH["Allow once"])).to_be_visible()
    await look(window, "permission")
    await press(window, "Allow once")
    await window.question.get_by_label(ZH["New budget"]).fill("40")
    await look(window, "budget")
    await press(window, "Raise the budget")
    await expect(window.question).to_contain_text(ZH["The goal cannot be met"])
    await look(window, "unachievable")
    await press(window, "Accept the work as it is")
    await expect(window.status).to_contain_text(ZH["1 check needs you"])
    composer = window.panel.locator(".composer textarea")
    await composer.fill("？现在到哪一步了")
    await composer.press("Enter")
    await expect(window.panel.locator(".oracle")).to_contain_text("还在等你批准。")
    await look(window, "oracle")

    model.script["coordinator"] = error(401, "invalid x-api-key")
    await window.panel.get_by_role("radiogroup").get_by_text(ZH["Follow up"]).click()
    await composer.fill("再加一句再见")
    await composer.press("Enter")
    await expect(window.button(ZH["Set Up"])).to_be_visible()
    await look(window, "credential-refused")
    model.script["coordinator"] = error(529, "Overloaded")
    await press(window, "Resume")
    await expect(window.panel.get_by_role("region", name=ZH["The model’s service"])).to_be_visible()
    await look(window, "outage")

    for _ in range(3):
        await window.clear_toasts()
        await end_host(project, bare_environ)
        await expect(window.toast("写一句问候")).to_be_visible()
    await end_host(project, bare_environ)
    await expect(window.button(ZH["Reconnect"])).to_be_visible()
    await look(window, "given-up")


async def set_up(window, model):
    await window.flower_tab.click()
    await run(window, "getStarted")
    await expect(window.page.locator(".gettingStartedContainer")).to_contain_text(
        ZH["walkthrough.demo.title"]
    )
    await look(window, "walkthrough")
    await run(window, "doctor")
    await expect(window.quick_input).to_contain_text(re.compile("credential"))
    await look(window, "doctor")
    await window.page.keyboard.press("Escape")
    await run(window, "start")
    await window.enter(ZH["Start Task"], "写一句问候")
    await expect(window.dialog).to_contain_text(ZH["Flower needs a model to work with."])
    await look(window, "no-credential")
    await window.dialog.get_by_role("button", name=ZH["Set Up"], exact=True).click()
    await expect(window.quick_input).to_contain_text(ZH["A gateway"])
    await look(window, "set-up")
    await window.pick(ZH["A gateway"])
    await window.enter(ZH["Gateway Address"], model.url)
    await window.enter(ZH["Gateway Token"], "made-up-token-0123456789")
    await window.enter(ZH["Gateway Model"], "claude-sonnet-4-6")
