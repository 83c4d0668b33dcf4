"""Commands that hide their exit status, and jobs whose paths overlap."""

import pytest

from flower_ls.domain.plan import overlap
from flower_ls.domain.shell import hidden_status, only_looks, words


@pytest.mark.parametrize(
    "command",
    [
        "pytest || true",
        "pytest || :",
        "pytest || exit 0",
        "pytest > log || echo failed",
        "pytest; true",
        "pytest\nexit 0",
        "pytest | tail -5",
        "cd app && pytest 2>&1 | head > log  # short",
        "(cd app; pytest | tee log)",
        "pytest | tail && echo fine",
        "pytest &",
        "bash -c 'pytest || true'",
        'cd a && sh -lc "pytest | tail"',
        "pytest | tail | sed s/a/b/",
        "pytest; echo done",
        "pytest || true; echo ok",
        "pytest 2>&1 | tail -5; echo $?",
        "pytest || { echo failed; }",
        "pytest || /bin/true",
        "cd a || exit 1; pytest; true",
        "if pytest; then echo ok; else echo bad; fi",
    ],
)
def test_hidden(command):
    assert hidden_status(command)


@pytest.mark.parametrize(
    "command",
    [
        "set -o pipefail; pytest | tail -5",
        "set -e; pytest; exit 0",
        "pytest || exit 1; exit 0",
        "rm -f old || true; pytest",
        "pytest | grep -q passed",
        "grep -q TODO x && exit 1 || true",
        "pytest || { echo failed; exit 1; }",
        "echo '|| true' | grep true",
        './app export "$FLOWER_TMP/out.csv" && head -1 "$FLOWER_TMP/out.csv"',
        "bash -o pipefail -c 'pytest | tail'",
        "bash -ec 'pytest; echo done'",
        "pytest | awk '/FAIL/ { exit 1 }'",
        "server & curl localhost",
        "if pytest; then echo ok; else exit 1; fi",
        "if [ -d a ]; then pytest a; else pytest; fi",
        "sleep 5; echo done",
        "",
    ],
)
def test_not_hidden(command):
    assert hidden_status(command) is None


def test_an_echo_may_carry_the_answer_where_the_output_is_read():
    assert hidden_status("app --bad; echo status $?", reads_output=True) is None


def test_only_looks():
    commands = ["ls -l | head 2>&1", "git status && cat x", "echo x > file", "git stash", "make"]
    assert [only_looks(command) for command in commands] == [True, True, False, False, False]


def test_words():
    assert words("""cd 'sub dir' && cat "x/y.py" """) == ["cd", "sub dir", "cat", "x/y.py"]


@pytest.mark.parametrize(
    ("one", "other", "overlaps"),
    [
        ("src", "./src/app.py", True),
        ("src/*.py", "src/app.py", True),
        (".", "docs", True),
        ("docs/../src/", "src", True),
        ("src", "src2", False),
        ("src/a.py", "src/b.py", False),
    ],
)
def test_overlap(one, other, overlaps):
    assert overlap([one], [other]) == overlap([other], [one]) == overlaps
    assert not overlap([one], [])
