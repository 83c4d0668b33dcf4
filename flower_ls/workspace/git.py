"""Speaks git for the snapshots: runs the program, asks it what is not ignored, and keeps a bare store."""

import hashlib
import os
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from subprocess import DEVNULL

import anyio

from flower_ls.domain.errors import Refusal
from flower_ls.workspace.files import write_atomically

# Enough for git to start and to find the user's global excludes. No GIT_* variable gets through.
_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME", "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "SYSTEMROOT")
_FIXED = {
    "LC_ALL": "C",  # We recognise some failures by their words.
    "GIT_ALLOW_PROTOCOL": "",  # A partial clone fetches on demand, through programs that its config names.
}
_SETTINGS = (
    *("-c", "core.fsmonitor="),  # The one configured program that merely reading an index starts.
    *("-c", "core.ignoreCase=false"),  # These two make git spell a name as the disk does.
    *("-c", "core.precomposeUnicode=false"),
)
_CLUTTER = (".flower/", "__pycache__/", "node_modules/", ".DS_Store")
_LIST = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", *(f"-x{name}" for name in _CLUTTER))
_NO_REPOSITORY = re.compile("not a git repository|invalid gitfile format|is in submodule")


class GitFailed(Refusal):
    """Git ran and gave up. `words` is what it said."""

    def __init__(self, command: str, folder: Path, status: int, words: str) -> None:
        self.status = status
        self.words = words or f"exit status {status}"
        super().__init__(
            "storage", f"`git {command}` failed in {folder}: {self.words}\nPut that right, then try again."
        )


class Git:
    """The git program, kept from its caller's variables, and a bare repository of ours at `store`."""

    def __init__(self, store: Path, environ: Mapping[str, str]) -> None:
        self._store = store.absolute()
        self._environ = {name: environ[name] for name in _INHERITED if name in environ} | _FIXED
        self._stored: set[bytes] = set()

    def has_store(self) -> bool:
        return (self._store / "HEAD").exists()

    def create_store(self) -> None:
        """Lays out the store, or completes it. `git init` would copy hooks, and leave locks if killed."""
        self._stored.clear()
        self._store.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("objects", "refs"):
            (self._store / name).mkdir(exist_ok=True)
        write_atomically(self._store / ".gitignore", "*\n")  # The workspace may contain the store.
        write_atomically(self._store / "config", "[core]\n\tbare = true\n[gc]\n\tpruneExpire = never\n")
        write_atomically(self._store / "HEAD", "ref: refs/heads/unused\n")

    def write_object(self, kind: bytes, content: bytes) -> bytes:
        """Stores a loose object and gives its binary id.

        Git's own writers give up when a file shrinks or vanishes under them, and need an index and its lock.
        """
        whole = b"%s %d\0%s" % (kind, len(content), content)
        digest = hashlib.sha1(whole, usedforsecurity=False).digest()
        if digest in self._stored:
            return digest
        path = self._store.joinpath("objects", digest[:1].hex(), digest[1:].hex())
        if not path.exists() or path.stat().st_size == 0:  # A power cut can leave an object empty.
            path.parent.mkdir(exist_ok=True)
            draft = path.with_name(f"tmp_obj_{os.urandom(8).hex()}")
            try:
                draft.write_bytes(zlib.compress(whole, level=1))
                draft.replace(path)
            except OSError:
                draft.unlink(missing_ok=True)
                raise
        self._stored.add(digest)
        return digest

    def keep(self, tree: str) -> None:
        """Gives a tree a reference, so that no `git gc` or `git prune` removes it."""
        reference = self._store / "refs" / "snapshots" / tree
        if not reference.exists():
            write_atomically(reference, f"{tree}\n")

    async def ask_store(self, *command: str | bytes) -> bytes:
        """The output of a command that reads the store. Paths are names, never patterns."""
        return await self._run(self._store, ("--git-dir=.", "--literal-pathspecs"), *command)

    async def list_files(self, folder: Path, *, nested: bool = False) -> set[bytes]:
        """The paths under `folder` that are tracked or not ignored. Some may no longer exist.

        A repository further down is a single path. A `nested` folder obeys no repository above it.
        """
        candidates = [folder] if nested else [folder, *folder.parents]
        top = next((each for each in candidates if os.path.lexists(each / ".git")), None)
        try:
            # A repository that ignores the whole folder (dotfiles at home, say) would hide all work in it.
            if top is not None and (top == folder or not await self._ignores(top, folder)):
                return _paths(await self._run(folder, _located(top / ".git", top), *_LIST))
        except GitFailed as failure:
            if not _NO_REPOSITORY.search(failure.words):
                raise
        # The store has no index, so here every file counts as untracked.
        return _paths(await self._run(folder, _located(self._store, folder), *_LIST))

    async def _ignores(self, top: Path, folder: Path) -> bool:
        try:
            await self._run(top, _located(top / ".git", top), "check-ignore", f"./{folder.relative_to(top)}")
        except GitFailed as failure:
            if failure.status == 1:
                return False
            raise
        return True

    async def _run(self, folder: Path, options: tuple[str, ...], *command: str | bytes) -> bytes:
        line = ["git", "-C", str(folder), *_SETTINGS, *options, *map(os.fsdecode, command)]
        try:
            result = await anyio.run_process(line, stdin=DEVNULL, env=self._environ, check=False)
        except FileNotFoundError as error:
            raise Refusal(
                "missing_program",
                "Snapshots of the workspace need git, and there is none on the PATH "
                f"({self._environ.get('PATH', 'not set')}). Install git, then try again.",
            ) from error
        except OSError as error:
            raise Refusal(
                "storage", f"git could not be started for {folder}: {error}. Put that right, then try again."
            ) from error
        if result.returncode != 0:
            words = result.stderr.decode(errors="replace").strip()
            raise GitFailed(os.fsdecode(command[0]), folder, result.returncode, words)
        return result.stdout


def _located(repository: Path, top: Path) -> tuple[str, ...]:
    """Names both places, so that no `core.worktree` or `core.bare` sends git elsewhere."""
    return f"--git-dir={repository}", f"--work-tree={top}"


def _paths(listing: bytes) -> set[bytes]:
    return set(listing.replace(b"/\0", b"\0").split(b"\0")[:-1])
