"""Makes one commit with an index of its own. A failure changes nothing."""

import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import anyio

from flower_ls.domain.errors import Refusal
from flower_ls.workspace.repository import UserRepository

Entries = Mapping[bytes, bytes]
"""The mode and the object id of each path."""

_LOCK_TRIES = 20
_CHANGED = re.compile(rb":\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0")
# One process does both, so that a host that is killed during a hook cannot leave the index behind HEAD.
_COMMIT = """
GIT_INDEX_FILE="$1/index" git ${2:+-c "core.hooksPath=$2"} commit --quiet --file "$1/message" || exit 1
git update-index -z --index-info <"$1/staged" || exit 2
"""


class Made(NamedTuple):
    commit: str
    changed_by_hooks: list[bytes]


async def commit(
    repository: UserRepository, head: str, message: str, committed: Entries, staged: Entries, hooks: str = ""
) -> Made:
    """Commits `committed` on top of `head`, and then puts `staged` in the user's index."""
    git, index = repository.git, await repository.path_of("index")
    await _require_unlocked(index)
    with tempfile.TemporaryDirectory(prefix="flower-commit-") as name:
        folder, own = Path(name), str(Path(name, "index"))
        (folder / "message").write_text(message, encoding="utf-8")
        (folder / "staged").write_bytes(_listed(staged))
        with suppress(FileNotFoundError):
            shutil.copy2(index, folder / "index")  # its file stats save git from reading every file
        await git("read-tree", *(("--reset", head) if head else ("--empty",)), GIT_INDEX_FILE=own)
        await git("update-index", "-z", "--index-info", feed=_listed(committed), GIT_INDEX_FILE=own)
        marks = await _marks(repository, staged)
        planned = (await git("write-tree", GIT_INDEX_FILE=own)).strip()
        if await repository.commit_of("HEAD") != head:
            raise Refusal("git", "HEAD has just moved, so nothing was committed. Try again.")
        try:
            ran = await repository.run("bash", "--norc", "-c", _COMMIT, "bash", folder, hooks, BASH_ENV="")
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True):
                if await repository.commit_of("HEAD") != head:  # in a post-commit hook
                    await _stage(repository, staged, marks)
            raise
    with anyio.CancelScope(shield=True):
        made = await repository.commit_of("HEAD")
        changed = await git("diff-tree", "-r", "-z", "--no-renames", planned, made) if made != head else b""
        if ran.code == 1 or made == head:
            raise Refusal("git", f"`git commit` or a hook failed, so nothing was committed.\n{ran.words}")
        theirs = {path: b"%s %s" % (mode, id_) for mode, id_, path in _CHANGED.findall(changed)}
        following = {path: theirs[path] for path in theirs if staged.get(path) == committed.get(path)}
        if ran.code or following or marks:
            await _stage(repository, {**staged, **following}, marks)
    return Made(made, list(theirs))


@asynccontextmanager
async def own_index(repository: UserRepository, head: str) -> AsyncIterator[None]:
    """Within the block, the repository's commands use a temporary index that starts as `head`."""
    with tempfile.TemporaryDirectory(prefix="flower-commit-") as folder:
        repository.environ["GIT_INDEX_FILE"] = str(Path(folder, "index"))
        try:
            await repository.git("read-tree", "--no-recurse-submodules", head)
            yield
        finally:
            del repository.environ["GIT_INDEX_FILE"]


async def commit_object(repository: UserRepository, head: str, message: str, committed: Entries) -> str:
    """Within `own_index`, writes a commit on top of `head`. It is unsigned, and no branch has it yet."""
    await repository.git("update-index", "-z", "--index-info", feed=_listed(committed))
    tree = (await repository.git("write-tree")).strip()
    made = await repository.git("commit-tree", "--no-gpg-sign", "-p", head, tree, feed=message.encode())
    return made.decode().strip()


async def _marks(repository: UserRepository, entries: Entries) -> dict[str, bytes]:
    """Those of `entries` that the user hides from `git status`, by flag. Staging clears the flags."""
    listed = re.findall(rb"(.) ([^\0]+)\0", await repository.git("ls-files", "-v", "-z"))
    kept = [(tag, path) for tag, path in listed if path in entries and not entries[path].startswith(b"0")]
    marks = {
        "--skip-worktree": b"".join(path + b"\0" for tag, path in kept if tag in b"Ss"),
        "--assume-unchanged": b"".join(path + b"\0" for tag, path in kept if tag.islower()),
    }
    return {flag: paths for flag, paths in marks.items() if paths}


async def _stage(repository: UserRepository, entries: Entries, marks: Mapping[str, bytes]) -> None:
    await _require_unlocked(
        await repository.path_of("index"), "The commit was made, but the index lacks it. "
    )
    await repository.git("update-index", "-z", "--index-info", feed=_listed(entries))
    for flag, paths in marks.items():
        await repository.git("update-index", flag, "-z", "--stdin", feed=paths)


@asynccontextmanager
async def on_branch(repository: UserRepository, name: str, *, stay: bool) -> AsyncIterator[None]:
    """Switches to a branch at HEAD, which may be new. If the block commits nothing, that is undone.

    Without `stay`, HEAD is detached afterwards, so that the user can check the branch out elsewhere.
    """
    git, ref = repository.git, f"refs/heads/{name}"
    old, head = await repository.branch(), await repository.commit_of("HEAD")
    is_new = not await repository.commit_of(ref)
    with anyio.CancelScope(shield=True):
        if head and is_new:
            await git("update-ref", "-m", "branch: Created from HEAD", ref, head, "")
    try:
        # With this message `git switch -` finds the way back.
        await git("symbolic-ref", "-m", f"checkout: moving from {old or head} to {name}", "HEAD", ref)
        yield
    finally:
        with anyio.CancelScope(shield=True):
            now = await repository.commit_of(ref)
            if now == head and old:
                await git(
                    "symbolic-ref",
                    "-m",
                    f"checkout: moving from {name} to {old}",
                    "HEAD",
                    f"refs/heads/{old}",
                )
            elif now == head or not stay:
                await git("update-ref", "--no-deref", "HEAD", now)
            if now == head and head and is_new:
                await git("update-ref", "-d", ref, head)


def _listed(entries: Entries) -> bytes:
    return b"".join(b"%s\t%s\0" % (entry, path) for path, entry in entries.items())


async def _require_unlocked(index: Path, context: str = "") -> None:
    """Editors take the lock for a moment whenever a file changes."""
    lock = index.with_name(f"{index.name}.lock")
    for _ in range(_LOCK_TRIES):
        if not lock.exists():
            return
        await anyio.sleep(0.1)
    raise Refusal("git", f"{context}Another git process holds {lock}. If none is running, delete that file.")
