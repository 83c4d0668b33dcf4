"""Paths as they are typed, and a patch as a person sees it."""

import subprocess

import pytest

from flower_ls.cli.exits import Failure
from flower_ls.cli.values import within
from flower_ls.cli.views import files


@pytest.fixture
def patch(project, bare_environ):
    def git(*arguments):
        return subprocess.run(
            ["git", *arguments], cwd=project, env=bare_environ, check=True, capture_output=True
        ).stdout

    (project / "a b.sql").write_text("-- one\nsame\n")
    (project / "link").write_text("file\n")
    git("init")
    git("add", ".")
    (project / "a b.sql").write_bytes(b"++ two\x1b[2J\r\n\tdiff --git \xff\nsame\n")
    (project / "link").unlink()
    (project / "link").symlink_to("elsewhere")
    (project / "表\n.bin").write_bytes(b"\0\1\2")
    git("add", "-N", "表\n.bin")
    return git("diff", "--binary", "--no-renames")


def test_the_stat_counts_lines_and_not_headers(patch):
    assert [" ".join(each.body.plain.split()) for each in files.stat(patch)] == [
        "a b.sql | 3 ++-",
        "link | 2 +-",
        "表<U+000A>.bin | binary",
        "3 files changed, 3 lines added, 2 removed",
    ]


def test_a_terminal_is_shown_every_character_and_obeys_none(patch):
    rows = {row.plain: row.style for row in files.coloured(patch)}
    assert rows["+++ two<U+001B>[2J<U+000D>"] == rows["+\tdiff --git \\xff"] == "green"
    assert (rows["--- one"], rows["--- a/link"]) == ("red", "bold")
    assert list(rows)[-1].startswith("A binary file")


def test_paths_are_relative_to_the_workspace(project, tmp_path):
    (tmp_path / "alias").symlink_to(project)
    (project / "out").symlink_to(tmp_path)
    typed = ["./src/", "src/../a", str(project / "b"), str(tmp_path / "alias/c"), "out"]
    assert within(project, typed) == ("src", "a", "b", "c", "out")
    assert within(project, []) is within(project, ["a", "."]) is None
    for outside in ("", "..", "../other", str(tmp_path)):
        with pytest.raises(Failure):
            within(project, [outside])
