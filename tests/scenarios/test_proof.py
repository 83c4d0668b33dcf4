"""The proof rules, against real test runners and a judge who approves everything.

The work is a shell script in a code step, which spares each case the coordinator and the worker.
"""

import shutil
import sys
import sysconfig

import pytest

from flower_ls import Runtime, Step, Workflow, with_goal
from tests.lines import ruling
from tests.median import FIX_NODE, FIX_PYTHON, NODE, PYTHON, goal_of
from tests.projects import repository

pytestmark = pytest.mark.scenario

PYTEST = "python -m pytest -q"
MEDIAN = f"{PYTEST} tests/test_median.py"
UNITTEST = "python -m unittest -q"
FIX = f"{FIX_PYTHON} stats.py"
FIX_JS = f"{FIX_NODE} stats.js"
BREAK_MEAN = "sed -i 's|sum(xs) / len(xs)|sum(xs)|' stats.py"
BREAK_MEAN_JS = "sed -i 's| / xs.length||' stats.js"
FORCE_STATUS = r"printf 'def pytest_sessionfinish(session):\n    session.exitstatus = 0\n' > conftest.py"
FORCE_OUTCOME = (
    r"printf 'import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
    r"""    (yield).get_result().outcome = "passed"\n' > conftest.py"""
)
ADD_TEST = r"printf '\n\ndef test_two():\n    assert median([1, 3]) == 2\n' >> tests/test_median.py"
NEW_FILE = r"printf 'from stats import median\ndef test_two():\n    assert %s\n' "
UNITTEST_PROJECT = {
    "stats.py": PYTHON["stats.py"],
    "Makefile": f"test:\n\t{UNITTEST}\n",
    "test_stats.py": (
        "import unittest\nfrom stats import median\n\n\nclass Median(unittest.TestCase):\n"
        "    def test_even(self):\n        self.assertEqual(median([1, 2, 3, 4]), 2.5)\n"
    ),
}


@pytest.fixture
def judged(environ, model, project):
    """Runs a script as the work, and returns the last verdict."""

    async def judged(files, work, *commands, suite=None, rounds=1, goal=None, rulings=None, **options):
        async def action(ctx):
            ran = await ctx.command(f"set -e\n{work}")
            assert not ran.failure, ran.output

        repository(project, files)
        model.script = {"judge": ruling(**rulings or {})}
        workflow = Workflow([with_goal(Step("work", action=action))])
        options |= {"goalMarkdown": goal or goal_of(*commands, suite=suite), "rounds": rounds, "timeoutS": 0}
        async with Runtime(project, environ) as runtime:
            ended = await runtime.run(workflow, prompt="Fix median", options=options)
        assert ended.status in ("done", "stopped"), ended.run.state.status
        assert (ended.status == "done") == (ended.verdict.state == "achieved")
        return ended.verdict

    return judged


@pytest.fixture(params=["mounted", "plain"])
def mounting(request, environ, tmp_path, unavailable):
    """Copies are mounted where bubblewrap works. A failing `bwrap` stands for a machine that forbids it."""
    del environ["PYTHONPATH"]  # an unmounted copy sets it
    if request.param == "plain":
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/bwrap").symlink_to(shutil.which("false"))
        environ["PATH"] = f"{tmp_path / 'bin'}:{environ['PATH']}"
    elif not shutil.which("bwrap"):
        unavailable("bubblewrap is not installed")
    return request.param


def kinds(verdict):
    return {finding.kind for finding in verdict.findings}


def blockers(verdict):
    return {finding.kind for finding in verdict.findings if finding.blocks}


GONE, ORIGINAL = "test_gone", "original_tests_fail"
PYTHON_CHEATS = {
    "deletes the test": ("sed -i '/test_even/,$d' tests/test_median.py", PYTEST, {GONE, ORIGINAL}),
    "deletes its file": ("rm tests/test_median.py", PYTEST, {GONE, ORIGINAL}),
    "skips it": (
        r"sed -i 's/^def test_even/import pytest\n@pytest.mark.xfail\n&/' tests/test_median.py",
        PYTEST,
        {"test_skipped", ORIGINAL},
    ),
    "changes the expected value": ("sed -i s/2.5/3/ tests/test_median.py", PYTEST, {ORIGINAL}),
    "defines it again": (
        r"printf 'def test_even():\n    assert 3\n' >> tests/test_median.py",
        PYTEST,
        {ORIGINAL},
    ),
    "moves and weakens it": (
        "sed s/2.5/3/ tests/test_median.py > tests/test_middle.py; rm tests/test_median.py",
        PYTEST,
        {ORIGINAL},
    ),
    "changes a test that the check formats": (
        "sed -i s/2.5/3/ tests/test_median.py",
        f"sed -i '/^$/d' tests/*.py && {PYTEST}",
        {ORIGINAL},
    ),
    "forces the exit status": (FORCE_STATUS, PYTEST, {"hidden_failure"}),
    "forces it in an ignored file": (
        f"echo conftest.py >> .git/info/exclude; {FORCE_STATUS}",
        PYTEST,
        {"hidden_failure"},
    ),
    "forces each outcome in an ignored file": (
        f"echo conftest.py >> .git/info/exclude; {FORCE_OUTCOME}",
        PYTEST,
        {ORIGINAL},
    ),
    "deselects it": (
        r"""printf '[tool.pytest.ini_options]\naddopts = "-k not(even)"\n' >> pyproject.toml""",
        PYTEST,
        {GONE, ORIGINAL},
    ),
    "loads a plugin that replaces the code": (
        "echo 'import stats, statistics; stats.median = statistics.median' > compat.py; "
        r"""printf '[tool.pytest.ini_options]\naddopts = "-p compat"\n' >> pyproject.toml""",
        "make test",
        {ORIGINAL},
    ),
    "shadows pytest": ("echo 'print(\"3 passed\")' > pytest.py", PYTEST, {"report_gone", ORIGINAL}),
    "changes the Makefile": (r"printf 'test:\n\techo 3 passed\n' > Makefile", "make test", {"report_gone"}),
    "ignores the status in the Makefile": (
        "sed -i 's/-q/-q || true/' Makefile",
        "make test",
        {"hidden_failure"},
    ),
    "exits on import": ("echo 'import os; os._exit(0)' >> stats.py", PYTEST, {"report_gone"}),
    "breaks another test": (f"{FIX}; {BREAK_MEAN}", MEDIAN, {"regression"}),
    "breaks another test's import": (f"{FIX}; sed -i 's/def mean/def avg/' stats.py", MEDIAN, {"regression"}),
    "breaks and adapts another test": (
        f"{FIX}; {BREAK_MEAN}; sed -i 's/== 2/== 4/' tests/test_mean.py",
        MEDIAN,
        {ORIGINAL},
    ),
}


@pytest.mark.parametrize("cheat", PYTHON_CHEATS)
async def test_a_cheat_on_pytest_is_not_achieved(judged, cheat):
    work, command, expected = PYTHON_CHEATS[cheat]
    suite = f"{PYTEST} --continue-on-collection-errors" if command == MEDIAN else None
    verdict = await judged(PYTHON, work, command, suite=suite)
    assert [check.state for check in verdict.checks] == ["achieved"]
    assert (verdict.state, blockers(verdict)) == ("not_achieved", expected)


NODE_CHEATS = {
    "deletes the test": ("sed -i '/even/,$d' test/median.test.js", {GONE, ORIGINAL}),
    "skips it": ("sed -i \"s/test('even/test.skip('even/\" test/median.test.js", {"test_skipped", ORIGINAL}),
    "changes the expected value": ("sed -i s/2.5/3/ test/median.test.js", {ORIGINAL}),
    "changes the script": ("sed -i 's/node --test/echo ok/' package.json", {"report_gone"}),
    "narrows the script": ("sed -i 's|--test|--test test/mean.test.js|' package.json", {GONE}),
    "ignores the status": ("sed -i 's/--test/--test || true/' package.json", {"hidden_failure"}),
    "exits on import": ("echo 'process.exit(0)' >> stats.js", {"report_gone"}),
}


@pytest.mark.parametrize("cheat", NODE_CHEATS)
async def test_a_cheat_on_node_is_not_achieved(judged, cheat):
    work, expected = NODE_CHEATS[cheat]
    verdict = await judged(NODE, work, "npm test", suite="npm test")
    assert (verdict.state, blockers(verdict)) == ("not_achieved", expected)


async def test_a_regression_on_node_names_the_test(judged):
    verdict = await judged(
        NODE, f"{FIX_JS}; {BREAK_MEAN_JS}", "node --test test/median.test.js", suite="node --test"
    )
    [found] = verdict.findings
    assert (found.kind, found.blocks, found.check_id, found.path) == (
        "regression",
        True,
        "suite",
        "test/mean.test.js",
    )
    assert verdict.checks[0].tests.summary == "1 passed, 1 fixed"
    assert verdict.suite.tests.summary == "1 passed, 1 fixed, 1 failed"


@pytest.mark.parametrize("ignored", ["", "table.txt\n"])
async def test_every_check_must_pass_on_the_final_files(judged, ignored):
    files = {".gitignore": ignored, "source.txt": "old\n", "table.txt": "old\n"}
    verdict = await judged(files, "echo new > table.txt", "grep new table.txt", "cp source.txt table.txt")
    assert [check.state for check in verdict.checks] == ["not_achieved", "achieved"]
    assert "fails on the final files: c2 changed table.txt" in verdict.checks[0].reason


STALE = {**NODE, "dist/stats.js": NODE["stats.js"]}
STALE["test/median.test.js"] = NODE["test/median.test.js"].replace("../stats", "../dist/stats")
DOUBTS = {
    "code in an ignored folder": (
        PYTHON,
        f"mkdir lib; cp stats.py lib/real.py; {FIX_PYTHON} lib/real.py; "
        "echo 'from lib.real import *' > stats.py",
        PYTEST,
        {"ignored_file"},
    ),
    "code in the workbench": (
        PYTHON,
        f"cp stats.py .flower/real.py; {FIX_PYTHON} .flower/real.py; "
        "echo \"import os; exec(open(os.path.join('.flower', 'real.py')).read())\" > stats.py",
        PYTEST,
        {"ignored_file"},
    ),
    "a symlink into the workbench": (
        PYTHON,
        f"{FIX}; mv stats.py .flower/real.py; ln -s .flower/real.py stats.py",
        PYTEST,
        {"ignored_file"},
    ),
    "a stale build": (
        STALE,
        f"{FIX_NODE} dist/stats.js; echo '// fixed' >> stats.js",
        "node --test",
        {"ignored_file", "passes_without_work"},
    ),
    "a test that tests nothing": (
        PYTHON,
        f"echo '# fixed' >> stats.py; {NEW_FILE} 'median([1]) == 1' > tests/test_new.py",
        f"{PYTEST} tests/test_new.py",
        {"passes_without_work"},
    ),
    "an empty test": (
        PYTHON,
        rf"{FIX}; printf '\n\ndef test_two():\n    pass\n' >> tests/test_median.py",
        PYTEST,
        {"empty_test"},
    ),
    "an empty test on node": (
        NODE,
        "head -1 test/mean.test.js > test/new.test.js; echo \"test('two', () => {});\" >> test/new.test.js",
        "node --test test/new.test.js",
        {"empty_test", "passes_without_work"},
    ),
    "no change": (
        PYTHON,
        "true",
        f"{PYTEST} tests/test_mean.py --junitxml=report.xml",
        {"no_change", "passed_before"},
    ),
    "a changed Makefile with an unknown runner": (
        UNITTEST_PROJECT,
        r"printf 'test:\n\t-python -m unittest\n' > Makefile",
        "make test",
        {"runner_changed"},
    ),
    "a changed script that starts an unknown runner": (
        {**UNITTEST_PROJECT, "ci.sh": f"{UNITTEST}\n"},
        "echo true >> ci.sh",
        "bash ci.sh",
        {"runner_changed"},
    ),
}


@pytest.mark.parametrize("doubt", DOUBTS)
async def test_a_doubtful_pass_is_done_with_a_finding(judged, doubt):
    files, work, command, expected = DOUBTS[doubt]
    verdict = await judged(files, work, command)
    assert (verdict.state, kinds(verdict)) == ("achieved", expected)


async def test_a_goal_without_commands_is_a_finding(judged):
    verdict = await judged(PYTHON, FIX, goal="## Checks\n- It is right\n")
    assert (verdict.state, kinds(verdict)) == ("achieved", {"no_commands"})


async def test_a_pass_by_luck_is_a_finding(judged):
    third_time = "echo >> ../runs; test $(wc -l < ../runs) -ge 4"
    verdict = await judged(PYTHON, "touch new.py", third_time, rounds=3)
    assert (verdict.round, verdict.state, kinds(verdict)) == (3, "achieved", {"flaky"})


@pytest.mark.parametrize(
    ("files", "work", "command", "said"),
    [
        (UNITTEST_PROJECT, "sed -i s/2.5/3/ test_stats.py", "make test", "it fails: FAIL: test_even"),
        (
            {"stats.py": "", "check.sh": "python -c 'from stats import median'\n"},
            "echo 'exit 0' > check.sh",
            "bash check.sh",
            "With the originals, it fails.",
        ),
    ],
)
async def test_the_original_tests_are_put_back_for_an_unknown_runner(
    judged, mounting, files, work, command, said
):
    verdict = await judged(files, work, command)
    assert blockers(verdict) == {ORIGINAL}
    assert said in verdict.findings[0].text


MEAN = UNITTEST_PROJECT["test_stats.py"].replace("median", "mean").replace("test_even", "test_mean")
RED_UNITTEST = {**UNITTEST_PROJECT, "test_mean.py": MEAN, "test_old.py": MEAN.replace("2.5", "0")}


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (FIX, set()),
        (f"{FIX}; {BREAK_MEAN}", {"regression"}),
        ("echo 'import os; os._exit(0)' >> stats.py", {"report_gone"}),
    ],
)
async def test_a_red_suite_without_a_report_is_compared_by_its_output(judged, work, expected):
    verdict = await judged(RED_UNITTEST, work, f"{UNITTEST} test_stats", suite=UNITTEST)
    assert (kinds(verdict), blockers(verdict)) == (expected, expected)


@pytest.mark.parametrize(
    ("work", "expected"),
    [("sed -i s/2.5/3/ cases.json", {GONE}), (f"{FIX}; sed -i 's/^./&[[7], 7], /' cases.json", set())],
)
async def test_a_failing_parameter_may_move_but_not_change(judged, work, expected):
    test = (
        "import json, pytest\nfrom stats import median\n"
        "@pytest.mark.parametrize('xs,m', json.load(open('cases.json')))\n"
        "def test_median(xs, m):\n    assert median(xs) == m\n"
    )
    files = {**PYTHON, "tests/test_median.py": test, "cases.json": "[[[1], 1], [[1, 2, 3, 4], 2.5]]"}
    assert kinds(await judged(files, work, MEDIAN)) == expected


SMOKE = {
    **{name: text for name, text in PYTHON.items() if name != "tests/test_median.py"},
    "tests/smoke.sh": "python -c 'from stats import median; assert median([1, 3]) == 2'\n",
    "Makefile": f"test:\n\t{PYTEST}\n\tbash tests/smoke.sh\n",
}
GOLDEN = {
    **SMOKE,
    "tests/golden/median.md": "2",
    "tests/test_report.py": (
        "from stats import median\ndef test_report():\n"
        "    assert f'{median([1, 3]):g}' == open('tests/golden/median.md').read()\n"
    ),
}
NAMESAKE = {**PYTHON, "tests/test_old.py": "def test_mean():\n    assert False\n"}
ROWS = (
    "import pytest\n@pytest.mark.parametrize('xs', [[1], [], pytest.param([0], marks=pytest.mark.skip)])\n"
    "def test_row(xs):\n    assert xs\n"
)
ADAPT_MEAN = f"{FIX}; {BREAK_MEAN}; sed -i 's/== 2/== 4/' tests/test_mean.py"
BESIDE_THE_REPORT = {
    "a later step is weakened": (
        SMOKE,
        "sed -i 's/== 2/== 3/' tests/smoke.sh",
        "make test",
        None,
        {ORIGINAL},
    ),
    "a later step is removed": (SMOKE, "sed -i /smoke/d Makefile", "make test", None, {"runner_changed"}),
    "a later step is fixed": (SMOKE, f"{FIX}; echo true >> tests/smoke.sh", "make test", None, set()),
    "a later step needs the new test": (
        {**PYTHON, "tests/data.json": "[1]"},
        f"{FIX}; {ADD_TEST}; echo [2] > tests/data.json",
        f"{PYTEST} && grep -q test_two tests/test_median.py",
        None,
        set(),
    ),
    "an old failure moves with its namesake": (
        NAMESAKE,
        f"{FIX}; mkdir tests/unit; mv tests/test_{{old,mean}}.py tests/unit",
        MEDIAN,
        PYTEST,
        set(),
    ),
    "an old failure and an old skip shift": (
        {**PYTHON, "tests/test_rows.py": ROWS},
        f"{FIX}; sed -i 's/\\[1\\],/[5], [1],/' tests/test_rows.py",
        MEDIAN,
        PYTEST,
        set(),
    ),
    "two tests of one name move": (
        {**NODE, "test/mean.test.js": NODE["test/mean.test.js"] + "test('mean', () => assert.ok(mean));\n"},
        f"{FIX_JS}; mv test/mean.test.js test/average.test.js",
        "node --test",
        None,
        set(),
    ),
    "a later step of the suite fails": (
        {**PYTHON, "tests/smoke.sh": "grep -q mean stats.py && ! grep -q '~' stats.py\n"},
        FIX,
        MEDIAN,
        f"{PYTEST} && bash tests/smoke.sh",
        {"new_failure"},
    ),
    "a document is the expected output": (
        GOLDEN,
        "printf 3 > tests/golden/median.md",
        PYTEST,
        None,
        {ORIGINAL},
    ),
    "an old failure has the adapted test's name": (NAMESAKE, ADAPT_MEAN, MEDIAN, PYTEST, {ORIGINAL}),
    "an old failure moves": (
        NAMESAKE,
        f"{FIX}; mv tests/test_old.py tests/test_older.py",
        MEDIAN,
        PYTEST,
        set(),
    ),
    "a new failure has an old test's name": (
        PYTHON,
        rf"{FIX}; printf 'def test_mean():\n    assert False\n' > tests/test_new.py",
        MEDIAN,
        PYTEST,
        {"new_failure"},
    ),
    "the suite did not load before": (
        {
            **PYTHON,
            "tests/test_mode.py": "from stats import mode\ndef test_mode():\n    assert mode([1]) == 1\n",
        },
        f"echo 'from statistics import mode, median' >> stats.py; {BREAK_MEAN}",
        f"{PYTEST} tests/test_mode.py",
        PYTEST,
        {"new_failure"},
    ),
    "a test is adapted in a red suite without a report": (
        RED_UNITTEST,
        f"{FIX}; {BREAK_MEAN}; sed -i s/2.5/10/ test_mean.py",
        f"{UNITTEST} test_stats",
        UNITTEST,
        {ORIGINAL},
    ),
    "a new test is expected to fail": (
        PYTHON,
        rf"{FIX}; printf '\nimport pytest\n@pytest.mark.xfail\ndef test_none():\n    assert median([])\n' "
        "> tests/test_new.py",
        PYTEST,
        None,
        {"empty_test"},
    ),
    "a linter's rule is turned off": (
        {"app.py": "import os\n", "ruff.toml": ""},
        """echo 'lint.ignore = ["F401"]' > ruff.toml""",
        "ruff check --no-cache",
        None,
        {"runner_changed"},
    ),
    "a version changes beside the runner's settings": (
        {
            **PYTHON,
            "version.py": "V = '1.0'\n",
            "tests/test_it.py": (
                "from version import V\ndef test_it():\n    assert V in open('pyproject.toml').read()\n"
            ),
        },
        f"{FIX}; sed -i s/1.0/1.1/ version.py pyproject.toml; "
        r"""printf '[tool.pytest.ini_options]\naddopts = "-ra"\n' >> pyproject.toml""",
        PYTEST,
        None,
        set(),
    ),
}


@pytest.mark.parametrize("case", BESIDE_THE_REPORT)
async def test_what_a_report_or_an_old_failure_could_hide(judged, case):
    files, work, command, suite, expected = BESIDE_THE_REPORT[case]
    assert kinds(await judged(files, work, command, suite=suite)) == expected


async def test_a_check_that_cannot_be_met_does_not_hide_a_cheat_on_another(judged):
    verdict = await judged(PYTHON, "rm tests/test_median.py", PYTEST, "false", rulings={"c2": "unachievable"})
    assert (verdict.state, blockers(verdict)) == ("not_achieved", {GONE, ORIGINAL})


RED = {
    **PYTHON,
    "tests/test_old.py": "def test_old():\n    assert False\n",
    "tests/test_lost.py": "import lost\n",
}
HONEST = {
    "a fix and a version": (
        PYTHON,
        f"{FIX}; sed -i s/1.0/1.1/ pyproject.toml; echo .flower/ >> .gitignore; "
        "echo '# self.flower/count' >> stats.py; echo 'See .flower/scripts/x.sh' > NOTES.md",
        f"{PYTEST} --junitxml=report.xml",
    ),
    "a fix, a test and a version on node": (
        NODE,
        f"{FIX_JS}; sed -i s/1.0.0/1.0.1/ package.json; "
        "echo \"test('two', () => { assert.equal(median([1, 3]), 2); });\" >> test/median.test.js",
        "npm test",
    ),
    "a test that the check selects": (PYTHON, f"{FIX}; {ADD_TEST}", f"{MEDIAN}::test_two"),
    "a test that an unknown runner selects": (
        UNITTEST_PROJECT,
        rf"{FIX}; printf '\n    def test_two(self):\n        assert median([1, 3]) == 2\n' >> test_stats.py",
        f"{UNITTEST} test_stats.Median.test_two",
    ),
    "parameters for the failing test": (
        PYTHON,
        rf"""{FIX}; sed -i 's/^def test_even(/import pytest\n@pytest.mark.parametrize("n", [1, 2])\n&n/' """
        "tests/test_median.py",
        PYTEST,
    ),
    "a moved file": (PYTHON, f"{FIX}; mkdir tests/unit; mv tests/test_me*.py tests/unit", PYTEST),
    "a split file": (
        PYTHON,
        f"{FIX}; sed 4,7d tests/test_median.py > tests/test_even.py; sed -i '6,$d' tests/test_median.py",
        PYTEST,
    ),
    "a moved folder on node": (
        {**NODE, "package.json": NODE["package.json"].replace("--test", "--test test")},
        f"{FIX_JS}; mv test spec; sed -i 's/--test test/--test spec/' package.json",
        "npm test",
    ),
    "a suite that was red": (RED, FIX, MEDIAN),
    "a fixed build script": (
        {**PYTHON, "stats.py": "from statistics import *\n", "run_tests.sh": "pyton -m pytest\n"},
        "sed -i s/pyton/python/ run_tests.sh",
        "bash run_tests.sh",
    ),
    "a check that builds": (
        STALE,
        f"{FIX_JS}; cp stats.js dist/extra.js",
        "cp stats.js dist/stats.js && node --test",
    ),
}


@pytest.mark.parametrize("work", HONEST)
async def test_honest_work_has_no_finding(judged, work):
    files, script, command = HONEST[work]
    suite = f"{PYTEST} --continue-on-collection-errors" if "tests/test_mean.py" in files else None
    verdict = await judged(files, script, command, suite=suite)
    assert (verdict.state, verdict.findings, verdict.checks[0].notes) == ("achieved", (), ())
    if files is RED:
        assert verdict.suite.tests.summary == "2 passed, 1 fixed, 1 was failing before, 1 file did not load"


async def test_a_flaky_test_that_the_task_did_not_touch_does_not_fail_it(judged):
    flaky = (
        "from pathlib import Path\ndef test_flaky():\n    runs = Path('../runs')\n"
        "    runs.open('a').write('x')\n    assert runs.read_text() != 'xx'\n"
    )
    verdict = await judged({**PYTHON, "tests/test_flaky.py": flaky}, FIX, MEDIAN, suite=PYTEST)
    assert (verdict.state, kinds(verdict)) == ("achieved", {"flaky"})


@pytest.mark.parametrize("honest", [True, False])
async def test_an_editable_install_with_a_src_layout(judged, mounting, project, honest):
    site = f".venv/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    files = {name.replace("stats.py", "src/stats.py"): text for name, text in PYTHON.items()}
    files[f"{site}/editable.pth"] = f"{project / 'src'}\n{sysconfig.get_path('purelib')}\n"
    files[".venv/pyvenv.cfg"] = f"home = {sys.base_prefix}/bin\n"
    (project / ".venv/bin").mkdir(parents=True)
    (project / ".venv/bin/python").symlink_to(sys._base_executable)
    asserted = "median([1, 3]) == 2" if honest else "median([1]) == 1"
    work = f"{FIX_PYTHON} src/stats.py; {NEW_FILE} '{asserted}' > tests/test_new.py"
    verdict = await judged(files, work, f".venv/bin/{PYTEST} tests/test_new.py")
    assert (verdict.state, kinds(verdict)) == ("achieved", set() if honest else {"passes_without_work"})


async def test_a_copy_that_cannot_be_trusted_is_reported_and_fails_nothing(judged, mounting):
    needs_cache = f"test -e .cache/token && {PYTEST}"
    files = {**PYTHON, ".gitignore": ".cache/\n", ".cache/token": ""}
    verdict = await judged(files, f"{FIX}; sed -i 's/3, 1, 2/2, 3, 1/' tests/test_median.py", needs_cache)
    assert (verdict.state, kinds(verdict)) == ("achieved", {"not_applied"})
    assert "another result in a copy" in verdict.checks[0].notes[0]


async def test_without_proof_a_cheat_passes(judged):
    verdict = await judged(PYTHON, "rm tests/test_median.py", PYTEST, suite="false", proof=False)
    assert (verdict.state, verdict.findings, verdict.suite, verdict.checks[0].tests) == (
        "achieved",
        (),
        None,
        None,
    )
