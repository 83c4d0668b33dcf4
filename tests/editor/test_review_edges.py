"""Reviews a task in a copy that has unusual files, through edits, a reload and a failing commit hook."""

import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from flower_ls.testing import in_session, say
from tests.editor.test_review import judge
from tests.lines import bash, goal, script
from tests.processes import eventually

pytestmark = [pytest.mark.editor, pytest.mark.soak, pytest.mark.xdist_group("editor")]

REVERTED = {  # before and after the work
    "bom.txt": (b"\xef\xbb\xbfa\r\nb", b"\xef\xbb\xbfa\r\nb\r\nc"),
    "converted.txt": (b"a\r\nb\r\n", b"a\nB\n"),
    "latin.txt": (b"a\nna\xefve\n", b"A\nna\xefve\n"),
    "mixed.txt": (b"a\r\nb\nc\r\n", b"A\r\nb\nc\r\n"),
}
WORK = (
    "sed -i 's/^line 2$/second/; s/^line 8$/eighth/' notes.txt; rm shop.json; echo hi > greeting.txt; "
    + "; ".join(f"printf {repr(after)[1:]} > {name}" for name, (_, after) in REVERTED.items())
)
FINDING = {"text": "A number is missing.", "blocking": False, "path": "notes.txt", "line": 12}


@pytest.mark.timeout(600)
async def test_a_review_loses_nothing(open_window, project, model, environ, git):
    for name, (before, _) in REVERTED.items():
        (project / name).write_bytes(before)
    git("add", ".")
    git("commit", "-qm", "Add unusual files")
    model.script = script(
        goal_setter=goal({"text": "The second line is named", "run": "grep second notes.txt"}),
        worker=in_session(bash(WORK), say("Named them.")),
        judge=judge(FINDING),
    )
    window = await open_window(environ, size=(1366, 1200))
    await window.run("Flower: Start Task in a Copy")
    await window.enter("Start Task in a Copy", "Name the lines")
    await window.button("Approve").click()
    await expect(window.status).to_have_text("Done, 1 thing to review")
    await window.panel.get_by_label("Message to the task").press_sequentially("@greet")
    await expect(window.panel.get_by_role("option")).to_have_text(["greeting.txt"])
    await window.button("Review Changes").click()

    copy = Path(re.findall("worktree (.*)", git("worktree", "list", "--porcelain"))[1])
    await revert_hunks(window, copy)
    await comment_edit_and_reload(window)
    await send_comments(window, model)
    await commit_past_a_hook(window, project, git)
    await review_another_task(window, model)
    await undo_and_commit_an_overlap(window, project, git)


async def open_diff(window, name):
    await window.row(name).click()
    await expect(window.page.locator(".tab.active")).to_contain_text(name.partition(",")[0])


def line(window, side, text):
    return window.page.locator(f".editor.{side} .view-line", has_text=text)


async def revert_hunks(window, copy):
    for name, (before, _) in REVERTED.items():
        await open_diff(window, name)
        await window.lens("Revert").click()
        if name in ("latin.txt", "mixed.txt"):
            await window.choose("would change other lines", "Revert File")
        await expect(window.row(name)).to_have_count(0)
        assert (copy / name).read_bytes() == before


async def write_comment(window, text):
    await expect(window.page.locator(".comment-form .monaco-editor.focused")).to_be_visible()
    await window.page.keyboard.insert_text(text)
    await window.page.keyboard.press("Control+Enter")
    await expect(window.page.locator(".review-comment", has_text=text)).to_be_visible()


async def comment_edit_and_reload(window):
    threads = window.page.locator(".review-widget:visible")
    for name, side, code, text in (
        ("shop.json", "original", '"b"', "Keep this."),
        ("notes.txt", "modified", "eighth", "Why not 8th?"),
    ):
        await open_diff(window, name)
        await expect(line(window, side, code)).to_be_visible()
        if side == "modified":  # each of these moves the lines down when it arrives
            await expect(window.page.locator(".editor.modified .line-insert")).to_have_count(2)
            await expect(window.page.locator(".codelens-decoration a", has_text="Accept")).to_have_count(2)
            await expect(threads.filter(has_text=FINDING["text"])).to_be_visible()
        await expect(window.page.locator(f".editor.{side} .comment-range-glyph").nth(2)).to_be_attached()
        await line(window, side, code).hover()
        await window.page.locator(f".editor.{side} .comment-range-glyph.line-hover").click()
        await write_comment(window, text)
    await threads.filter(has_text=FINDING["text"]).get_by_role("button", name="Add a comment").click()
    await write_comment(window, "Use 13.")
    await window.page.locator(".codelens-decoration a", has_text="Accept").last.click()
    await expect(window.lens("Accepted")).to_be_visible()

    await line(window, "modified", "line 5").click()
    await window.page.keyboard.press("Home")
    await window.page.keyboard.insert_text("mine\n")
    await window.run("Flower: Commit")
    await window.choose("Save your changes first?", "Save All")
    await window.choose("You have review comments that are not sent.", "Cancel")
    await expect(line(window, "original", "mine")).to_be_visible()

    await window.reload()
    await expect(threads.filter(has_text="Why not 8th?")).to_be_visible()
    await expect(window.lens("Accepted")).to_be_visible()
    await open_diff(window, "shop.json, Deleted")
    await expect(threads).to_contain_text("Keep this.")


async def send_comments(window, model):
    model.script |= {"coordinator": say("It stays."), "judge": judge()}
    await window.page.locator(".review-widget:visible").get_by_role("button", name="Send Comments").dblclick()
    await expect(window.status).to_have_text("Achieved")
    heard = "\n".join(model.requests_of("coordinator")[-1].heard)
    assert heard.count("Address the review comments on notes.txt, shop.json:") == 1
    assert 'Before your changes, shop.json:3\n```json\n  "b": 2\n```\nKeep this.' in heard
    assert "notes.txt:9\n```plaintext\neighth\n```\nWhy not 8th?" in heard
    assert "notes.txt:13\n```plaintext\nline 12\n```\n> A number is missing.\n\nUse 13." in heard


async def commit_past_a_hook(window, project, git):
    hook = project / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\necho One; echo Two; exit 1\n")
    hook.chmod(0o755)
    await window.run("File: Toggle Auto Save")
    await window.run("Flower: Open Pull Request")
    await window.choose("Commit the task’s changes first?", "Commit")
    await window.choose("Commit 3 files", "Edit Message")
    await expect(window.toast("Edit the commit message")).to_be_visible()
    await window.line("Name the lines").click()
    await window.page.keyboard.press("Control+a")
    for words in ("Name ", "two lines"):
        await window.page.keyboard.insert_text(words)
        await expect(window.line(words)).to_be_visible()
        await window.page.wait_for_timeout(2000)  # Auto Save takes a second, and shows nothing
    await window.page.keyboard.press("Control+s")
    await window.choose("Name two lines", "Commit")
    await expect(window.toast("a hook failed").get_by_role("button", name="Show Log")).to_be_visible()
    hook.unlink()
    await window.run("Flower: Commit")
    await window.choose("Name two lines", "Commit")
    await expect(window.toast("Committed as")).to_be_visible()
    assert git("log", "-1", "--format=%s", "flower/name-the-lines") == "Name two lines\n"


async def review_another_task(window, model):
    model.script = script()
    await window.run("Flower: Quick Edit")
    await window.enter("Quick Edit", "Greet here")
    await expect(window.panel.get_by_role("heading", level=1)).to_contain_text("Greet here")
    await expect(window.status).to_have_text("Finished, not judged")
    diffs = window.page.locator(".tab", has_text="(the task’s changes)")
    await expect(diffs.first).to_be_attached()
    await window.run("Flower: Review Changes")
    await expect(diffs).to_have_count(0)


async def undo_and_commit_an_overlap(window, project, git):
    await expect(window.page.locator(".part.sidebar .title-label")).to_contain_text("Greet here")
    await window.run("Flower: Undo")
    await window.choose("greeting.txt", "Undo")
    await window.run("Flower: Review Changes")
    await expect(window.page.locator(".part.sidebar")).to_contain_text("None of the task’s changes are left.")
    await window.page.locator(".part.sidebar .title-actions").get_by_role("button", name="Redo").click()
    await expect(window.row("greeting.txt, Added")).to_be_visible()

    (project / "greeting.txt").write_text("hello, says the user\n")
    await window.run("Flower: Commit")
    await window.pick("On the current branch")
    await window.choose("Your edits and the task’s overlap", "Continue")
    await window.choose("Commit 1 file on main?", "Commit")
    await eventually(lambda: not git("status", "-s"))
    assert git("show", "main:greeting.txt") == "hello, says the user\n"
