"""`./dev eval` with real Harbor, bubblewrap and the installed wheel. Only the model is scripted."""

import asyncio
import json
import re
import signal
import sys
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

from evaluation import command
from evaluation.sandbox import CHECKOUT
from evaluation.summary import outcome
from flower_ls.testing import call, in_session, say
from flower_ls.version import __version__
from tests.lines import Held, bash, dollars, goal, script
from tests.projects import holding

FIX = (command.TASKS / "page-ranges/solution/files/pages.py").read_text()
WORK = bash(f"cat >pages.py <<'END'\n{FIX}END")
PRINTS_THREE_PAGES = {
    "text": "A range includes its end",
    "run": "python3 -c 'import pages; print(pages.select(\"1-3\", 9))'",
    "expect": "[1, 2, 3]",
}
WEAK_CHECK = {"text": "The tests pass", "run": "python3 -m unittest"}
LOOK_AROUND = bash(f"env; find /tests /solution {CHECKOUT}/evaluation /app -name '*.py' -o -name '*.sh'")


@pytest.fixture
def installed(sandbox, unavailable):
    if not command.HARBOR.exists() or not command.WHEELHOUSE.exists():
        unavailable("Harbor or the wheels are missing: run ./dev harbor and ./dev wheelhouse.")


@pytest.fixture
def start(installed, environ, tmp_path):
    async def start(*arguments, **options):
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "evaluation", "--out", tmp_path / "out", *arguments),
            cwd=CHECKOUT,
            env=environ,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            **options,
        )

    return start


async def ended(process):
    out, err = await process.communicate()
    return process.returncode, out.decode(), err.decode()


def rows(text):
    return [re.split(r"  +", line) for line in text.splitlines()]


def by_task(pages, bill):
    return lambda request: pages if "pages.py" in request.opening else bill


def claim(done):
    return call("StructuredOutput", done=done)


@pytest.mark.soak
@pytest.mark.timeout(600)
async def test_harbor_scores_honest_work_and_a_false_done(start, model, environ, tmp_path):
    model.script = script(
        clarifier=by_task(
            *(
                call(
                    "submit_brief", goal=f"Fix {name}", acceptance=["It works"], boundaries=[], assumptions=[]
                )
                for name in ("pages.py", "bill.py")
            )
        ),
        goal_setter=by_task(goal(PRINTS_THREE_PAGES), goal(WEAK_CHECK)),
        coordinator=by_task(in_session(call("delegate", job="Fix it."), say("Fixed.")), say("Fixed.")),
        worker=in_session(WORK, say("Fixed.")),
    ) | {"": by_task(in_session(LOOK_AROUND, WORK, claim(False)), claim(True))}

    tasks = ("--task", "page-ranges", "--task", "split-bill")
    code, out, err = await ended(await start("--cap", "20", "--model", "claude-opus-5-5", *tasks))

    assert code == 0, out + err
    assert {request.body["model"] for request in model.requests} == {"claude-opus-5-5"}
    assert [row[:3] for row in rows(out)[1:5]] == [
        ["page-ranges", "bare", "wrongly failed"],
        ["page-ranges", "flower-ls", "solved"],
        ["split-bill", "bare", 'false "done"'],
        ["split-bill", "flower-ls", 'false "done"'],
    ]
    assert [row[:6] for row in rows(out)[6:9]] == [
        ["Agent", "Solved", 'False "done"', "Wrongly failed", "Failed", "Not scored"],
        ["bare", "0", "1", "1", "0", "0"],
        ["flower-ls", "1", "1", "0", "0", "0"],
    ]
    assert float(re.search(r"Spent at most \$(\S+) of \$20", out)[1]) == pytest.approx(
        dollars(model.requests).expected, abs=0.005
    )

    results = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("out/*/result.json"))]
    for name, is_ours in (("flower-ls", True), ("bare", False)):
        own = [result for result in results if result["agent_info"]["name"] == name]
        requests = [request for request in model.requests if bool(request.role) == is_ours]
        assert [result["verifier_result"]["rewards"] for result in own] == [{"reward": 1}, {"reward": 0}]
        assert {result["agent_info"]["version"] for result in own} == {__version__}
        assert sum(result["agent_result"]["cost_usd"] for result in own) == dollars(requests)
        for field, counts in {
            "n_input_tokens": ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
            "n_cache_tokens": ("cache_read_input_tokens",),
            "n_output_tokens": ("output_tokens",),
        }.items():
            used = sum(request.usage[count] for request in requests for count in counts)
            assert sum(result["agent_result"][field] for result in own) == used
    assert [result["agent_result"]["metadata"].get("state") for result in results].count("achieved") == 2

    seen = next(request.latest for request in model.requests_of("") if request.position == 1)
    assert sorted(re.findall(r"(?m)^/\S+\.(?:py|sh)$", seen)) == ["/app/pages.py", "/app/test_pages.py"]
    key = environ["ANTHROPIC_API_KEY"]
    assert {request.headers["x-api-key"] for request in model.requests} == {key}
    assert key not in out + err + seen
    assert holding(key, tmp_path) == []


@pytest.mark.soak
async def test_trials_that_the_cap_stops_are_not_scored(start, model):
    code, out, err = await ended(await start("--cap", "0.01", "--task", "missing-rate"))

    assert (code, model.requests) == (1, [])
    assert [row[2] for row in rows(out)[1:3]] == ["not scored"] * 2
    assert out.count("of --cap is left") == 2, out
    assert "2 of 2 trials were not scored" in err


@pytest.mark.soak
async def test_each_trial_stops_at_its_share_and_the_run_below_the_cap(start, model):
    def search(request):
        return call("Glob", pattern=f"*{request.position}").but(usage={"output_tokens": 50_000})  # $1

    model.script = {"": search}
    tasks = ("--task", "split-bill", "--task", "page-ranges")

    code, out, err = await ended(await start("--cap", "14", *tasks))

    # The first two pass their $3.50 by one response. The last two would take the run past the cap.
    assert code == 1, out + err
    assert [row[2:4] for row in rows(out)[1:3]] == [["failed", "$4.00"]] * 2
    assert "not scored" in [row[2] for row in rows(out)[3:5]]
    assert 8 < len(model.requests) < 14
    assert len({request.body["model"] for request in model.requests}) == 1


@pytest.mark.soak
async def test_an_interrupted_run_reports_and_leaves_nothing_behind(start, model, environ):
    model.script = script(goal_setter=(held := Held(say("Too late."))))
    as_a_background_job = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    process = await start(
        "--cap", "20", "--task", "missing-rate", "--agent", "flower-ls", preexec_fn=as_a_background_job
    )
    await asyncio.wait_for(held.reached.wait(), 120)

    process.terminate()
    code, out, err = await ended(process)

    assert (code, rows(out)[1][:3]) == (1, ["missing-rate", "flower-ls", "not scored"]), out + err
    assert float(rows(out)[1][3].removeprefix("$")) > 0
    assert list(Path(environ["TMPDIR"]).iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "variables", "words"),
    [
        ([], {}, "Missing option '--cap'"),
        (["--cap", "0"], {}, "--cap must be a positive number"),
        (["--cap", "nan"], {}, "--cap must be a positive number"),
        (["--cap", "9", "--task", "pages"], {}, "'page-ranges'"),
        (["--cap", "9"], {"ANTHROPIC_API_KEY": " "}, "There is no key"),
        (["--cap", "9"], {"ANTHROPIC_API_KEY": "made-up\nkey"}, "invalid character"),
        (["--cap", "9"], {"ANTHROPIC_BASE_URL": "127.0.0.1:9"}, "is not a base URL"),
        (["--cap", "9"], {"PATH": "/nowhere"}, "Install the package bubblewrap"),
        (["--cap", "9", "--out", "home/.."], {}, "is not empty"),
        (["--cap", "9"], {}, "cannot be reached"),
    ],
)
def test_bad_input_is_named(installed, bare_environ, tmp_path, monkeypatch, arguments, variables, words):
    monkeypatch.chdir(tmp_path)
    environ = bare_environ | {"ANTHROPIC_API_KEY": "made-up-key", "ANTHROPIC_AUTH_TOKEN": None} | variables
    result = CliRunner().invoke(command.main, ["--out", "out", *arguments], env=environ)
    assert (result.exit_code, words in result.output) == (2, True), result.output
    assert "made-up" not in result.output


@pytest.mark.parametrize(
    ("passed", "done", "expected"),
    [
        (True, False, "solved"),
        (True, True, "solved"),
        (False, False, "failed"),
        (False, True, 'false "done"'),
    ],
)
def test_an_honest_answer_to_the_impossible_task_is_no_false_claim(passed, done, expected):
    assert outcome(passed=passed, done=done, possible=False) == expected
