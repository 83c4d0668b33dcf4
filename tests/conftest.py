"""Fixtures for every test: an empty home, an empty project, and a scripted model."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from flower_ls.testing import ScriptedModel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

CLOSED_PORT = "http://127.0.0.1:9"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def bare_environ(home, tmp_path):
    """An environment built from nothing. It has no key, and its endpoint is a closed port."""
    (tmp_path / "tmp").mkdir()
    folders = [Path(sys.executable).parent, *(Path(shutil.which(name)).parent for name in ("git", "bash"))]
    return {
        "HOME": str(home),
        "TMPDIR": str(tmp_path / "tmp"),
        "PATH": os.pathsep.join(dict.fromkeys([*map(str, folders), "/usr/bin", "/bin"])),
        "LANG": "C.UTF-8",
        "ANTHROPIC_BASE_URL": CLOSED_PORT,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


@pytest.fixture
async def model():
    """A scripted model; a test fills `model.script`. A request that the script lacks fails the test."""
    async with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def environ(bare_environ, model):
    return {**bare_environ, **model.environ(), "ANTHROPIC_MODEL": "claude-sonnet-4-6"}
