"""Installed outside the checkout, without Node and without a network, flower-ls works and has its skills."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from flower_ls.testing import call, in_session, say
from flower_ls.version import __version__

ROOT = Path(__file__).parent.parent
WHEELHOUSE = ROOT / ".tools/wheelhouse"
UV = Path(sys.executable).with_name("uv")
SKILLS = sorted(path.parent for path in ROOT.glob("plugin/skills/*/SKILL.md"))


def test_the_extension_has_the_packages_version():
    assert json.loads((ROOT / "editor/vscode/package.json").read_text())["version"] == __version__


@pytest.mark.parametrize("skill", SKILLS, ids=lambda skill: skill.name)
def test_a_skill_is_cheap_until_it_is_used(skill):
    opening, name, description, closing = (skill / "SKILL.md").read_text().splitlines()[:4]
    assert (opening, name, closing) == ("---", f"name: {skill.name}", "---")
    assert len(description.removeprefix("description: ")) <= 40


class Machine:
    """Has Python, git and the dependencies' wheels, and nothing else to install with."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "path").mkdir(parents=True)
        for program in ("git", "basename", "sed", "uname"):  # `git submodule` is a script
            (folder / "path" / program).symlink_to(shutil.which(program))
        (folder / "uv.toml").write_text(f"no-index = true\nfind-links = [{json.dumps(str(WHEELHOUSE))}]\n")
        self.environ = {
            "HOME": str(folder),
            "PATH": str(folder / "path"),
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(WHEELHOUSE),
            "UV_CONFIG_FILE": str(folder / "uv.toml"),
            "UV_PYTHON": sys.executable,
        }

    def run(self, *command, cwd=None):
        ran = subprocess.run(
            command, env=self.environ, cwd=cwd or self.folder, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    def built(self, form):
        self.run(UV, "build", f"--{form}", "--out-dir", "dist", ROOT)
        [archive] = (self.folder / "dist").glob(f"flower_ls-{__version__}*")
        return archive

    def repository(self):
        """A URL for the checkout as it is now, committed or not."""
        listed = self.run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
        for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
            (copy := self.folder / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy)
        git = ("git", "-C", "repository", "-c", "user.name=Test", "-c", "user.email=test@example.com")
        for command in (["init"], ["add", "-A"], ["commit", "-m", "All"]):
            self.run(*git, *command)
        return f"git+{(self.folder / 'repository').as_uri()}"

    def install(self, installer, source):
        if installer == "uv":
            self.run(UV, "tool", "install", source)
            return self.folder / ".local/bin/flower-ls"
        self.run(sys.executable, "-m", "venv", "venv")
        self.run(self.folder / "venv/bin/pip", "install", "--no-compile", source)
        return self.folder / "venv/bin/flower-ls"


@pytest.fixture
def machine(tmp_path, unavailable):
    if not WHEELHOUSE.is_dir():
        unavailable("The dependencies' wheels are missing: run ./dev wheelhouse.")
    yield Machine(tmp_path / "machine")
    shutil.rmtree(tmp_path / "machine")  # half a gigabyte


@pytest.mark.scenario
@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("installer", "form"),
    [
        pytest.param(installer, form, marks=[] if (installer, form) == ("uv", "wheel") else pytest.mark.soak)
        for installer in ("uv", "pip")
        for form in ("wheel", "sdist", "git")
    ],
)
async def test_the_demo_passes_and_a_skill_reaches_the_model(
    machine, model, environ, project, installer, form
):
    program = machine.install(installer, machine.repository() if form == "git" else machine.built(form))
    # The checkout's own environment must not stand in for anything.
    del environ["PYTHONPATH"]
    path = [folder for folder in environ["PATH"].split(os.pathsep) if not Path(folder).is_relative_to(ROOT)]

    async def flower_ls(*arguments):
        where = {
            "env": environ | {"PATH": os.pathsep.join(path)},
            "cwd": project,
            "stdin": subprocess.DEVNULL,
        }
        ran = await anyio.run_process([program, *arguments], check=False, **where)
        assert ran.returncode == 0, (ran.stdout + ran.stderr).decode()
        return ran.stdout.decode()

    assert "Done: achieved" in await flower_ls("demo")

    model.script["worker"] = in_session(call("Skill", skill="flower:verify-service"), say("Read it."))
    await flower_ls("go", "--no-daemon", "--quick", "Look at the service")
    offered, used = model.requests_of("worker")
    assert all(f"flower:{skill.name}" in offered.opening for skill in SKILLS)
    assert "# Verifying a service" in used.latest
    assert str(machine.folder) in used.latest


@pytest.mark.slow
def test_a_python_that_is_too_old_is_turned_away(machine):
    pip = (sys.executable, "-m", "pip", "download", "--no-deps", "--python-version", "3.10")
    with pytest.raises(AssertionError, match="requires a different Python"):
        machine.run(*pip, machine.built("wheel"))
