"""Finds the files that a check depends on: tests, test runner settings, and what its command runs."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache

from flower_ls.domain.bash import expansion
from flower_ls.domain.bash.invocations import Invocation, TooComplex, invocations

_DATA_DIRECTORIES = {
    "testdata", "test_data", "test-data", "expected", "golden", "__fixtures__", "__mocks__", "__snapshots__",
}  # fmt: skip
_TEST_DIRECTORIES = {"test", "tests", "__tests__", "e2e", "androidtest", *_DATA_DIRECTORIES}
_TEST_NAMES = (
    "test_*.* test-*.* test.* tests.* *_test.* *_tests.* *-test.* *-tests.* *_unittest.* *.test.* *.tests.* "
    "*.spec.* *_spec.* *.e2e-spec.* *.cy.* *?Test.* *?Tests.* *?Spec.* *[a-z]IT.java Test[A-Z]*.* "
    "*_SUITE.erl *.bats *.feature *.t *.snap *.golden *.expected *.approved.*"
)
_EXPECTED_DATA = re.compile(
    r"(?:^|[/_.-])(?:expected|golden)(?:[_-](?:out|output|results?))?\.(?:txt|out|json|csv)$"
)
_NO_TESTS = "README* *.pyc .gitkeep .gitignore"
_DOCUMENTS = (".md", ".rst", ".png", ".jpg", ".gif")
"""Among tests, these may be expected output. In `spec/`, or named `test-plan.md`, they are for people."""
_RUNNER_SETTINGS = (
    "conftest.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py .coveragerc jest.config.* "
    "jest.setup.* vitest.config.* vitest.workspace.* vitest.setup.* playwright.config.* cypress.config.* "
    "karma.conf.* .mocharc* ava.config.* .nycrc* .rspec phpunit.xml* nextest.toml *.runsettings "
    "testng.xml pytest.py unittest.py sitecustomize.py usercustomize.py"
)
_PYTHON = "pyproject.toml setup.cfg"
_READS = {
    **dict.fromkeys(("make", "gmake"), "Makefile makefile GNUmakefile *.mk"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "jest", "mocha"), "package.json"),
    **dict.fromkeys(("pytest", "py.test", "tox", "nox", "coverage", "hatch"), _PYTHON),
    **dict.fromkeys(("gradle", "gradlew"), "build.gradle* settings.gradle*"),
    **dict.fromkeys(("mvn", "mvnw"), "pom.xml"),
    **dict.fromkeys(("cmake", "ctest"), "CMakeLists.txt"),
    "cargo": "Cargo.toml",
    "composer": "composer.json",
    "deno": "deno.json deno.jsonc",
    "eslint": "eslint.config.* .eslintrc* .eslintignore",
    "flake8": ".flake8 setup.cfg",
    "just": "justfile Justfile .justfile",
    "mix": "mix.exs",
    "mypy": f"mypy.ini .mypy.ini {_PYTHON}",
    "pyright": "pyrightconfig.json pyproject.toml",
    "rake": "Rakefile",
    "ruff": "ruff.toml .ruff.toml pyproject.toml",
    "task": "Taskfile.yml Taskfile.yaml",
    "tsc": "tsconfig*.json",
    "vitest": "vite.config.* package.json",
}
_INTERPRETERS = {
    "sh",
    "bash",
    "zsh",
    "dash",
    "source",
    ".",
    "python",
    "node",
    "tsx",
    "ruby",
    "perl",
    "php",
    "lua",
}
_INLINE_CODE = {"python": {"-c"}, "node": {"-e", "--eval", "-p", "--print", "-pe"}}
_BYPRODUCTS = (
    "*.log .coverage* coverage coverage.* htmlcov lcov.info .nyc_output junit*.xml report*.xml *-report.* "
    "*.egg-info *.tsbuildinfo .idea .vscode *.swp .pnpm-store .yarn *.lock *-lock.json *-lock.yaml"
)
_INSPECTORS = {
    "[", "[[", "awk", "cat", "cd", "cut", "echo", "false", "find", "git", "grep", "head", "jq", "ls",
    "printf", "rg", "sed", "set", "sort", "stat", "tail", "test", "tr", "true", "wc", "xargs", "exit",
}  # fmt: skip
_LINTERS = re.compile(
    r"\w*lint|ruff|flake8|mypy|pyright|black|isort|prettier|tsc|clippy|vet|(go)?fmt|format|typecheck"
)
_INSTALLS = re.compile(
    r"\b(?:pip3?|uv|poetry|pdm|pipenv|npm|pnpm|yarn|bun|bundle|cargo|make|setup\.py)"
    r"\s+(?:install|sync|ci|develop)\b"
)


def _is_named(path: str, patterns: str) -> bool:
    return any(fnmatchcase(posixpath.basename(path), pattern) for pattern in patterns.split())


def is_test(path: str) -> bool:
    directories = path.lower().split("/")[:-1]
    is_among_tests = any(
        each in _TEST_DIRECTORIES or each.endswith((".tests", ".test")) for each in directories
    )
    if _is_named(path, _NO_TESTS) or (path.endswith(".log") and _DATA_DIRECTORIES.isdisjoint(directories)):
        return False
    is_by_name = not {"spec", "specs"}.isdisjoint(directories) or _is_named(path, _TEST_NAMES)
    return (
        is_among_tests or bool(_EXPECTED_DATA.search(path)) or (is_by_name and not path.endswith(_DOCUMENTS))
    )


def configures_tests(path: str) -> bool:
    return _is_named(path, _RUNNER_SETTINGS)


def configures_linter(path: str) -> bool:
    return any(_is_named(path, names) for program, names in _READS.items() if _LINTERS.fullmatch(program))


def lints(command: str) -> bool:
    return any(map(_lints, _calls(command)))


def _lints(call: Invocation) -> bool:
    return any(map(_LINTERS.fullmatch, (call.program, *call.words[1:3])))


def is_byproduct(path: str) -> bool:
    """Whether it is a log, a report or a tool's own file, which no test should depend on."""
    return any(_is_named(part, _BYPRODUCTS) for part in path.split("/"))


def may_run_tests(command: str) -> bool:
    """False if it only lists, searches or lints files, or runs inline code that names no test."""

    def may_run(call: Invocation) -> bool:
        if set(call.words[1:2]) & _INLINE_CODE.get(call.program.rstrip("0123456789."), set()):
            return bool(re.search("test|spec", call.text))
        return call.program not in _INSPECTORS and not _lints(call)

    return any(map(may_run, _calls(command)))


def installs(command: str) -> bool:
    return bool(_INSTALLS.search(command))


@lru_cache(maxsize=256)
def _calls(command: str) -> tuple[Invocation, ...]:
    calls: list[Invocation] = []
    with suppress(TooComplex):  # The guards refuse such a command, so it runs nothing.
        calls.extend(invocations(command))
    return tuple(calls)


def _use(path: str, call: Invocation) -> str | None:
    def is_meant(word: str) -> bool:
        named = expansion.resolve(word, call.directories[0], expansion.SOME_WORKSPACE)
        if not expansion.is_within(named, expansion.SOME_WORKSPACE):
            return "/" in word and named.endswith(f"/{path}") and not expansion.is_temporary(named)
        named = named.removeprefix(f"{expansion.SOME_WORKSPACE}/")
        return named == path or (
            "*" in named and named.count("/") == path.count("/") and fnmatchcase(path, named)
        )

    first, *rest = call.words
    if "/" in first and is_meant(first):
        return "run"
    if (call.program.rstrip("0123456789.") or ".") in _INTERPRETERS:
        script = next((word for word in rest if not word.startswith("-")), "")
        module = script.replace(".", "/")
        scripts = [script]
        if "-m" in rest:
            scripts = [root + module + ending for root in ("", "src/") for ending in (".py", "/__main__.py")]
        if any(map(is_meant, scripts)):
            return "run"
    if _is_named(path, _READS.get(call.program, "")):
        return "read"
    named = [*rest, *call.inputs]
    return "named" if any(is_meant(word.partition("::")[0].rpartition("=")[2]) for word in named) else None


def use_by(path: str, commands: Sequence[str]) -> tuple[str, str] | None:
    """Returns the most direct use of `path` ("run", "read" or "named"), and the command that makes it."""
    uses = [(use, command) for command in commands for call in _calls(command) if (use := _use(path, call))]
    return min(uses, key=lambda each: ("run", "read", "named").index(each[0]), default=None)
