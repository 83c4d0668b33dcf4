"""A merge keeps both sides' work, or says where it could not."""

import os

import pytest

from flower_ls.workspace.snapshots.merging import has_markers, merge
from flower_ls.workspace.snapshots.trees import MAX_FILE_BYTES
from tests.workspace.folders import lines, write


@pytest.fixture
def tree(snapshots, home):
    """The snapshot of a new folder with these texts."""

    async def tree(files, then=lambda folder: None):
        (folder := home / os.urandom(4).hex()).mkdir()
        for name, text in files.items():
            write(folder, name, text=text)
        then(folder)
        return await snapshots.of(folder).take()

    return tree


async def test_both_sides_changes_are_kept_to_the_byte(snapshots, tree):
    def dos(**changed):
        return lines(**changed).replace("\n", "\r\n").rstrip()

    def private(folder):
        (folder / "both").chmod(0o600)

    base = await tree({"both": dos(), "gone": "0", "same": "0", "becomes": "file"})
    ours = await tree({"both": dos(l1="花"), "gone": "0", "same": "1", "becomes": "file", "mine": "1"})
    theirs = await tree({"both": dos(l9="end"), "same": "1", "becomes/folder": "2"}, private)
    expected = {"both": dos(l1="花", l9="end"), "same": "1", "becomes/folder": "2", "mine": "1"}
    assert await merge(snapshots, base, ours, theirs) == (await tree(expected, private), ())
    assert await snapshots.changes(ours, (await merge(snapshots, base, ours, theirs, ["becomes"])).tree) == [
        ("becomes", "deleted"),
        ("becomes/folder", "added"),
    ]


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "conflicts"),
    [
        ({"f": lines()}, {"f": lines(l2="a")}, {"f": lines(l2="b")}, ("f",)),
        ({"f": lines(l5="\0")}, {"f": lines(l1="a", l5="\0")}, {"f": lines(l5="\0", l9="b")}, ("f",)),
        ({"f": "0"}, {}, {"f": "2"}, ("f",)),
        ({"f": "0"}, {"f": "1"}, {}, ("f",)),
        ({}, {"f": "1"}, {"f": "2"}, ("f",)),
        ({}, {"f": "1"}, {"f/g": "2"}, ("f/g",)),
        ({}, {"f/g": "1"}, {"f": "2"}, ("f",)),
        ({"f": "0"}, {"f": "1"}, {"f/g": "2"}, ("f", "f/g")),
    ],
    ids=["text", "binary", "we delete", "they delete", "both add", "their folder", "our folder", "replaced"],
)
async def test_a_conflict_is_listed_and_stays_ours(snapshots, tree, base, ours, theirs, conflicts):
    trees = [await tree(files) for files in (base, ours, theirs | {"other": "new"})]
    assert await merge(snapshots, *trees) == (await tree(ours | {"other": "new"}), conflicts)


async def test_links_modes_and_uncovered_content_conflict(snapshots, tree):
    def side(number, mode):
        def prepare(folder):
            (folder / "link").symlink_to(f"target{number}")
            (folder / "mode").chmod(mode)
            if number == 2:
                os.truncate(folder / "huge", MAX_FILE_BYTES + 1)

        return tree({"mode": "same", "huge": "small"}, prepare)

    base, ours, theirs = await side(0, 0o644), await side(1, 0o600), await side(2, 0o755)
    assert await merge(snapshots, base, ours, theirs, markers=("a", "b")) == (ours, ("huge", "link", "mode"))


async def test_markers_go_into_texts_only_whatever_the_users_style(snapshots, tree, home):
    write(home, ".gitconfig", text="[merge]\nconflictStyle = diff3\n")
    trees = [await tree({"text": f"top\r\n{side}\r\n", "binary": f"\0{side}"}) for side in "012"]
    merged = await merge(snapshots, *trees, markers=("--workspace", "job\n2"))
    assert merged.conflicts == ("binary", "text")
    text = await snapshots.read(merged.tree, "text")
    assert text == b"top\r\n<<<<<<< --workspace\r\n1\r\n=======\r\n2\r\n>>>>>>> job 2\r\n"
    assert await snapshots.read(merged.tree, "binary") == b"\x001"
    assert has_markers(text)
    assert has_markers(b"half mended\n>>>>>>> job\n")
    assert not has_markers(b"Title\n=======\n>>> prompt\n  <<<<<<< quoted\n")


async def test_a_file_that_they_only_ignore_is_not_deleted(snapshots, tree):
    base = await tree({"data": "mine"})
    merged = await merge(snapshots, base, base, await tree({"data": "mine", ".gitignore": "data\n"}))
    assert await snapshots.read(merged.tree, "data") == b"mine"
