"""Manages a worktree's traces in the user's repository: its registration, an ignore rule, and commits."""

import re
from pathlib import Path

from flower_ls.workspace.git import Git, Repository, pointed_at

_EXCLUDE = b"# The link to the workbench, in flower-ls's copies of a workspace\n.flower\n"
# The commit is always the same, so worktrees of an empty repository leave only one object behind.
_FIRST_COMMIT = b"tree %s\nauthor %s\ncommitter %s\n\nStart from nothing\n"
_NOBODY = b"flower-ls <> 0 +0000"


async def head_commit(git: Git) -> str:
    """Returns HEAD's commit. In an empty repository, creates an empty commit that is on no branch."""
    commit = (await git.run("rev-parse", "--quiet", "--verify", "HEAD^{commit}", statuses=(0, 1))).stdout
    if not commit:
        write = ("hash-object", "-w", "--stdin", "--no-filters", "-t")
        nothing = (await git.ask(*write, "tree")).strip()
        commit = await git.ask(*write, "commit", feed=_FIRST_COMMIT % (nothing, _NOBODY, _NOBODY))
    return commit.decode().strip()


async def read_index(git: Git, commit: str, absent: list[bytes]) -> None:
    """Gives a new worktree its index. `absent` are the files that a sparse checkout leaves out."""
    await git.ask("read-tree", "--no-recurse-submodules", commit)
    if absent and (marked := set(absent) & set((await git.ask("ls-files", "-z")).split(b"\0"))):
        await git.ask("update-index", "--skip-worktree", "-z", "--stdin", feed=b"\0".join([*marked, b""]))


def find_registration(repository: Repository, home: Path) -> Path | None:
    """Returns the worktree's folder in the repository. A crash may have left only one of the two links."""
    own, registrations = (home / ".git").resolve(), repository.common / "worktrees"
    for registration in registrations.glob("*"):
        if pointed_at(registration / "gitdir") == own:
            return registration.resolve()
    if (named := pointed_at(home / ".git")) and (registration := registrations / named.name).is_dir():
        other = pointed_at(registration / "gitdir")
        return None if other and other.exists() else registration.resolve()
    return None


def reconnect(registration: Path, home: Path) -> None:
    """Makes the worktree and its registration point to each other."""
    if pointed_at(home / ".git") != registration:
        (home / ".git").write_bytes(b"gitdir: %s\n" % bytes(registration))
    if pointed_at(registration / "gitdir") != (own := (home / ".git").resolve()):
        (registration / "gitdir").write_bytes(b"%s\n" % bytes(own))


def ignore_workbench(repository: Repository) -> None:
    """A symlink cannot ignore itself as the workbench does, and git has no per-worktree exclude file."""
    exclude = repository.common / "info" / "exclude"
    rules = exclude.read_bytes() if exclude.exists() else b""
    if b".flower" not in rules.splitlines():
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("ab") as file:
            file.write(_EXCLUDE if rules.endswith(b"\n") or not rules else b"\n" + _EXCLUDE)


async def keep_commits(git: Git, home: Path, start: str) -> tuple[str, ...]:
    """Creates a ref for each chain of commits that is reachable only from a worktree's HEAD or reflog."""
    seen = (await git.run("rev-list", "--walk-reflogs", "HEAD", "--", statuses=(0, 128))).stdout.split()
    seen += (await git.run("rev-parse", "--quiet", "--verify", "HEAD", statuses=(0, 1))).stdout.split()
    if not (made := {commit for commit in seen if commit.strip(b"0")} - {start.encode()}):
        return ()
    feed = b"\n".join([*made, b"^%s\n" % start.encode()])
    output = await git.ask("rev-list", "--parents", "--stdin", "--not", "--glob=refs/*", feed=feed)
    lines = [line.split() for line in output.decode().splitlines()]
    tips = sorted({line[0] for line in lines} - {parent for line in lines for parent in line[1:]})
    names = tuple(f"refs/flower/{re.sub('[^A-Za-z0-9_-]', '-', home.name)}/{tip[:12]}" for tip in tips)
    for name, tip in zip(names, tips, strict=True):
        await git.ask("update-ref", name, tip)
    return names
