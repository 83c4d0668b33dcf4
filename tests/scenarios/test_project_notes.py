"""What the clarifier found out reaches later roles, and each role's cache lasts as long as it waits."""

import json

import pytest
from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.testing import call, in_session, say, together
from tests.lines import BRIEF, PINNED, WRITE, script, write
from tests.projects import create, repository
from tests.scenarios.test_single_job import alone

pytestmark = pytest.mark.scenario

NOTES = "Run the tests with ./check"


def reads(*paths):
    return together(*(call("Read", file_path=str(path)) for path in paths))


def brief(**more):
    return call("submit_brief", goal="Greet", acceptance=["It greets"], projectNotes=NOTES, **more)


def has_long_cache(request):
    return '"ttl": "1h"' in json.dumps(request.body)


async def test_planners_get_the_files_and_the_others_their_names(client, model, project, tmp_path):
    (tmp_path / "outside.txt").write_text("OUTSIDE")
    unfit = {
        "large.txt": "LARGE\n" * 5000,
        ".env.local": "DOTENV=1",
        "lib/ruled.txt": "RULED",
        "link.txt": "-",
        "ignored.yaml": "IGNORED",
    }
    never = {"denied.txt": "DENIED", "unread.txt": "UNREAD"}
    rules = {
        ".claude/settings.json": '{"permissions": {"deny": ["Read(./denied.txt)"]}}',
        "lib/CLAUDE.md": "Tabs",
        ".gitignore": "*.yaml",
    }
    create(project, {"main.txt": "MAIN", "aside.txt": "ASIDE", **unfit, **never, **rules})

    def submits(_request):
        (project / "link.txt").unlink()
        (project / "link.txt").symlink_to(tmp_path / "outside.txt")
        return brief(files=[str(project / "main.txt"), *unfit, *never, "../outside.txt", ""])

    looks = reads("main.txt", "aside.txt", *unfit, "denied.txt", tmp_path / "outside.txt")
    model.script = script(clarifier=in_session(looks, submits))
    assert await client.run() == ("done", "achieved")

    for role in ("goal_setter", "coordinator", "worker", "judge"):
        opening = model.requests_of(role)[0].opening
        assert [each for each in (NOTES, "main.txt", *unfit) if each not in opening] == []
        assert ("MAIN" in opening) == (role in ("goal_setter", "coordinator"))
        kept_back = ("LARGE", "DOTENV", "RULED", "IGNORED", "OUTSIDE", "outside.txt", "aside.txt", *never)
        assert [each for each in kept_back if each in opening] == []
    assert NOTES not in (await client.note("brief")).read_text()


async def test_what_git_leaves_out_or_a_later_rule_denies_is_only_named(host, client, model, project):
    repository(project, {"[a].txt": "MAIN", "keys/live.txt": "DENIED"})
    create(project, {"prod.env": "PASSWORD", ".git/description": "TOKEN"})
    names = ("[a].txt", "keys/live.txt", "prod.env", ".git/description")
    model.script = alone(clarifier=in_session(reads(*names), BRIEF))
    assert await client.run(clarifyOnly=True) == ("stopped", "clarify_only")
    rule = '{"permissions": {"deny": ["Read(./keys/**)"]}}'
    create(project, {".claude/settings.json": rule, ".gitignore": "*.env"})
    client = await host.restart()
    await client.flower("resume", options={"clarifyOnly": False, "approve": False, "isolate": True})
    assert await client.outcome() == ("done", "achieved")
    for role in ("goal_setter", "worker"):
        opening = model.requests_of(role)[0].opening
        assert [each for each in ("MAIN", "DENIED", "PASSWORD", "TOKEN") if each in opening] == ["MAIN"]
        assert [each for each in names if each not in opening] == []


async def test_a_single_job_overwrites_its_own_text_but_not_the_users(client, model, project):
    create(project, {"greeting.txt": "bye\n"})

    def after_the_user(_request):
        (project / "greeting.txt").write_text("hello, user\n")
        return write("greeting.txt", "hello again\n")

    model.script = alone(
        clarifier=in_session(reads("greeting.txt"), BRIEF),
        worker=[write("greeting.txt", "helo\n"), WRITE, after_the_user, say("Done.")],
    )
    assert await client.run() == ("done", "achieved")
    assert model.requests_of("worker")[2].successes == 2
    assert (project / "greeting.txt").read_text() == "hello, user\n"


async def test_a_single_job_edits_what_it_was_given_but_overwrites_no_later_change(client, model, project):
    create(project, {"greeting.txt": "bye\n", "same.txt": "Old\n", "mine.txt": "Old\n"})

    def after_the_user(_request):
        (project / "mine.txt").write_text("The user's\n")
        edit = call("Edit", file_path="greeting.txt", old_string="bye", new_string="hello")
        return together(edit, write("same.txt", "New\n"), write("mine.txt", "New\n"))

    model.script = alone(
        clarifier=in_session(reads("greeting.txt", "same.txt", "mine.txt"), BRIEF),
        worker=[after_the_user, reads("mine.txt"), write("mine.txt", "Both\n"), say("Done.")],
    )
    assert await client.run() == ("done", "achieved")
    first, refused, read, _ = model.requests_of("worker")
    assert '<file path="greeting.txt">\nbye\n</file>' in first.opening
    assert (refused.successes, "mine.txt has changed" in refused.latest) == (2, True)
    assert ("The user's" in read.latest, (project / "mine.txt").read_text()) == (True, "Both\n")


async def test_the_clarifier_gets_the_long_cache_once_the_user_has_been_slow(client, model, clock):
    model.script = {"clarifier": [*(call("ask", question=f"Question {n}?") for n in range(3)), BRIEF]}
    await client.flower("start", prompt="Greet", options={"clarifyOnly": True})
    for away_s in (60, 600, 60):
        question = await client.next("question", state="open")
        clock.advance(away_s)
        await client.flower("answer", questionId=question["questionId"], text="Yes")
    assert await client.outcome() == ("stopped", "clarify_only")
    assert [has_long_cache(request) for request in model.requests] == [False, False, True, True]


async def test_a_worker_gets_the_long_cache_where_a_check_is_slow(host, client, model):
    async def delegates(_request):
        task = await host.runtime.task()
        task.record(e.CheckEnded(run=replace(task.state.baseline.runs[0], duration_s=400)))
        return call("delegate", job="Write it")

    model.script = script(coordinator=in_session(delegates, say("Finished.")))
    assert await client.run(goalMarkdown=PINNED) == ("done", "achieved")
    assert [has_long_cache(model.requests_of(role)[0]) for role in ("worker", "judge")] == [True, False]
