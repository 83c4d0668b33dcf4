"""Commands that hide their exit status, and jobs whose paths overlap."""

import pytest

from flower_ls.domain.plan import overlap
from flower_ls.domain.shell import hidden_status, words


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
        "server & curl localhost",
        "",
    ],
)
def test_not_hidden(command):
    assert hidden_status(command) is None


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
