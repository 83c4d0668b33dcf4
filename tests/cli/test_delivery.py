"""report, log, commit and pr in a terminal, and the prompt after a task is done."""

import pytest

from flower_ls.testing import say
from tests.lines import PINNED, bash, script
from tests.projects import create, git, identify, repository

pytestmark = pytest.mark.scenario


async def test_the_morning_after(cli, shared_daemon, model, project, home, tmp_path):
    identify(home)
    repository(project, {"goal.md": PINNED})
    git(tmp_path, "clone", "-q", "--bare", str(project), "remote.git")
    git(project, "remote", "add", "origin", str(tmp_path / "remote.git"))
    model.script = script()
    assert "flower-ls commit" in (await cli.run("Write the greeting", "--goal", "goal.md", "--yes")).out

    assert (await cli.run("report")).out.startswith("# Write the greeting\n\n**Done.** Achieved in round 1")
    await cli.run("report", "--html", str(tmp_path / "page.html"))
    assert "+hello" in (tmp_path / "page.html").read_text()
    assert "+hello" in (await cli.run("report", "--html", "-")).out
    assert "flower-ls commit" in (await cli.run("send", "commit this")).err
    log = (await cli.run("log", "--job", "1")).out
    assert ["Wrote it." in log, "Write greeting.txt" in log, "Finished." in log] == [True, True, False]
    unknown = await cli.run("log", "--role", "painter")
    assert (unknown.code, "It has: coordinator, worker, judge" in unknown.err) == (2, True)

    model.script = {"worker": [bash("echo hello again >greeting.txt"), say("Longer now.")]}
    terminal = await cli.terminal()
    await terminal.expect("Achieved in round 1: 1 of 1 check passed.")
    await terminal.answer("Enter leaves it", "4")
    await terminal.expect("What was built")
    await terminal.answer("Enter leaves it", "Report")
    await terminal.expect("What was built")
    await terminal.answer("Enter leaves it", "3")
    await terminal.answer("a sentence is enough", "Make it longer")
    await terminal.expect("The task's checks still pass.")
    assert (await terminal.end()).code == 0

    create(project, {"mine.txt": "mine"})
    cli.environ["GIT_EDITOR"] = "sed -i 1s/Write/Add/"
    terminal = await cli.terminal()
    await terminal.answer("Enter leaves it", "5")
    await terminal.answer("1-4 picks", "2")
    await terminal.expect("Add the greeting")
    await terminal.answer("1-4 picks", "3")
    await terminal.answer("the branch's name", "two words")
    await terminal.expect("not a valid branch name")
    await terminal.answer("1-4 picks", "3")
    await terminal.answer("the branch's name", "greet")
    await terminal.expect("the new branch greet")
    await terminal.answer("1-4 picks", "y")
    assert (await terminal.end()).code == 0
    assert (
        git(project, "show", "--format=%s%d", "--name-only")
        == "Add the greeting (HEAD -> greet)\n\ngreeting.txt\n"
    )

    preview = await cli.run("pr", "--dry-run")
    assert (preview.out.startswith("**Done, but stale.**"), "Nothing was pushed" in preview.err) == (
        True,
        True,
    )
    assert git(tmp_path / "remote.git", "branch") == "* main\n"

    terminal = await cli.terminal()
    await terminal.answer("Enter leaves it", "Make it shorter")
    model.script = {"worker": say("It is as short as it can be.")}
    await terminal.answer("1-3 picks", "3")  # a quick edit is still offered after the commit
    await terminal.expect("No judge has seen this edit.")
    assert (await terminal.end()).code == 0


async def test_a_commit_that_overlaps_the_users_edit_names_the_flag(cli, shared_daemon, model, project, home):
    identify(home)
    repository(project, {"goal.md": PINNED, "greeting.txt": "hi\n"})
    create(project, {"greeting.txt": "hi there\n"})
    model.script = script(worker=[bash("echo hello there >greeting.txt"), say("Wrote it.")])
    await cli.run("Write the greeting", "--goal", "goal.md", "--yes")

    refused = await cli.run("commit", "--yes")

    assert (refused.code, "`--include PATH`" in " ".join(refused.err.split())) == (1, True)
    await cli.run("send", "Say goodbye too")
    made = await cli.run("commit", "--yes", "--include", "greeting.txt")
    assert (made.code, "has not been acted on" in made.out + made.err) == (0, True)
    assert git(project, "show", "HEAD:greeting.txt") == "hello there\n"
