"""A process tree that is killed when its host requests it or dies. keeper.py is the other side."""

import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from flower_ls.workspace.processes import keeper

KEPT = sys.platform != "win32"
"""Windows has no keeper: only a running host can kill a tree, found by its marker and parent links."""


class ProcessTree:
    """`folder` is scratch space that is removed with the tree."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._began = time.time()
        self.pid: int | None = None
        """The tree's root, for systems without a keeper."""
        self._end: int | None = None
        if KEPT:
            os.mkfifo(folder / "host")
            self._end = os.open(folder / "host", os.O_RDWR)

    def admit(self, environ: Mapping[str, str], *more: str) -> dict[str, str]:
        """The environment to start the tree with. It sees only this, and the variables named in `more`."""
        (self.folder / "environ").write_bytes(b"\0".join(map(os.fsencode, [*environ, *more])))
        return dict(environ) if KEPT else {**environ, keeper.MARKER: str(self.folder)}

    def command(self, *program: str) -> list[str]:
        """The command that runs `program`, an absolute path and its arguments, in this tree."""
        if not KEPT:
            return list(program)
        libraries = Path(psutil.__file__).parent.parent
        return [sys.executable, "-IS", keeper.__file__, str(libraries), str(self.folder), *program]

    def launcher(self, program: str) -> str:
        """Like `command`, but returns one executable, for a caller that adds the arguments itself."""
        if not KEPT:
            return program
        script = self.folder / "launch"
        script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(self.command(program))} "$@"\n'))
        script.chmod(0o700)
        return str(script)

    def end(self) -> None:
        """Starts terminating the tree. The process that the host started exits last."""
        if self._end is not None:
            os.close(self._end)
            self._end = None
        elif not KEPT and self.pid is not None:
            tree = keeper.marked(str(self.folder), self._began)
            with suppress(psutil.Error):
                tree += [each.pid for each in psutil.Process(self.pid).children(recursive=True)]
            for pid in tree:
                with suppress(psutil.Error):
                    psutil.Process(pid).kill()
            self.pid = None


@contextmanager
def process_tree(scratch: Path) -> Iterator[ProcessTree]:
    """The caller must wait for the tree to exit inside the block."""
    scratch.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=scratch, prefix=""))
    try:
        processes = ProcessTree(folder)
        try:
            yield processes
        finally:
            processes.end()
    finally:
        _kill_survivors(folder)
        shutil.rmtree(folder, ignore_errors=True)


class Leftovers(NamedTuple):
    folders: list[Path]
    ended_at: float | None
    """When the last of their processes ended, if there were any."""


def leftovers(scratch: Path) -> Leftovers:
    """Returns the folders left by a dead host, after their process trees have exited."""
    folders, times = list(scratch.glob("*")), []
    for folder in folders:
        if _kill_survivors(folder):
            times.append(time.time())
        elif (folder / "alive").exists():  # its keeper was killed along with the whole tree
            times.append((folder / "environ").stat().st_mtime + keeper.PULSE_S)
        else:  # its keeper removed that file just before exiting
            times.append(folder.stat().st_mtime)
    return Leftovers(folders, max(times, default=None))


def _kill_survivors(folder: Path) -> bool:
    """Waits for the keeper to exit, and kills surviving processes. Returns whether there were any."""
    alive = folder / "alive"
    with suppress(FileNotFoundError), alive.open("rb") as lock:
        import fcntl

        for _ in range(200):  # its keeper is still ending the tree, which takes under 2 s
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.01)
        began = alive.stat().st_mtime  # not found, unless the keeper was killed
        if began > psutil.boot_time():
            keeper.send(survivors := keeper.marked(str(folder), began), signal.SIGKILL)
            return bool(survivors)
    return False
