"""An open workspace: its lock, its database, and the trees that agents work in."""

import os
import shutil
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack, suppress
from os import getpid
from pathlib import Path
from typing import Literal, NamedTuple

import anyio
from filelock import FileLock, Timeout

from flower_ls.agent.salvage import salvage
from flower_ls.config.places import state_home
from flower_ls.domain.entries import Copy
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.secrets import Secrets
from flower_ls.runtime.task.diagnostics import Diagnostics
from flower_ls.runtime.task.unsaved import Unsaved
from flower_ls.store.database import Database
from flower_ls.store.journal import Journal
from flower_ls.workspace import identity
from flower_ls.workspace.head import HeadReader
from flower_ls.workspace.processes.tree import leftovers
from flower_ls.workspace.snapshots import Snapshots
from flower_ls.workspace.snapshots.paths import path_as_text
from flower_ls.workspace.workbench import Workbench


class Write(NamedTuple):
    """Something of a task's that may be changing files now."""

    kind: Literal["command", "file", "background"]
    path: str | None = None
    moves_head: bool = False


class Tree:
    """`name` is a copy's folder within the state folder."""

    def __init__(self, folder: Path, snapshots: Snapshots, name: str | None = None) -> None:
        self.folder = folder
        self.snapshots = snapshots
        self.name = name
        self.head = HeadReader(folder, snapshots.store.git)
        self.writes: dict[object, Write] = {}
        """Those of the owner."""
        self.unfinished: Callable[[], Awaitable[None]] | None = None
        """Finishes or rolls back a write to several files."""
        self.lock = anyio.Lock()
        """Held from taking a snapshot until it is recorded, so that the journal has snapshots in order."""
        self.owner: str | None = None
        """The one task that may write here now."""
        self.writers = 0
        self._freed = anyio.Event()

    async def take(self, holding: str | None) -> str:
        """Takes a snapshot. The caller holds `lock`."""
        if not self.folder.is_dir():
            raise Refusal("no_copy" if self.name else "storage", f"{self.folder} has been moved or deleted.")
        if self.unfinished:
            await self.unfinished()
        self.snapshots.holding = holding
        return await self.snapshots.take()

    async def free_for(self, task_id: str) -> None:
        while self.owner not in (None, task_id):
            await self._freed.wait()

    def free(self) -> None:
        self.owner = None
        self._freed.set()
        self._freed = anyio.Event()

    def name_of(self, path: Path) -> str | None:
        """Converts an absolute path to its name in snapshots, or None if it is outside the tree."""
        if not path.is_relative_to(self.folder):
            return None
        return path_as_text(os.fsencode(path.relative_to(self.folder).as_posix()))

    def relative(self, path: str) -> str:
        """Makes a client's path relative to the tree. It may be absolute or start with `./`."""
        whole = Path(os.path.normpath(self.folder / path))
        if "\0" not in path and not whole.is_relative_to(self.folder):
            whole = whole.parent.resolve() / whole.name  # the client may reach the folder through a symlink
        if not path or "\0" in path or not whole.is_relative_to(self.folder):
            raise InvalidInput(f"The path {path!r} is not in {self.folder}.")
        return whole.relative_to(self.folder).as_posix()


_HANDOVER_S = 5


def require_folder(workspace: Path) -> None:
    if not workspace.is_dir():
        raise Refusal("no_workspace", f"The workspace {workspace} is not a folder. Name one that exists.")


class Store:
    """Created by `open`, which adds the database and the journal once it has the lock."""

    database: Database
    journal: Journal

    def __init__(
        self,
        workspace: Path,
        environ: Mapping[str, str],
        found: identity.Identity,
        secrets: Secrets,
        unsaved: Unsaved,
        diagnostics: Diagnostics,
    ) -> None:
        self.workspace = workspace
        self.secrets = secrets
        self.unsaved = unsaved
        self.diagnostics = diagnostics
        self.workbench = Workbench(workspace)
        self.state = found.state
        self.scratch = found.state / "scratch"
        self.copies = found.state / "copies"
        self.clearing = anyio.Lock()
        """Held while copies are removed."""
        self.committing = anyio.Lock()
        self.tree = Tree(workspace, Snapshots(workspace, found.state / "snapshots", environ))
        self.notices = [found.notice] if found.notice else []
        """Notices for the user from opening the workspace."""
        self.at_work: Counter[str] = Counter()
        """Running agents and checks, counted by task. They can write to any other task's notes."""
        self._trees: dict[str, Tree] = {}
        self._state_home = state_home(environ)
        self._held = ExitStack()

    @classmethod
    async def open(
        cls,
        workspace: Path,
        environ: Mapping[str, str],
        secrets: Secrets,
        unsaved: Unsaved,
        diagnostics: Diagnostics,
        *,
        create: bool,
    ) -> "Store | None":
        """Without `create`, returns None and writes nothing if no task was ever started here."""
        require_folder(workspace)
        found = (identity.establish if create else identity.find)(workspace, state_home(environ))
        if found is None:
            return None
        store = cls(workspace, environ, found, secrets, unsaved, diagnostics)
        with ExitStack() as held:
            held.callback((await store._lock()).release)
            left = await anyio.to_thread.run_sync(leftovers, store.scratch)
            store.database = Database(found.state / "flower.db", secrets)
            held.callback(store.database.close)
            for folder in left:
                salvage(folder, store.database)
                shutil.rmtree(folder, ignore_errors=True)
            store._held = held.pop_all()
        store.journal = Journal(store.database)
        store.notices += filter(None, [store.database.notice])
        return store

    def tree_of(self, copy: Copy) -> Tree:
        return self.tree_named(copy.folder)

    def tree_named(self, name: str | None) -> Tree:
        if name and name not in self._trees:
            folder = (self.state / name).resolve()
            self._trees[name] = Tree(folder, self.tree.snapshots.of(folder), name)
        return self._trees[name] if name else self.tree

    def home_of(self, copy: Copy) -> Path:
        """The root of the worktree. The workspace may be a subfolder of its repository."""
        return self.state.joinpath(*Path(copy.folder).parts[:2])

    def forget(self, copy: Copy) -> None:
        self._trees.pop(copy.folder, None)

    def repair_workbench(self) -> None:
        """Restores the workbench's id and .gitignore after `git clean` has removed them."""
        if not (self.workbench.root / "id").exists():
            identity.find(self.workspace, self._state_home)

    def close(self) -> None:
        self._held.close()

    async def _lock(self) -> FileLock:
        lock, holder = FileLock(self.state / "lock", thread_local=False), self.state / "holder"
        deadline = anyio.current_time() + _HANDOVER_S
        while True:
            try:
                lock.acquire(blocking=False)
                with suppress(OSError):  # informational only, so a full disk must not fail the lock
                    holder.write_text(f"{getpid()}\n{self.workspace}", "utf-8", "surrogateescape")
                return lock
            except Timeout:
                pid = path = "unknown"
                with suppress(OSError, ValueError):
                    pid, path = holder.read_text("utf-8", "surrogateescape").split("\n", 1)
            except OSError as error:
                raise Refusal("storage", f"The workspace cannot be locked: {error}") from error
            # A host that knows the folder by its old name will soon notice the move and exit.
            if path == str(self.workspace) or anyio.current_time() > deadline:
                raise Refusal(
                    "workspace_locked",
                    f"Another flower-ls (process {pid}) runs the tasks of {path}. "
                    "Use the editor or terminal that started it, or stop it first.",
                )
            await anyio.sleep(0.1)
