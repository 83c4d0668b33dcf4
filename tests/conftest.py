"""Fixtures for every test: an empty home, an empty project, and a scripted model."""

import gc
import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

from flower_ls.testing import ScriptedModel
from tests.client import Client
from tests.hosting import HeldClock, LocalHost, server_errors
from tests.processes import gone, is_running
from tests.seed import SEED

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

gc.set_threshold(50_000)  # the default scans the imported libraries' many objects again and again

CLOSED_PORT = "http://127.0.0.1:9"
HAS_FAILED = pytest.StashKey()


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"Sampled with FLOWER_TEST_SEED={SEED}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Removes a passed test's folder. pytest's own setting would also remove it after a fixture's failure."""
    report = yield
    has_failed = item.stash[HAS_FAILED] = report.failed or item.stash.get(HAS_FAILED, False)
    if report.when == "teardown" and not has_failed and (folder := item.funcargs.get("tmp_path")):
        shutil.rmtree(folder, ignore_errors=True)
    return report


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
        # A project's pytest would load the plugins of our own, and start three times slower.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": str(Path(__file__).with_name("startup")),
    }


@pytest.fixture
async def model(clock):
    """A test fills `model.script`. A request that is invalid, or that the script lacks, fails the test."""
    async with ScriptedModel(strict=True, now=clock.now) as scripted:
        yield scripted


@pytest.fixture
def environ(bare_environ, model):
    return {**bare_environ, **model.environ()}


@pytest.fixture
async def connect(environ, project):
    """Starts `flower-ls serve` and initializes it. Afterwards no server may have logged a traceback."""
    clients, daemons = [], []

    async def connect(
        workspace=project, *, daemon=False, environ=environ, program=("-m", "flower_ls"), cwd=None, **params
    ):
        clients.append(
            client := await Client.spawn(
                environ, *([] if daemon else ["--no-daemon"]), program=program, cwd=cwd
            )
        )
        await client.initialize(workspace, **params)
        client.host = psutil.Process(
            (await client.flower("describe"))["pid"] if daemon else client.process.pid
        )
        daemons.append(client.host)
        return client

    yield connect
    logs = [await client.close() for client in clients]
    for host in filter(is_running, daemons):
        host.terminate()
    await gone(*daemons)
    logs += [log.read_text() for log in Path(environ["HOME"]).glob(".local/state/flower/daemons/*.log")]
    assert "Traceback" not in "".join(logs), "".join(logs)


@pytest.fixture
def clock():
    return HeldClock()


@pytest.fixture
async def host(environ, project, clock, caplog):
    """The server in this process, which saves its start-up and lets a test hold its clock."""
    async with LocalHost(project, environ, clock) as local:
        yield local
    assert server_errors(caplog) == []


@pytest.fixture
async def client(host):
    return await host.connect()


@pytest.fixture
def prepared(monkeypatch):
    """Gets an item for each `flower/prepare` that a server in this process has carried out."""
    calls = []
    monkeypatch.setattr("flower_ls.service.installation.templates", lambda: calls.append(True))
    return calls


@pytest.fixture
def unavailable():
    """Skips a test for what this machine lacks, or fails it in CI, where nothing is skipped."""
    return pytest.fail if os.environ.get("CI") else pytest.skip
