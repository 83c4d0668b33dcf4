"""The client's environment alone decides where flower keeps things."""

import subprocess
import sys
from pathlib import Path

import pytest

from flower_ls.config.places import config_home, state_home
from flower_ls.domain.errors import Refusal


@pytest.mark.parametrize("xdg", ["", "relative/path"])
def test_the_folders_are_under_home_and_are_not_created(home, xdg):
    environ = {"HOME": str(home), "XDG_STATE_HOME": xdg, "XDG_CONFIG_HOME": xdg}
    assert state_home(environ) == home / ".local/state/flower"
    assert config_home(environ) == home / ".config/flower"
    assert not list(home.iterdir())


def test_xdg_variables_need_no_home():
    assert state_home({"XDG_STATE_HOME": "/state"}) == Path("/state/flower")
    assert config_home({"XDG_CONFIG_HOME": "/config"}) == Path("/config/flower")


def test_windows_has_folders_of_its_own(monkeypatch):
    environ = {"USERPROFILE": "/ann", "LOCALAPPDATA": "/local", "APPDATA": "/roaming"}
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        folders = state_home(environ), config_home(environ)
    assert folders == (Path("/local/flower"), Path("/roaming/flower"))


def test_no_home_is_refused():
    with pytest.raises(Refusal, match="HOME nor XDG_STATE_HOME") as caught:
        state_home({})
    assert caught.value.code == "bad_setting"


def test_it_needs_only_the_standard_library():
    # -S leaves out site-packages.
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-S", "-c", "import flower_ls.config.places"], cwd=root, check=True)
