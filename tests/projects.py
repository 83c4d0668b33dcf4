"""Small projects on disk, with and without a repository."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

LINES = "".join(f"line {number}\n" for number in range(1, 10))


def create(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def git(folder, *words):
    environ = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(folder.parent)}
    who = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    return subprocess.run(
        ["git", *who, *words], cwd=folder, env=environ, check=True, capture_output=True, text=True
    ).stdout


def repository(folder, files):
    create(folder, files)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Begin")


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    names = ((path.relative_to(folder).as_posix(), path) for path in found)
    return {name: path.read_text() for name, path in names if not name.startswith((".git", ".flower"))}


def paths_under(*tops):
    """Everything but folders. `rglob` fails when a running host removes a scratch folder during the walk."""
    return [Path(folder, name) for top in tops for folder, _, names in os.walk(top) for name in names]


def holding(text, *tops):
    """The files under `tops` that contain `text`."""
    found = []
    for path in paths_under(*tops):
        with suppress(FileNotFoundError):
            if path.is_file() and text.encode() in path.read_bytes():
                found.append(path)
    return found


def change(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def identify(home):
    """Gives git an identity for the product's own commits."""
    (home / ".gitconfig").write_text("[user]\n\tname = Test\n\temail = test@example.invalid\n")


def hook(folder, name, script):
    create(folder, {f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (folder / ".git/hooks" / name).chmod(0o755)
