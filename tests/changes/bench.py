"""A task on the real store and journal, whose commands and file edits a test makes itself."""

from contextlib import asynccontextmanager

from flower_ls.config.settings import resolve
from flower_ls.domain import entries as e
from flower_ls.runtime.changes import undo, worktrees
from flower_ls.runtime.delivery import commit
from flower_ls.runtime.scheduling.supervisor import Supervisor
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.store import Write
from flower_ls.runtime.task.write_lock import WriteLock

ID = "20260101-000000-0000"


class Bench:
    def __init__(self, folder, environ):
        self.folder, self._environ, self._supervisor = folder, environ, None

    async def start(self):
        """Starts a host. An earlier one ends as if it were killed."""
        self.close()
        self._supervisor = Supervisor(self.folder, self._environ)
        await self._supervisor.open(create=True)
        self.task, self.notices = self._supervisor._load(ID), self._supervisor.notices
        if not self.task.seq:
            self.task.record(e.TaskCreated(prompt="Work", workflow="default", options={}))
            await self.task.head_moved()
            self.task.record(e.StatusChanged(status="stopped", reason="user"))
        return self

    def close(self):
        if self._supervisor:
            self._supervisor.release()

    async def begin(self, write=Write("command")):  # noqa: B008
        lock = await WriteLock(self.task, is_command=False).__aenter__()
        await lock.begin("call", write)
        return lock

    @asynccontextmanager
    async def command(self, write=Write("command")):  # noqa: B008
        lock = await self.begin(write)
        yield self.task.tree.folder
        await lock.__aexit__(None)

    async def write(self, name, text):
        """As a file tool does."""
        async with self.command(Write("file", name)) as folder:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    async def undo(self, *paths, redo=False, dry_run=False):
        return await undo.revert(self.task, paths or None, None, redo=redo, dry_run=dry_run)

    async def changed(self, *paths):
        return [change.path for change in (await undo.changes(self.task, paths or None)).files]

    async def commit(self, branch=None, message=None, include=()):
        plan = await commit.prepare(self.task, self.run.settings, branch, message, include)
        await commit.make(self.task, plan)
        return plan

    @property
    def run(self):
        return Run(self.task, resolve(self.folder, self._environ))

    @property
    def warnings(self):
        return " ".join(each.text for each in self.task.entries(e.Warned))

    async def copy(self):
        self.task.record(e.TaskCopied(copy=await worktrees.make(self.run, ID)))
        return self.task.tree.folder

    async def job(self):
        names = {"job_id": "j1", "call_id": "c", "key": "j1", "worker_kind": "worker", "worker": "worker"}
        self.task.record(e.JobStarted(**names, attempt=1, text="", tree=await self.task.snapshot()))
        return (await worktrees.copy_for(self.run, "j1")).folder
