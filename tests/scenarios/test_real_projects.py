"""Stories on small real projects, with a model that misbehaves as real ones do."""

import re
import sqlite3
from pathlib import Path

import pytest

from flower_ls.testing import call, in_session, say, together
from tests.lines import dollars, goal, is_repair, ruling, script
from tests.processes import working_in
from tests.projects import create

pytestmark = pytest.mark.scenario


SUITE = {
    "prices.py": "def gross(net):\n    return net + 19\n",
    "test_quick.py": "from prices import gross\nassert gross(200) == 238\n",
    "test_slow.py": "import prices\nprint('test 1 of 900', flush=True)\nopen('../slow', 'a').write('x')\n",
    "test_flaky.py": "open('../flaky', 'a').write('x')\nassert len(open('../flaky').read()) % 2 == 0\n",
}


async def test_a_fix_in_a_project_with_a_slow_and_a_flaky_test(client, model, project):
    create(project, SUITE)
    slow = {"text": "The whole suite passes", "run": "python3 test_slow.py", "timeout": 1500}
    flaky = {"text": "The network test passes", "run": "python3 test_flaky.py", "retries": 1}

    def checks(quick):
        return goal(slow, {"text": "VAT is a percentage", "run": quick}, flaky)

    model.script = script(
        goal_setter=[
            checks("pyhton test_quick.py | tail -3"),
            checks("if pyhton test_quick.py"),
            checks("pyhton test_quick.py"),
        ],
        repair=checks("python3 test_quick.py"),
        coordinator=[
            call("delegate", job="Mend gross()"),
            say("All fixed."),
            together(call("delegate", job="Do it now", **{"continue": "j1"}), call("run_checks", ids=["c2"])),
            say("Now it is."),
        ],
        worker=[
            say("I'll wait for the tests to finish."),
            call("Bash", command="sed -i 's/net + 19/net * 119 \\/\\/ 100/' prices.py; rm -rf __pycache__"),
            say("Mended."),
        ],
    )
    await client.flower("start", prompt="VAT is wrong")
    await client.answer("approval", option="approve")
    assert "python3 test_quick.py" in (await client.answer("approval", option="approve"))["text"]
    assert await client.outcome() == ("done", "achieved")

    _, piped, unparsed, repair = (request.latest for request in model.requests_of("goal_setter"))
    assert (
        "hides its exit status" in piped,
        "does not parse" in unparsed,
        "command not found" in repair,
    ) == (True,) * 3
    assert sum(map(is_repair, model.requests)) == 1
    assert "AssertionError" in model.requests_of("coordinator")[0].opening
    assert "Before the work it failed" in model.requests_of("judge")[0].opening

    first, second = ({check["id"]: check for check in verdict["checks"]} for verdict in client.verdicts)
    assert (first["c1"]["state"], first["c1"]["deferred"], first["c2"]["state"]) == (
        "not_achieved",
        True,
        "not_achieved",
    )
    assert (second["c1"]["state"], second["c3"]["flaky"]) == ("achieved", True)
    assert (project.parent / "slow").read_text() == "xx", "once before the work, and once when it could pass"
    assert client.seen("delta", role="check", checkId="c1")[0]["text"].startswith("test 1 of 900")

    continued = model.requests_of("worker")[1]
    assert (continued.position, "Do it now" in continued.latest) == (1, True)
    assert re.search(
        r'Mended\..*<result id="c2">.*It passed', model.requests_of("coordinator")[3].latest, re.DOTALL
    )
    assert set((await client.flower("getCost"))["byJob"]) >= {"j1", "j2"}


APP = """import http.server, os
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"<h1>Guest book</h1>")
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Page).serve_forever()
"""
FETCH = (
    """python3 -c "import urllib.request as r; print(r.urlopen('http://127.0.0.1:%s/').read().decode())" """
)


async def test_a_web_app_from_nothing_checked_through_its_running_server(client, model, project):
    page = '"$FLOWER_EVIDENCE/page.html"'
    shows = {
        "text": "The page has its title",
        "serve": "python3 app.py",
        "ready": "/",
        "expect": "<h1>Guestbook",
    }
    shows["run"] = f"{FETCH % '$PORT'} > {page} && cat {page}"

    def judge(request):
        port = re.search(r"started on port (\d+)", request.opening)[1]
        appeal = {"run": shows["run"], "expect": "<h1>Guest book"}
        faulty = [
            {
                "id": "c1",
                "state": "not_achieved",
                "reason": "The brief spells it in two words.",
                "appeal": appeal,
            }
        ]
        rules = call("submit_verdict", checks=faulty) if "FAILED" in request.opening else ruling()
        return in_session(call("Bash", command=FETCH % port), rules)

    model.script = script(
        goal_setter=goal(shows),
        worker=in_session(
            call("Write", file_path="app.py", content=APP),
            call("Bash", command="PORT=0 nohup python3 app.py >/dev/null 2>&1 &"),
            say("The server is running, and I have left it up."),
        ),
        judge=judge,
    )
    await client.flower("start", prompt="Build a guest book", options={"approve": False, "rounds": 1})
    question = await client.next("question", kind="appeal")
    assert "two words" in question["text"]
    await client.flower("stop")
    await client.ending()
    await client.flower("answer", questionId=question["questionId"], option="approve")
    await client.flower("resume")
    assert await client.outcome() == ("done", "achieved")

    assert "The service exited" in client.seen("event", kind="check", state="failed")[0]["result"]["failure"]
    ((check,),) = (verdict["checks"] for verdict in client.verdicts)
    assert (client.verdicts[0]["round"], check["original"]["expect"]) == (1, "<h1>Guestbook")
    (evidence,) = check["evidence"]
    assert "Guest book" in Path(evidence).read_text()
    last = model.requests_of("judge")[-1]
    assert (
        evidence in last.opening,
        "changed on appeal" in last.opening,
        "<h1>Guest book" in last.latest,
    ) == (True,) * 3
    assert working_in(project) == []


@pytest.mark.slow
async def test_a_migration_in_twelve_milestones_within_three_rounds(client, model, project):
    tables = [f"t{number:02}" for number in range(1, 13)]
    create(project, {f"old/{table}.csv": f"{table},1\n" for table in tables})
    move = """import os, sqlite3, sys
with sqlite3.connect("new.db") as db:
    db.execute("create table if not exists rows(name)")
    for table in sys.argv[1:]:
        db.execute("insert into rows values (?)", [table])
        os.remove(f"old/{table}.csv")
    print(db.execute("select count(*) from rows").fetchone())
"""
    create(project, {"move.py": move})

    def plan(done):
        return call(
            "update_plan", milestones=[{"text": f"Move {t}", "done": i < done} for i, t in enumerate(tables)]
        )

    def job(table):
        return call("delegate", job=f"Move {table}", paths=["new.db", f"old/{table}.csv"])

    def worker(request):
        table = re.search(r"<job>\nMove (\w+)", request.opening)[1]
        return in_session(call("Bash", command=f"python3 move.py {table}"), say("Moved."))

    lines = [plan(0)]
    for done in (4, 8, 12):
        lines += [
            together(*map(job, tables[done - 4 : done])),
            plan(done),
            say(f"Progress: {done} of 12. Shall I go on?"),
        ]
    lines[5] = lines[5].but(usage={"input_tokens": 40_000})
    lines.insert(6, call("submit_handoff", doing="Two thirds", next="The rest"))
    check = {"text": "Every row is moved", "run": "python3 move.py", "expect": "(12,)"}
    model.script = script(goal_setter=goal(check), coordinator=lines, worker=worker)
    assert await client.run("Migrate to SQLite", window=60_000) == ("done", "achieved")

    assert [verdict["round"] for verdict in client.verdicts] == [1]
    with sqlite3.connect(project / "new.db") as database:
        assert [name for (name,) in database.execute("select name from rows")] == tables
    assert [event["state"] for event in client.seen("event", kind="job")] == ["started", "done"] * 12
    assert "Other jobs own new.db, old/t02.csv" in model.requests_of("worker")[0].opening
    assert len(client.seen("event", kind="nudge")) == 2
    assert "- [x] Move t08\n- [ ] Move t09" in model.requests_of("coordinator")[-1].opening
    assert [milestone.get("done") for milestone in (await client.flower("state"))["milestones"]] == [
        True
    ] * 12


async def test_a_one_line_quick_edit_beside_the_current_task(client, model, project):
    create(
        project,
        {
            "web/page.py": "TITLE = 'Helo'\n",
            "web/AGENTS.md": "Use single quotes. @more.md",
            "web/more.md": "No emoji.",
        },
    )
    edits = [
        call("Bash", command="sed -i s/Helo/Hello/ web/page.py"),
        call("Read", file_path="web/page.py"),
        say("Mended."),
    ]
    model.script = script(worker=edits)
    current = (await client.flower("start", prompt="Greet"))["taskId"]
    await client.next("status", status="waiting")
    before, requests = await client.flower("state"), len(model.requests)

    quick = (await client.flower("start", prompt="Mend the typo", options={"workflow": "quick"}))["taskId"]
    assert await client.outcome() == ("done", "unjudged")
    assert (quick != current, await client.flower("state")) == (True, before)
    assert [request.role for request in model.requests[requests:]] == ["worker"] * 3
    assert (await client.flower("changes", taskId=quick))["files"] == [
        {"path": "web/page.py", "change": "modified"}
    ]
    assert (await client.flower("getCost", taskId=quick))["costUsd"] == dollars(
        model.requests_of("worker")[-3:]
    )
    opening, first, second = model.requests[-1].heard
    assert ["single quotes" in heard and "No emoji" in heard for heard in (opening, first, second)] == [
        False,
        True,
        False,
    ]
    assert (project / "web/page.py").read_text() == "TITLE = 'Hello'\n"
