"""A project's rule files, and what they import."""

import pytest

from flower_ls.workspace.rules import Rules
from tests.projects import create, repository


def test_imports_are_resolved_once_within_the_workspace_and_outside_code(project):
    files = {
        "CLAUDE.md": "@docs/my_style_guide.md, @ada, `@docs/code.md`.\n\n@../outside.md @.env @gone.md",
        "docs/my_style_guide.md": "Style. @deeper.txt @../CLAUDE.md",
        "docs/deeper.txt": "Deeper",
        "docs/code.md": "Only named in code",
        ".env": "SECRET=1",
        "../outside.md": "Outside",
    }
    (project / "docs").mkdir()
    for name, text in files.items():
        (project / name).write_text(text)
    (project / "AGENTS.md").symlink_to("CLAUDE.md")
    rules, problems = Rules(project).read(Rules(project).general())
    assert list(rules) == ["CLAUDE.md", "docs/my_style_guide.md", "docs/deeper.txt"]
    assert [problem.split()[0] for problem in problems] == ["../outside.md", ".env", "gone.md"]


def test_an_import_in_bold_or_with_an_anchor_and_a_rule_with_null_paths(project):
    files = {"CLAUDE.md": "See **@a.md** and @b.md#style", "a.md": "A", "b.md": "B"}
    create(project, files | {".claude/rules/c.md": "---\npaths: null\n---\nC"})
    rules, problems = Rules(project).read(Rules(project).general())
    assert (set(rules), problems) == ({*files, ".claude/rules/c.md"}, [])


def test_nested_names(project):
    (project / "a/b").mkdir(parents=True)
    for name in ("CLAUDE.md", "a/AGENTS.md", "a/b/CLAUDE.md"):
        (project / name).write_text("Rules")
    assert Rules(project).specific(["a/b/new.py", "x" * 5000, "\0", "..", "."]) == [
        "a/AGENTS.md",
        "a/b/CLAUDE.md",
    ]
    assert Rules(project).specific([str(project / "a")]) == ["a/AGENTS.md"]


@pytest.mark.parametrize(
    ("paths", "matched"),
    [
        ('\n  - "src/**/*.{ts,tsx}"\n  - lib/  # a comment', ["src/a/b.tsx", "lib/c.py"]),
        ("\n- '*.py'", ["lib/c.py", "d.py"]),
        (" **/*.{py,tsx}", ["src/a/b.tsx", "lib/c.py", "d.py"]),
        (" src/**, /d.py", ["src/a/b.tsx", "d.py"]),
        (' ["lib/*", "d.p[xy]"]', ["lib/c.py", "d.py"]),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_rule_with_paths_applies_to_those_alone(project, paths, matched, line_end):
    text = f"\ufeff---\ndescription: Some\npaths:{paths}\nother: src/**\n---\nThe rule"
    create(project, {".claude/rules/a.md": text.replace("\n", line_end)})
    (project / ".claude/rules/loop").symlink_to(".")
    rules = Rules(project)
    assert rules.general() == []
    assert [
        path for path in ("src/a/b.tsx", "lib/c.py", "d.py", "e.txt") if rules.specific([path])
    ] == matched


def test_rules_above_the_repository_and_other_files_above_the_workspace_stay_out(project):
    create(project.parent, {"CLAUDE.md": "Outside"})
    repository(
        project, {"app/CLAUDE.md": "@../guide.md @../secret.txt", "guide.md": "Guide", "secret.txt": "No"}
    )
    rules = Rules(project / "app")
    texts, problems = rules.read(rules.general())
    assert (list(texts), len(problems)) == (["CLAUDE.md", "../guide.md"], 1)
