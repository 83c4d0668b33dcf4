"""A workspace that a Runtime has opened: its lock, its database, its snapshots."""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from os import getpid
from pathlib import Path

import anyio
from filelock import FileLock, Timeout

from flower_ls.agent.salvage import salvage
from flower_ls.config.places import state_home
from flower_ls.domain.errors import Refusal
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
    def __init__(self, workspace: Path, environ: Mapping[str, str], found: identity.Identity) -> None:
        self.workspace = workspace
        self.workbench = Workbench(workspace)
        self.state = found.state
        self.scratch = found.state / "scratch"
        self.snapshots = Snapshots(workspace, found.state / "snapshots", environ)
        self.notices = [found.notice] if found.notice else []
        """What the user must be told about the opening."""
        self.quick_edits: set[str] = set()
        """The tasks that run beside the current one, and can write its notes."""
        self._state_home = state_home(environ)
        self._held = ExitStack()

    @classmethod
    async def open(cls, workspace: Path, environ: Mapping[str, str], *, create: bool) -> "Site | None":
        """None where no task was ever started, unless `create`; then nothing has been written."""
        require_folder(workspace)
        found = (identity.establish if create else identity.find)(workspace, state_home(environ))
        if found is None:
            return None
        site = cls(workspace, environ, found)
        with ExitStack() as held:
            held.callback((await site._lock()).release)
            left = await anyio.to_thread.run_sync(leftovers, site.scratch)
            site.database = Database(found.state / "flower.db")
            held.callback(site.database.close)
            for folder in left:
                salvage(folder, site.database)
                shutil.rmtree(folder, ignore_errors=True)
            site._held = held.pop_all()
        site.journal = Journal(site.database)
        site.notices += filter(None, [site.database.notice])
        return site

    database: Database
    journal: Journal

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
