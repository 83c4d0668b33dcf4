"""Records the workspace's files as trees in a private git store, without touching the user's repository."""

import copy
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import anyio
from anyio import to_thread

from flower_ls.domain.errors import Refusal
from flower_ls.workspace.snapshots.checkout import Checkout
from flower_ls.workspace.snapshots.listing import Listing, list_files
from flower_ls.workspace.snapshots.objects import EMPTY_TREE, Store
from flower_ls.workspace.snapshots.paths import choosing, path_as_bytes, path_as_text
from flower_ls.workspace.snapshots.scan import Walk
from flower_ls.workspace.snapshots.stat_cache import Pins, StatCache, file_for, load, save, stale_folders
from flower_ls.workspace.snapshots.trees import Trees, is_uncovered

_T = TypeVar("_T")


class FileChange(NamedTuple):
    path: str
    change: Literal["added", "modified", "deleted"]


class Snapshots:
    """The snapshots of one folder. After `take`, `not_covered` lists each omitted path and the reason."""

    def __init__(self, workspace: Path, store: Path, environ: Mapping[str, str]) -> None:
        self.store = Store(store, environ)
        self.trees = Trees(self.store)
        self.registering = anyio.Lock()
        """Held while a worktree is registered or unregistered, which git cannot do concurrently."""
        self._set_folder(workspace)

    def _set_folder(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.not_covered: tuple[str, ...] = ()
        self.holding: str | None = None
        """A snapshot whose files stay covered while they exist, even if they are now ignored."""
        self._memory: StatCache | None = None
        self._lock = anyio.Lock()

    def of(self, folder: Path) -> "Snapshots":
        """The snapshots of another folder, in the same store."""
        other = copy.copy(self)
        other._set_folder(folder)
        return other

    async def take(self) -> str:
        """Records the folder and returns a git tree id. Equal content and modes give an equal id."""
        what = f"A snapshot of {self.folder} could not be saved in {self.store.path}"
        async with self._lock:
            walk, earlier = await self.store.work(what, self._load_cache)
            listing, stale = await self._list_and_stat(earlier)

            def record() -> StatCache:
                memory = walk.record(listing, stale)
                if memory != earlier:
                    save(file_for(self.store, "memory", self.folder), memory)
                return memory

            try:
                self._memory = await self.store.work(what, record)
            except Refusal:
                self._memory = StatCache()  # The cache may refer to a damaged tree, so discard it.
                raise
            self.not_covered = tuple(sorted(set(walk.not_covered)))
            return self._memory.root.tree.hex()

    @property
    def ignored(self) -> list[bytes]:
        """The files and folders that the last snapshot ignored."""
        answers = self._memory.ignored if self._memory else {}
        pins = load(file_for(self.store, "pins", self.folder), Pins) or Pins()
        return sorted({path for path, answer in answers.items() if answer} | pins.left_out)

    def _load_cache(self) -> tuple[Walk, StatCache]:
        self.store.prepare()
        memory = self._memory or load(file_for(self.store, "memory", self.folder), StatCache)
        if memory is None or not memory.is_sound(self.store):
            memory = StatCache()
        pins = load(file_for(self.store, "pins", self.folder), Pins) or Pins()
        holding = bytes.fromhex(self.holding) if self.holding else EMPTY_TREE
        if not self.store.keeps(holding):  # The store may have been deleted, which must not stop a task.
            holding = EMPTY_TREE
        return Walk(self.trees, self.folder, memory, pins, holding), memory

    async def _list_and_stat(self, earlier: StatCache) -> tuple[Listing, set[bytes]]:
        """Git lists new files while a thread checks the known ones for changes."""
        stale: set[bytes] = set()

        async def look() -> None:
            stale.update(await to_thread.run_sync(stale_folders, self.folder, earlier.root))

        outcome: Listing | Refusal
        async with anyio.create_task_group() as group:
            group.start_soon(look)
            try:
                outcome = await list_files(self.store, self.folder)
            except Refusal as refusal:
                outcome = refusal
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome, stale

    async def work(self, job: Callable[[], _T]) -> _T:
        """Runs a job that uses `trees` and `store` in a worker thread."""
        return await self.store.work(f"The snapshots in {self.store.path} could not be used", job)

    async def changes(self, before: str, after: str) -> list[FileChange]:
        """The files that differ between two snapshots, by path. A rename is a deletion and an addition.

        A file that existed at both times but was ignored at one of them counts as unchanged.
        """
        changes = await self.work(lambda: self.trees.changes(*map(self.store.snapshot, (before, after))))
        return [
            FileChange(path_as_text(path), "modified" if old and new else "deleted" if old else "added")
            for path, old, new in changes
        ]

    async def patch(self, before: str, after: str, paths: Iterable[str] | None = None) -> bytes:
        """Returns a patch for `git apply` from `before` to `after`, within `paths`."""

        def narrow() -> str:
            start, end, chosen = self.store.snapshot(before), self.store.snapshot(after), choosing(paths)
            edits = {path: new for path, _, new in self.trees.changes(start, end) if chosen(path)}
            self.store.prepare()
            return self.trees.edit(start, edits, [end]).hex()

        options = ("-r", "-p", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv")
        return await self.store.git.ask("diff-tree", *options, before, await self.work(narrow), "--")

    async def read(self, tree: str, path: str) -> bytes | None:
        """A file's bytes or a symlink's target. None if it was absent, or its content was not covered."""

        def content() -> bytes | None:
            row = self.trees.file(self.store.snapshot(tree), path_as_bytes(path))
            return None if row is None or is_uncovered(row) else self.store.read(b"blob", row.id)

        return await self.work(content)

    async def check_out(self, present: str, target: str, source: Path | None = None) -> list[str]:
        """Updates the folder from `present`, its latest snapshot, to `target`.

        Returns the skipped paths: those that have changed since, are blocked by an ignored file,
        are not writable, or whose content is not covered. If the `source` folder of a merge
        is given, uncovered content is copied from there.
        """

        def run() -> list[bytes]:
            start, end = map(self.store.snapshot, (present, target))
            return Checkout(self.trees, self.folder, start, end, source).run()

        async with self._lock:
            left = await self.store.work(f"The files in {self.folder} could not all be written", run)
        return [path_as_text(path) for path in left]
