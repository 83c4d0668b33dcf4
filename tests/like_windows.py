"""`python like_windows.py serve …`: flower-ls, whose own modules are shown a system without POSIX.

To them the platform is win32, and what Windows lacks is missing. Libraries, paths, git, bash and the SDK's
binary stay this system's, so this shows which way our code goes there, and not that Windows obliges.
"""

import builtins
import fcntl
import os
import sys
from types import SimpleNamespace

ABSENT_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}
ABSENT_NAMES = {
    "os": "O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK WNOHANG chown environb fchmod fork geteuid getpgid "
    "getpgrp getuid killpg mkfifo nice pipe2 set_blocking setpgid setsid tcgetpgrp uname",
    "signal": "SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGTSTP SIGUSR1 SIGWINCH alarm pthread_sigmask",
    "socket": "AF_UNIX",
    "select": "poll select",
    "anyio": "connect_unix create_unix_listener open_signal_receiver wait_readable wait_writable",
    "sys": "",
}
REPLACED = {"sys.platform": "win32", "os.name": "nt", "os.supports_dir_fd": frozenset()}
MSVCRT = SimpleNamespace(LK_LOCK=fcntl.LOCK_EX, locking=fcntl.lockf)


class Seen:
    """A module as it is on Windows."""

    def __init__(self, module):
        vars(self)["module"] = module

    def __getattr__(self, name):
        full_name = f"{self.module.__name__}.{name}"
        if name in ABSENT_NAMES[self.module.__name__].split():
            raise AttributeError(f"Windows has no {full_name}")
        return REPLACED[full_name] if full_name in REPLACED else getattr(self.module, name)

    def __setattr__(self, name, value):
        setattr(self.module, name, value)


def import_as_on_windows(name, importer=None, *arguments, real=builtins.__import__, **named):
    if not (importer or {}).get("__name__", "").startswith("flower_ls"):
        return real(name, importer, *arguments, **named)
    if name in ABSENT_MODULES:
        raise ModuleNotFoundError(f"Windows has no {name}")
    if name == "msvcrt":
        return MSVCRT
    module = real(name, importer, *arguments, **named)
    return Seen(module) if module.__name__ in ABSENT_NAMES else module


def without_privilege(*_, **__):
    raise OSError("A required privilege is not held by the client")


if __name__ == "__main__":
    os.symlink = without_privilege
    del sys.path[0]
    builtins.__import__ = import_as_on_windows

    from flower_ls.__main__ import main
    from flower_ls.agent import launch

    assert launch.BINARY.name == "claude.exe"
    launch.BINARY = launch.BINARY.with_suffix("")
    main()
