"""Relays stdio to the workspace's daemon, starting it if needed. Uses only the standard library."""

import fcntl
import json
import os
import signal
import socket
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from flower_ls.domain.errors import Refusal
from flower_ls.protocol.framing import FrameReader
from flower_ls.server.jsonrpc import RpcError, read_message
from flower_ls.server.rendezvous import daemon_name, daemons_folder, line
from flower_ls.server.stdio import Opening, Stdio
from flower_ls.version import __version__

_TRIES = 3
_GREETING_S = 60
# The only variables the daemon inherits. A task gets those of the client that starts or resumes it.
_INHERITED = (
    "HOME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "LD_LIBRARY_PATH",
    "PYTHONHOME",
    "PYTHONUSERBASE",
    "PYTHONUTF8",
)


class NoDaemon(Exception):
    """The daemon cannot be started or reached. Nothing has been sent to the client."""


def relay(stdio: Stdio, opening: Opening, environ: Mapping[str, str]) -> int:
    """Returns the exit code. The daemon and its task keep running however this process exits."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    daemon = _greet(opening.workspace, environ)
    seen: set[str | None] = set()
    threading.Thread(target=_forward, args=(stdio, daemon, opening.received, seen), daemon=True).start()
    with suppress(OSError):
        while data := daemon.recv(1 << 16):
            stdio.write(data)
    if "exit" in seen:
        return 0 if "shutdown" in seen else 1
    if None not in seen:
        sys.stderr.write("flower-ls: the connection to the workspace's daemon was lost. Reconnect.\n")
    return 0 if None in seen else 1


def _forward(stdio: Stdio, daemon: socket.socket, data: bytes, seen: set[str | None]) -> None:
    """Forwards stdin. Records `shutdown`, `exit` and end of file (None), which decide the exit code."""
    frames = FrameReader()
    with suppress(OSError):
        while data:
            for body in frames.feed(data):
                with suppress(RpcError):
                    if isinstance(body, bytes) and len(body) < 1000:
                        seen.update({read_message(body).method} & {"shutdown", "exit"})
            daemon.sendall(data)
            data = stdio.read()
        seen.add(None)
        daemon.shutdown(socket.SHUT_WR)


def _greet(workspace: Path, environ: Mapping[str, str]) -> socket.socket:
    name = daemon_name(workspace)
    try:
        folder = daemons_folder(environ)
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        folder.chmod(0o700)  # the folder's mode keeps other users away from the socket
        os.chdir(folder)
        for _ in range(_TRIES):
            daemon = _connect(name, workspace, environ)
            with suppress(ConnectionError):  # the daemon was shutting down
                daemon.settimeout(_GREETING_S)
                daemon.sendall(line(version=__version__, environ=dict(environ)))
                with daemon.makefile("rb", buffering=0) as replies:
                    if json.loads(replies.readline() or "{}").get("stays"):
                        daemon.settimeout(None)
                        return daemon
                    replies.read()  # wait for the old daemon to exit
            daemon.close()
    except (OSError, Refusal) as error:
        raise NoDaemon(f"The workspace's daemon cannot be reached: {error}.") from error
    raise NoDaemon(f"The workspace's daemon failed to start; see {folder / name}.log.")


def _connect(name: str, workspace: Path, environ: Mapping[str, str]) -> socket.socket:
    address, daemon = f"{name}.sock", socket.socket(socket.AF_UNIX)
    with Path(f"{name}.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            daemon.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            Path(address).unlink(missing_ok=True)
            # We listen on the daemon's behalf, so that every client can connect while it starts.
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(address)
                Path(address).chmod(0o600)
                listener.listen(128)
                _spawn(listener, name, workspace, environ)
                daemon.close()
                daemon = socket.socket(socket.AF_UNIX)
                daemon.connect(address)
    return daemon


def _spawn(listener: socket.socket, name: str, workspace: Path, environ: Mapping[str, str]) -> None:
    """Forks twice: an editor kills its server's whole process tree, so the daemon must not be in it."""
    inherited = {variable: environ[variable] for variable in _INHERITED if variable in environ}
    if "PYTHONPATH" in environ:
        inherited["PYTHONPATH"] = os.pathsep.join(sys.path)  # absolute, unlike the variable
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if os.fork() == 0:
            log = os.open(f"{name}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            os.dup2(listener.fileno(), 0)
            os.dup2(log, 1)
            os.dup2(log, 2)
            os.closerange(3, 1024)  # otherwise the daemon would hold the client's pipes open
            os.execve(
                sys.executable,
                [sys.executable, "-P", "-m", "flower_ls.server.daemon", str(workspace)],
                inherited,
            )
    finally:
        os._exit(0)
