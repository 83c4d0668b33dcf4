"""A workspace keeps its state through renames and clean-ups, and no other folder gets at it."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from flower_ls.domain.errors import Refusal
from flower_ls.workspace.identity import establish, find

ESTABLISH = """
import sys
from pathlib import Path
from flower_ls.domain.errors import Refusal
from flower_ls.workspace.identity import establish
print("ready", flush=True)
sys.stdin.read()
try:
    print(establish(Path(sys.argv[1]), Path(sys.argv[2])).id)
except Refusal as refusal:
    print(refusal.code, refusal)
"""


@pytest.fixture
def states(home):
    return home / "state"


def move_across_file_systems(source, target):
    shutil.copytree(source, target)
    shutil.rmtree(source)
    return target


def test_looking_creates_nothing(project, home, states):
    assert find(project, states) is None
    assert [*project.iterdir(), *home.iterdir()] == []


def test_an_established_workspace_is_found_and_invisible_to_git(project, states, git):
    git(project, "init")
    identity = establish(project, states)
    assert identity == (identity.id, states / "workspaces" / identity.id, None)
    assert find(project, states) == establish(project, states) == identity
    assert (project / ".flower/id").read_text().strip() == identity.id
    assert git(project, "status", "--porcelain") == ""
    for folder in (states, states / "workspaces", identity.state):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.parametrize("move", [Path.rename, move_across_file_systems])
def test_the_id_travels_and_a_new_folder_at_the_old_path_is_a_stranger(project, states, git, move):
    git(project, "init")
    identity = establish(project, states)
    moved = move(project, project.with_name("moved"))
    project.mkdir()
    assert find(project, states) is None
    assert establish(project, states).id != identity.id
    assert find(moved, states) == identity


def test_a_symlink_left_at_the_old_path_is_not_an_original(project, states):
    identity = establish(project, states)
    moved = move_across_file_systems(project, project.with_name("moved"))
    project.symlink_to(moved)
    assert find(moved, states) == identity


@pytest.mark.parametrize("original_is", ["untouched", "cleaned", "renamed"])
def test_a_copy_is_a_separate_workspace_and_is_told_so(project, states, original_is):
    identity = establish(project, states)
    copy = shutil.copytree(project, project.with_name("copy"))
    if original_is == "cleaned":
        shutil.rmtree(project / ".flower")
    original = project.rename(project.with_name("old")) if original_is == "renamed" else project
    assert find(copy, states) is None
    separate = establish(copy, states)
    assert separate.id != identity.id
    assert f"copy of the one last seen at {project}" in separate.notice
    assert find(copy, states) == separate._replace(notice=None)
    assert find(original, states).id == identity.id


def test_a_workbench_lost_to_git_clean_is_found_again_even_after_a_rename(project, states, git):
    git(project, "init")
    identity = establish(project, states)
    moved = project.rename(project.with_name("moved"))
    find(moved, states)
    git(moved, "clean", "-xfd")
    found = find(moved, states)
    assert found.id == identity.id
    assert "written back" in found.notice
    assert find(moved, states) == identity
    assert git(moved, "status", "--porcelain") == ""


@pytest.mark.parametrize("clone_name", ["project", "elsewhere"])
def test_a_clone_never_inherits_the_state_even_with_a_committed_id(project, states, git, clone_name):
    git(project, "init")
    identity = establish(project, states)
    git(project, "add", "--force", ".flower")
    git(project, "commit", "-m", "Commit the id")
    git(project.parent, "clone", "--bare", "project", "origin.git")
    shutil.rmtree(project)
    git(project.parent, "clone", "origin.git", clone_name)  # It may well get the freed inode.
    clone = project.with_name(clone_name)
    assert find(clone, states) is None
    fresh = establish(clone, states)
    assert fresh.id != identity.id
    assert "separate workspace" in fresh.notice


def test_another_workspaces_id_does_not_displace_a_folders_own(project, states):
    other = project.with_name("other")
    other.mkdir()
    own, foreign = establish(project, states), establish(other, states)
    shutil.copy2(other / ".flower/id", project / ".flower/id")
    assert find(project, states).id == own.id
    assert find(other, states) == foreign


@pytest.mark.parametrize("planted", [b"../..", b"/etc", b"", b"\xff\0\xfe" * 1000, b"a" * 32])
def test_a_planted_id_is_replaced(project, states, planted):
    (project / ".flower").mkdir()
    (project / ".flower/id").write_bytes(planted)
    (project / ".flower/.gitignore").write_text("!*\n")
    assert find(project, states) is None
    identity = establish(project, states)
    assert identity.id.encode() != planted
    assert identity.state.parent == states / "workspaces"
    assert "names no workspace" in identity.notice
    assert (project / ".flower/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize("link", [".flower", ".flower/id", ".flower/.gitignore", ".flower/notes"])
def test_a_planted_symlink_is_refused_by_name(project, states, link):
    other = project.with_name("other")
    other.mkdir()
    identity = establish(other, states)
    (project / link).parent.mkdir(exist_ok=True)
    (project / link).symlink_to(other / link)
    assert find(project, states) is None
    with pytest.raises(Refusal, match=f"{project / link} is a symbolic link"):
        establish(project, states)
    assert find(other, states) == identity


def test_a_symlink_that_arrives_later_is_refused_too(project, home, states):
    establish(project, states)
    (project / ".flower/notes").symlink_to(home)
    with pytest.raises(Refusal, match="notes is a symbolic link"):
        find(project, states)


def test_a_damaged_record_stops_only_its_own_workspace(project, states):
    record = establish(project, states).state / "workspace.json"
    record.write_text("{")
    with pytest.raises(Refusal, match=f"{record} is damaged"):
        find(project, states)
    other = project.with_name("other")
    other.mkdir()
    assert establish(other, states).notice is None


def start_establishing(project, states, environ, *wrapper):
    command = [*wrapper, sys.executable, "-c", ESTABLISH, project, states]
    process = subprocess.Popen(command, env=environ, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "ready\n"
    return process


def answers(*processes):
    for process in processes:
        process.stdin.close()
    said = set()
    for process in processes:
        with process:
            said.add(process.stdout.read().strip())
    return said


def test_processes_that_establish_at_once_agree(project, states, bare_environ):
    processes = [start_establishing(project, states, bare_environ) for _ in range(4)]
    assert answers(*processes) == {find(project, states).id}
    assert len(list(states.glob("workspaces/*/workspace.json"))) == 1


def test_a_read_only_workspace_is_refused_by_name(project, states, bare_environ):
    project.chmod(0o500)
    bound_by_modes = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    [answer] = answers(start_establishing(project, states, bare_environ, *bound_by_modes))
    assert answer.startswith("storage ")
    assert f"Permission denied: '{project / '.flower'}'" in answer
    assert list(states.glob("workspaces/*/workspace.json")) == []
