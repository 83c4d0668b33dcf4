"""Fixtures for the tests of snapshots and of what is built on them."""

import subprocess

import pytest

from flower_ls.workspace.snapshots import Snapshots
from tests.workspace.folders import remove, write


@pytest.fixture
def store(home):
    return home / "state/snapshots"


@pytest.fixture
def snapshots(project, store, bare_environ):
    return Snapshots(project, store, bare_environ)


@pytest.fixture
def git(bare_environ):
    def run(folder, *arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        return subprocess.check_output(command, cwd=folder, env=bare_environ, text=True).strip()

    return run


@pytest.fixture
def commit(git):
    def everything(folder):
        git(folder, "init")
        git(folder, "add", "--force", ".")
        git(folder, "commit", "-m", "Everything")

    return everything


@pytest.fixture
def edit(snapshots, project):
    """Sets files to a text, or removes them for None, and gives the snapshot."""

    async def edit(files):
        for name in (name for name, text in files.items() if text is None):
            remove(project / name)
        for name, text in files.items():
            if text is not None:
                write(project, name, text=text)
        return await snapshots.take()

    return edit
