"""Runs git in the user's repository as the user would: with their settings, filters and hooks."""

import os
import re
import tempfile
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import anyio
import psutil

from flower_ls.domain.errors import Refusal
from flower_ls.domain.text import head_and_tail, without_escapes
from flower_ls.workspace.git import find_repository
from flower_ls.workspace.processes import find_program

_REDIRECTING = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
)  # fmt: skip
_IN_PROGRESS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_UNATTENDED = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=", "-c", "core.splitIndex=false")


class Ran(NamedTuple):
    code: int
    out: bytes
    err: bytes

    @property
    def words(self) -> str:
        said = (self.out + self.err).decode(errors="replace").strip()
        return head_and_tail(without_escapes(said), 4000) or f"exit status {self.code}"


class UserRepository:
    """The repository around `folder`. Commands run at its top, and paths are relative to that.

    With `unattended`, no hook runs: nobody has reviewed what an agent may have written to one.
    """

    def __init__(self, folder: Path, environ: Mapping[str, str], *, unattended: bool = False) -> None:
        if (found := find_repository(folder)) is None:
            raise Refusal(
                "not_a_git_repository",
                f"{folder} is not in a git repository. Run `git init` there first.",
            )
        self.top = found.top
        self._options = ("--literal-pathspecs", *(_UNATTENDED if unattended else ()))
        self.prefix = b"".join(os.fsencode(part) + b"/" for part in folder.relative_to(found.top).parts)
        self.environ = {name: text for name, text in environ.items() if name not in _REDIRECTING}
        self.environ["GIT_TERMINAL_PROMPT"] = "0"  # the server has no terminal

    async def run(
        self, program: str, *arguments: str | bytes | Path, feed: bytes = b"", **variables: str
    ) -> Ran:
        """Output goes to files, since a hook or a signing agent may leave a process that holds a pipe."""
        command = [find_program(program, self.environ), *map(os.fsdecode, arguments)]
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            given.write(feed)
            given.seek(0)
            process = await anyio.open_process(
                command, cwd=self.top, env=self.environ | variables, stdin=given, stdout=out, stderr=err
            )
            try:
                code = await process.wait()
            finally:
                if process.returncode is None:
                    await _end(process.pid)
                with anyio.CancelScope(shield=True):
                    await process.aclose()
            out.seek(0)
            err.seek(0)
            return Ran(code, out.read(), err.read())

    async def git(
        self,
        *command: str | bytes | Path,
        feed: bytes = b"",
        statuses: Container[int] = (0,),
        **variables: str,
    ) -> bytes:
        ran = await self.run("git", *self._options, *command, feed=feed, **variables)
        if ran.code not in statuses:
            words = ran._replace(out=b"").words
            raise Refusal("git", f"`git {os.fsdecode(command[0])}` failed in {self.top}: {words}")
        return ran.out

    async def ask(self, *command: str) -> str:
        """The output of a query. It is empty if there is no such branch, commit or setting."""
        return os.fsdecode(await self.git(*command, statuses=(0, 1))).strip()

    async def branch(self) -> str:
        """Empty for a detached HEAD."""
        return (await self.ask("symbolic-ref", "--quiet", "HEAD")).removeprefix("refs/heads/")

    async def commit_of(self, name: str) -> str:
        return await self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")

    async def has(self, commit: str, tip: str) -> bool:
        return (await self.run("git", "merge-base", "--is-ancestor", commit, tip)).code == 0

    async def version_of(self, commit: str, tip: str, paths: Sequence[str]) -> str:
        """The commit as `tip` has it, or "". An amend or a rebase keeps its author's time and its `paths`."""
        if await self.has(commit, tip):
            return commit
        if not (await self.commit_of(commit) and await self.commit_of(tip)):
            return ""
        log = ("log", "--format=%H %at %ae", "--no-show-signature")
        author = (await self.ask(*log, "-1", commit, "--")).partition(" ")[2]
        names = (os.fsdecode(self.prefix) + path for path in paths[:50])
        later = await self.ask(*log, f"{commit}..{tip}", "--", *names)
        return next((each.split()[0] for each in later.splitlines() if each.endswith(f" {author}")), "")

    async def path_of(self, name: str) -> Path:
        """A file of git's own, such as `index`."""
        return self.top / await self.ask("rev-parse", "--git-path", name)

    async def messages(self, tip: str, paths: Sequence[bytes] = ()) -> list[str]:
        """Those of the last commits by people."""
        options = ("-30", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "-z", "--format=%an%n%B")
        log = await self.git("log", *options, tip, "--", *paths[:50]) if tip else b""
        commits = (each.partition("\n") for each in log.decode(errors="replace").split("\0") if each)
        return [message for author, _, message in commits if not author.endswith("[bot]")]

    async def committer(self) -> str:
        for role in ("AUTHOR", "COMMITTER"):
            if (ran := await self.run("git", "var", f"GIT_{role}_IDENT")).code:
                raise Refusal(
                    "git",
                    "Git has no identity to commit with. Set `git config --global user.name NAME` and "
                    f"`git config --global user.email ADDRESS`.\n{ran.words.splitlines()[-1]}",
                )
        return ran.out.decode(errors="replace").rpartition(">")[0] + ">"

    async def require_idle(self) -> None:
        folder = Path(await self.ask("rev-parse", "--absolute-git-dir"))
        for name, action in _IN_PROGRESS.items():
            if (folder / name).exists():
                advice = f"Finish it, or run `git {action} --abort`, then try again."
                raise Refusal("git", f"A {action} is in progress in {self.top}. {advice}")
        if unmerged := re.findall(rb"\t([^\0]+)\0", await self.git("ls-files", "--unmerged", "-z")):
            name = unmerged[0].decode(errors="replace")
            raise Refusal("git", f"{name} has an unresolved merge conflict. Resolve it, then try again.")

    async def is_branch_name(self, name: str) -> bool:
        is_plain = "\0" not in name and not name.startswith("-") and name not in ("HEAD", "@")
        return is_plain and not (await self.run("git", "check-ref-format", f"refs/heads/{name}")).code

    async def require_new_branch(self, name: str) -> None:
        if not await self.is_branch_name(name):
            raise Refusal("git", f"{name!r} is not a valid branch name. Use one such as fix/the-bug.")
        for other in await self.branches():
            if f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/"):
                raise Refusal("git", f"The branch {other} already exists. Choose another name.")

    async def branches(self, *options: str) -> list[str]:
        return (
            await self.ask("for-each-ref", *options, "--format=%(refname:lstrip=2)", "refs/heads")
        ).split()


async def _end(pid: int) -> None:
    """Git removes its lock files on SIGTERM."""
    with suppress(psutil.Error):
        family = [root := psutil.Process(pid), *root.children(recursive=True)]
        for each in family:
            with suppress(psutil.Error):
                each.terminate()
        with anyio.CancelScope(shield=True):
            await anyio.sleep(0.2)
