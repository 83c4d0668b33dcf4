"""The demo's server, which the extension starts, keeps out of a user's files."""

import json
import subprocess
import sys

import pytest

from flower_ls.protocol.framing import frame


@pytest.mark.parametrize("file", ["project/README.md", "beside.txt"])
def test_it_refuses_all_but_an_empty_scratch_folder(file, tmp_path, bare_environ):
    project = tmp_path / "code/project"
    project.mkdir(parents=True)
    (project.parent / file).write_text("Mine")
    opening = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"rootUri": project.as_uri()}}
    command = [sys.executable, "-m", "flower_ls", "demo", "--serve"]
    sent = frame(json.dumps(opening).encode())
    ended = subprocess.run(command, input=sent, env=bare_environ, capture_output=True, check=False)
    assert ended.returncode == 2
    assert b"only in an empty scratch folder" in ended.stderr
    assert set(project.parent.rglob("*")) == {project, project.parent / file}
