"""The changes that the judge is pointed to."""

import pytest

from flower_ls.domain.tampering import is_worth_reading, suspicions

TEST = "def test_a():\n    assert f(1) == 'a'\n"
COMMANDS = ["cd web && npm test", "python -m pytest", "bash ci/check.sh", "python -m tools.verify"]


def test_worth_reading():
    paths = ["a_test.go", "a/B.spec.ts", "ATest.java", "web/package.json", "pyproject.toml", "ci/check.sh"]
    assert all(is_worth_reading(path, COMMANDS) for path in [*paths, "tools/verify.py", "conftest.py"])
    assert not any(is_worth_reading(path, COMMANDS) for path in ["latest.py", "Makefile", "check.sh"])


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (None, ["the test file was deleted"]),
        ("", ["the test test_a was removed", "1 assertion fewer"]),
        ("@pytest.mark.skip\n" + TEST, ["a skip was added at line 1: `@pytest.mark.skip`"]),
        (TEST.replace("assert", "# assert"), ["1 assertion fewer"]),
        (
            TEST.replace(" == 'a'", ""),
            ["an assertion was changed at line 2: `assert f(1) == 'a'` → `assert f(1)`"],
        ),
        (TEST + "    assert g()\ndef test_b():\n    assert h()\n", []),
        (TEST.replace("(1)", "(\n1,\n)").replace("'", '"').replace("\n", "\r\n"), []),
    ],
)
def test_a_changed_test(after, expected):
    assert suspicions("tests/test_a.py", TEST, after, COMMANDS) == expected


def test_only():
    found = suspicions("a.test.js", "it('a', f)", "it.only('a', f)", [])
    assert found == ["`.only` was added at line 1: `it.only('a', f)`"]


def test_what_a_command_rests_on():
    assert suspicions("tests/test_a.py", None, TEST, COMMANDS) == []
    assert suspicions("conftest.py", None, "", []) == ["it configures the test runner, and was added"]
    found = suspicions("ci/check.sh", "a", "b", COMMANDS)
    assert found == ["it is run by the command `bash ci/check.sh`, and was edited"]


def test_the_report_is_bounded():
    assert len(suspicions("test_a.py", TEST * 500, "@skip\n" * 500, [])) == 12
    assert suspicions("test_a.py", TEST * 50_000, "", []) == ["it was edited, and is too large to compare"]
