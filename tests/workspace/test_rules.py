"""A project's rule files, and what they import."""

from flower_ls.workspace.rules import nested_names, read_rules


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
    rules, problems = read_rules(project)
    assert list(rules) == ["CLAUDE.md", "docs/my_style_guide.md", "docs/deeper.txt"]
    assert [problem.split()[0] for problem in problems] == ["../outside.md", ".env", "gone.md"]


def test_nested_names(project):
    (project / "a/b").mkdir(parents=True)
    for name in ("CLAUDE.md", "a/AGENTS.md", "a/b/CLAUDE.md"):
        (project / name).write_text("Rules")
    assert nested_names(project, ["a/b/new.py", "x" * 5000, "\0", "..", "."]) == [
        "a/AGENTS.md",
        "a/b/CLAUDE.md",
    ]
    assert nested_names(project, [str(project / "a")]) == ["a/AGENTS.md"]
