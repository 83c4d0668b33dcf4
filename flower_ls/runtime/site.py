"""A workspace that a Supervisor has opened: its lock, its database, its trees."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from os import getpid
from pathlib import Path

import anyio
from filelock import FileLock, Timeout

from flower_ls.agent.salvage import salvage
from flower_ls.config.places import state_home
from flower_ls.domain.entries import Copy
from flower_ls.domain.errors import Refusal
from flower_ls.domain.secrets import Secrets
from flower_ls.runtime.files.tree import Tree
from flower_ls.runtime.files.unsaved import Unsaved
from flower_ls.store.database import Database
from flower_ls.store.journal import Journal
from flower_ls.workspace import identity
from flower_ls.workspace.leash import leftovers
from flower_ls.workspace.snapshots import Snapshots
from flower_ls.workspace.workbench import Workbench

_HANDOVER_S = 5


def require_folder(workspace: Path) -> None:
    if not workspace.is_dir():
        raise Refusal("no_workspace", f"The workspace {workspace} is not a folder. Name one that exists.")


class Site:
    """Made by `open`, which adds the database and the journal once it has the lock."""

    database: Database
    journal: Journal

    def __init__(
        self,
        workspace: Path,
        environ: Mapping[str, str],
        found: identity.Identity,
        secrets: Secrets,
        unsaved: Unsaved,
    ) -> None:
        self.workspace = workspace
        self.secrets = secrets
        self.unsaved = unsaved
        self.workbench = Workbench(workspace)
        self.state = found.state
        self.scratch = found.state / "scratch"
        self.copies = found.state / "copies"
        self.clearing = anyio.Lock()
        """Held while copies are removed."""
        self.tree = Tree(workspace, Snapshots(workspace, found.state / "snapshots", environ))
        self.ended_at: float | None = None
        """When the processes of a host that died here were ended, if that is known."""
        self.notices = [found.notice] if found.notice else []
        """What the user must be told about the opening."""
        self.at_work: Counter[str] = Counter()
        """By task, the agents and checks that run now. They can write the notes of every other task."""
        self.look_at_notes: Callable[[], None] = lambda: None
        self._trees: dict[str, Tree] = {}
        self._state_home = state_home(environ)
        self._held = ExitStack()

    @classmethod
    async def open(
        cls, workspace: Path, environ: Mapping[str, str], secrets: Secrets, unsaved: Unsaved, *, create: bool
    ) -> "Site | None":
        """None where no task was ever started, unless `create`; then nothing has been written."""
        require_folder(workspace)
        found = (identity.establish if create else identity.find)(workspace, state_home(environ))
        if found is None:
            return None
        site = cls(workspace, environ, found, secrets, unsaved)
        with ExitStack() as held:
            held.callback((await site._lock()).release)
            left, site.ended_at = await anyio.to_thread.run_sync(leftovers, site.scratch)
            site.database = Database(found.state / "flower.db", secrets)
            held.callback(site.database.close)
            for folder in left:
                salvage(folder, site.database)
                shutil.rmtree(folder, ignore_errors=True)
            site._held = held.pop_all()
        site.journal = Journal(site.database)
        site.notices += filter(None, [site.database.notice])
        return site

    def tree_of(self, copy: Copy) -> Tree:
        if copy.folder not in self._trees:
            folder = (self.state / copy.folder).resolve()
            self._trees[copy.folder] = Tree(folder, self.tree.snapshots.of(folder))
        return self._trees[copy.folder]

    def home_of(self, copy: Copy) -> Path:
        """The top of the worktree. The workspace may be a folder further down in its repository."""
        return self.state.joinpath(*Path(copy.folder).parts[:2])

    def forget(self, copy: Copy) -> None:
        self._trees.pop(copy.folder, None)

    @contextmanager
    def exposing_notes(self, task_id: str) -> Iterator[None]:
        """Around whatever can write files. It may be what edits another task's notes meanwhile."""
        self.look_at_notes()
        self.at_work[task_id] += 1
        try:
            yield
        finally:
            self.look_at_notes()
            self.at_work -= Counter([task_id])

    def mend_workbench(self) -> None:
        """Gives a workbench that `git clean` has removed its id and its .gitignore back."""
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
                with suppress(OSError):  # only a courtesy, which a full disk must not turn into a refusal
                    holder.write_text(f"{getpid()}\n{self.workspace}", "utf-8", "surrogateescape")
                return lock
            except Timeout:
                pid = path = "unknown"
                with suppress(OSError, ValueError):
                    pid, path = holder.read_text("utf-8", "surrogateescape").split("\n", 1)
            except OSError as error:
                raise Refusal("storage", f"The workspace cannot be locked: {error}") from error
            # A host that knows the folder by its old name is about to notice, and to leave.
            if path == str(self.workspace) or anyio.current_time() > deadline:
                raise Refusal(
                    "workspace_locked",
                    f"Another flower-ls (process {pid}) runs the tasks of {path}. "
                    "Use the editor or terminal that started it, or end it first.",
                )
            await anyio.sleep(0.1)
