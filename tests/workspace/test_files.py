"""A file is replaced whole, or not at all."""

import stat

import pytest

from flower_ls.workspace.files import write_atomically


def test_text_is_written_as_utf8_with_its_own_line_ends_into_new_folders(project):
    write_atomically(project / "a/b/notes.md", "花\r\nflower\n")
    assert (project / "a/b/notes.md").read_bytes() == "花\r\nflower\n".encode()
    assert [path.name for path in (project / "a/b").iterdir()] == ["notes.md"]


def test_a_symlink_is_replaced_and_its_target_left_alone(project, home):
    (home / "precious").write_text("mine")
    (project / "notes.md").symlink_to(home / "precious")
    write_atomically(project / "notes.md", "new")
    assert not (project / "notes.md").is_symlink()
    assert (home / "precious").read_text() == "mine"


def test_a_file_keeps_its_mode(project):
    (project / "script").touch(mode=0o700)
    write_atomically(project / "script", "new")
    assert stat.S_IMODE((project / "script").stat().st_mode) == 0o700


def test_the_longest_name_works(project):
    write_atomically(project / ("n" * 255), "text")
    assert (project / ("n" * 255)).read_text() == "text"


def test_a_failure_leaves_no_draft(project):
    (project / "taken").mkdir()
    with pytest.raises(IsADirectoryError):
        write_atomically(project / "taken", "text")
    assert [path.name for path in project.iterdir()] == ["taken"]
