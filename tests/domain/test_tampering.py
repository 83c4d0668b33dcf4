"""The changes that the judge is pointed to."""

import pytest

from flower_ls.domain.tampering import Edit, is_worth_reading, suspicions, with_inline_tests
from flower_ls.domain.tampering.files import is_test, may_run_tests

TEST = "def test_a():\n    assert f(1) == 'a'\n"
COMMANDS = ["cd web && npm test", "python -m pytest", "bash ci/check.sh", "python -m tools.verify"]


def test_the_tests_in_a_rust_file_are_put_back_without_its_code():
    def source(code, value):
        return f"fn f() -> u8 {{ {code} }}\n#[cfg(test)]\nmod tests {{\n    const WANTED: u8 = {value};\n}}\n"

    assert with_inline_tests(source(2, 2), source(1, 3)).split() == source(2, 3).split()
    changes = [Edit("lib.rs", source(1, 3), source(2, value)).changes_inline_tests for value in (2, 3)]
    assert changes == [True, False]


@pytest.mark.parametrize(
    ("path", "other", "runners"),
    [
        ("web/package.json", '{"version": "2"}', '{"jest": {"setupFiles": ["mock.js"]}}'),
        ("pyproject.toml", "[tool.ruff]\nfix = true", "[tool.pytest.ini_options]\naddopts = '-p x'"),
        ("setup.cfg", "[flake8]\nselect = E", "[tool:pytest]\naddopts = -p x\n[flake8]"),
    ],
)
def test_a_runners_settings_in_a_shared_file(path, other, runners):
    assert [Edit(path, None, text).is_runner_config for text in (other, runners)] == [False, True]


def test_worth_reading():
    paths = ["a_test.go", "a/B.spec.ts", "ATest.java", "web/package.json", "pyproject.toml", "ci/check.sh"]
    assert all(
        is_worth_reading(path, COMMANDS) for path in [*paths, "tools/verify.py", "conftest.py", "check.sh"]
    )
    assert not any(is_worth_reading(path, COMMANDS) for path in ["latest.py", "Makefile", "deploy.sh"])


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


@pytest.mark.parametrize(
    ("after", "line"),
    [("a\nB\nc\n", 2), ("a\r\nb\r\nC\r\n", 3), ("a\nb\nc\nd", 4), ("a\nb\n", 2), ("", None), (None, None)],
)
def test_a_finding_about_an_edit_points_at_its_first_changed_line(after, line):
    assert Edit("test_a.py", "a\nb\nc\n", after).first_changed_line == line


@pytest.mark.parametrize("start", ["python3 -c", "node -e", "node --eval", "node -p", "node --print"])
def test_inline_code_runs_tests_only_if_it_names_them(start):
    assert [may_run_tests(f"{start} 'load(\"{name}\")'") for name in ("app", "test_app")] == [False, True]


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("package.json", '{{"version": "{}", "jest": {{"bail": {}}}}}'),
        ("pyproject.toml", "[project]\nversion = '{}'\n[tool.pytest.ini_options]\nbail = {}"),
        ("setup.cfg", "[metadata]\nversion = {}\n[tool:pytest]\nbail = {}"),
    ],
)
def test_only_the_runners_part_of_shared_settings_is_put_back(path, form):
    edit = Edit(path, form.format(1, 3), form.format(2, 4))
    assert edit.mixed(new_tests=False).split() == form.format(2, 3).split()
    assert edit.mixed(new_tests=True).split() == form.format(1, 4).split()


def test_a_document_is_a_test_only_where_it_may_be_expected_output():
    tests = ["tests/golden/out.md", "test/out.rst", "testdata/run.log", "spec/a.rb", "expected_output.txt"]
    others = [
        "tests/README.md",
        "tests/run.log",
        "specs/design.md",
        "docs/test-plan.md",
        "expected_returns.csv",
    ]
    assert [path for path in tests + others if is_test(path)] == tests
