"""A user's machine, with a place for each source of settings."""

import json

import pytest

from flower_ls.config.settings import resolve
from flower_ls.domain.errors import Refusal


class Machine:
    def __init__(self, home, project):
        self.home, self.project = home, project
        self.workspace_file = project / ".env"
        self.project_file = project / "flower.toml"
        self.user_file = home / ".config/flower/.env"
        self.claude_file = home / ".claude/settings.json"
        self.user_file.parent.mkdir(parents=True)
        self.claude_file.parent.mkdir()

    def write(self, path, **variables):
        lines = "".join(f"{name}={value}\n" for name, value in variables.items())
        path.write_text(json.dumps({"env": variables}) if path == self.claude_file else lines)

    def resolve(self, editor=None, **environ):
        return resolve(self.project, {"HOME": str(self.home), **environ}, editor)

    def refusal(self, editor=None, **environ):
        with pytest.raises(Refusal) as caught:
            self.resolve(editor, **environ)
        assert caught.value.code == "bad_setting"
        return str(caught.value)


@pytest.fixture
def machine(home, project):
    return Machine(home, project)
