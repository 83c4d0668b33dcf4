"""Makes, mends and removes copies of the workspace, each a detached worktree of the user's repository.

Git only registers a copy and reads its index. We write the files, so that no filter runs.
"""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePath

import msgspec

from flower_ls.domain.errors import Refusal
from flower_ls.workspace.copying import check_patterns, copy_files, matches, remove_folder
from flower_ls.workspace.git import Git
from flower_ls.workspace.memory import Pins, file_for, load, save
from flower_ls.workspace.objects import EMPTY_TREE
from flower_ls.workspace.paths import path_as_bytes
from flower_ls.workspace.repository import Repository, find_repository, pointed_at
from flower_ls.workspace.snapshots import Snapshots

_EXCLUDE = b"# The link to the workbench, in flower-ls's copies of a workspace\n.flower\n"
# The same commit each time, so that copies of a repository without commits leave one object behind.
_FIRST_COMMIT = b"tree %s\nauthor %s\ncommitter %s\n\nStart from nothing\n"
_NOBODY = b"flower-ls <> 0 +0000"


class _Copy(msgspec.Struct):
    inner: bytes
    """The way from the copy's top to the folder that corresponds to the workspace."""
    commit: str


def is_in_repository(workspace: Path) -> bool:
    return find_repository(workspace) is not None


async def make_copy(snapshots: Snapshots, tree: str, home: Path, ignored: Sequence[str] = ()) -> Path:
    """Makes a worktree at `home` and gives its folder that corresponds to the workspace, holding `tree`.

    `ignored` are paths or globs of further files and folders to copy in. If the workspace is a part
    of its repository, the tracked files around it are copied as they are now.
    """
    workspace, store, home = snapshots.folder, snapshots.store, home.absolute()
    check_patterns(ignored)
    if (repository := find_repository(workspace)) is None:
        raise Refusal(
            "not_a_git_repository",
            f"{workspace} is not in a git repository, which a copy needs. Run `git init` there first.",
        )
    wanted = await snapshots.work(lambda: store.snapshot(tree))
    await remove_copy(snapshots, home)
    what = f"A copy of {workspace} could not be made in {home}"
    inner, git = workspace.relative_to(repository.top), _git(snapshots, repository.top)
    folder, commit = home / inner, await _head(git)

    def begin() -> None:
        store.prepare()
        save(file_for(store, "copies", home), _Copy(bytes(inner), commit), durably=True)
        home.mkdir(mode=0o700, parents=True)

    await store.work(what, begin)
    await git.ask("worktree", "add", "--quiet", "--force", "--detach", "--no-checkout", str(home), commit)
    await _git(snapshots, home).ask("read-tree", "--no-recurse-submodules", commit)
    await store.work(what, lambda: folder.mkdir(parents=True, exist_ok=True))
    uncovered = await snapshots.of(folder).check_out(EMPTY_TREE.hex(), tree)
    tracked = (await git.ask("ls-files", "-z")).split(b"\0")[:-1] if inner.parts else []

    def complete() -> None:
        around = [*map(_path, tracked), *(above / ".gitignore" for above in inner.parents)]
        copy_files(repository.top, home, (path for path in around if not path.is_relative_to(inner)))
        copy_files(workspace, folder, (_path(path_as_bytes(path)) for path in uncovered))
        _link_workbench(repository, workspace, folder)

    await store.work(what, complete)
    if ignored:
        # A covered file that the workspace has gained since `tree` is not wanted, whatever matches it.
        now = bytes.fromhex(await snapshots.take())
        found = (path for pattern in ignored for path in matches(workspace, pattern, but=store.path.parent))
        extra = (path for path in found if not snapshots.trees.file(now, os.fsencode(path.as_posix())))
        await store.work(what, lambda: copy_files(workspace, folder, extra))
    await _pin(snapshots.of(folder), wanted)
    return folder


async def mend_copy(snapshots: Snapshots, home: Path) -> None:
    """Repairs a copy's links to the repository and to the workbench, after either has moved."""

    def mend() -> None:
        repository = find_repository(snapshots.folder)
        if repository and (registration := _registration(repository, home)):
            if pointed_at(home / ".git") != registration:
                (home / ".git").write_bytes(b"gitdir: %s\n" % bytes(registration))
            if pointed_at(registration / "gitdir") != (home / ".git").resolve():
                (registration / "gitdir").write_bytes(b"%s\n" % bytes((home / ".git").resolve()))
        record = load(file_for(snapshots.store, "copies", home), _Copy)
        if record is not None and (folder := home / _path(record.inner)).is_dir():
            _link_workbench(repository, snapshots.folder, folder)

    home = home.absolute()
    await snapshots.store.work(f"The copy in {home} could not be linked to {snapshots.folder}", mend)


async def remove_copy(snapshots: Snapshots, home: Path) -> tuple[str, ...]:
    """Removes a copy and its registration.

    Commits that only the copy knew are kept in the user's repository. Gives their references, which
    are `refs/flower/<name of the copy>/<commit>`.
    """
    store, home = snapshots.store, home.absolute()
    repository = find_repository(snapshots.folder)
    registration = _registration(repository, home) if repository else None
    record = load(file_for(store, "copies", home), _Copy)
    kept: tuple[str, ...] = ()
    if registration and record and all((registration / name).exists() for name in ("HEAD", "commondir")):
        kept = await _keep_commits(store.git.at(registration, registration, registration), home, record)

    def remove() -> None:
        remove_folder(home)
        if registration:
            remove_folder(registration)
        for kind in ("memory", "pins") if record else ():
            file_for(store, kind, home / _path(record.inner if record else b"")).unlink(missing_ok=True)
        file_for(store, "copies", home).unlink(missing_ok=True)

    await store.work(f"The copy in {home} could not be removed", remove)
    return kept


def _git(snapshots: Snapshots, top: Path) -> Git:
    return snapshots.store.git.at(top, top / ".git", top)


def _path(name: bytes) -> PurePath:
    return PurePath(os.fsdecode(name))


async def _head(git: Git) -> str:
    """The present commit. Where there is none yet, an empty one that no branch holds."""
    commit = (await git.run("rev-parse", "--quiet", "--verify", "HEAD^{commit}", statuses=(0, 1))).stdout
    if not commit:
        write = ("hash-object", "-w", "--stdin", "--no-filters", "-t")
        nothing = (await git.ask(*write, "tree")).strip()
        commit = await git.ask(*write, "commit", feed=_FIRST_COMMIT % (nothing, _NOBODY, _NOBODY))
    return commit.decode().strip()


async def _pin(copy: Snapshots, wanted: bytes) -> None:
    """Makes a copy cover what its original does, though its index and its nested repositories differ."""
    if (taken := bytes.fromhex(await copy.take())) == wanted:
        return

    def pin() -> None:
        differences = copy.trees.differences(wanted, taken)
        covered = frozenset(change.path for change in differences if change.new is None)
        left_out = frozenset(change.path for change in differences if change.old is None)
        save(file_for(copy.store, "pins", copy.folder), Pins(covered, left_out), durably=True)
        file_for(copy.store, "memory", copy.folder).unlink(missing_ok=True)

    await copy.work(pin)


def _registration(repository: Repository, home: Path) -> Path | None:
    """The copy's folder in the repository. A crash may have left only one of the two ends."""
    own, registrations = (home / ".git").resolve(), repository.common / "worktrees"
    for registration in registrations.glob("*"):
        if pointed_at(registration / "gitdir") == own:
            return registration.resolve()
    if (named := pointed_at(home / ".git")) and (registration := registrations / named.name).is_dir():
        other = pointed_at(registration / "gitdir")
        return None if other and other.exists() else registration.resolve()
    return None


def _link_workbench(repository: Repository | None, workspace: Path, folder: Path) -> None:
    link, workbench = folder / ".flower", workspace / ".flower"
    workbench.mkdir(exist_ok=True)
    if not link.is_symlink() and link.is_dir():  # Somebody removed the link, and went on writing.
        shutil.move(link, workbench / f"from-a-copy-{os.urandom(4).hex()}")
    if not link.is_symlink() or link.readlink() != workbench:
        link.unlink(missing_ok=True)
        link.symlink_to(workbench, target_is_directory=True)
    if repository is not None:  # Git has no such file for one worktree alone.
        exclude = repository.common / "info" / "exclude"
        rules = exclude.read_bytes() if exclude.exists() else b""
        if b".flower" not in rules.splitlines():
            exclude.parent.mkdir(exist_ok=True)
            with exclude.open("ab") as file:
                file.write(_EXCLUDE if rules.endswith(b"\n") or not rules else b"\n" + _EXCLUDE)


async def _keep_commits(git: Git, home: Path, record: _Copy) -> tuple[str, ...]:
    seen = (await git.run("rev-list", "--walk-reflogs", "HEAD", "--", statuses=(0, 128))).stdout.split()
    seen += (await git.run("rev-parse", "--quiet", "--verify", "HEAD", statuses=(0, 1))).stdout.split()
    if not (made := {commit for commit in seen if commit.strip(b"0")} - {record.commit.encode()}):
        return ()
    feed = b"\n".join([*made, b"^%s\n" % record.commit.encode()])
    output = await git.ask("rev-list", "--parents", "--stdin", "--not", "--glob=refs/*", feed=feed)
    lines = [line.split() for line in output.decode().splitlines()]
    tips = sorted({line[0] for line in lines} - {parent for line in lines for parent in line[1:]})
    names = tuple(f"refs/flower/{re.sub('[^A-Za-z0-9_-]', '-', home.name)}/{tip[:12]}" for tip in tips)
    for name, tip in zip(names, tips, strict=True):
        await git.ask("update-ref", name, tip)
    return names
