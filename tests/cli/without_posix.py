"""Runs the command line without what Windows lacks. It is a simulation: the server is left as it is."""

import asyncio
import builtins
import os
import signal
import subprocess
import sys

NEW_PROCESS_GROUP = 0x200
_import, _add_reader, _popen = builtins.__import__, asyncio.SelectorEventLoop.add_reader, subprocess.Popen


def refuse(*_arguments):
    raise NotImplementedError


def import_(name, importer=None, *rest, **named):
    ours = (importer or {}).get("__name__", "").startswith("flower_ls")
    if ours and name in ("termios", "fcntl", "tty", "pty", "pwd", "grp", "resource"):
        raise ModuleNotFoundError(name)
    return _import(name, importer, *rest, **named)


def add_reader(loop, descriptor, *rest):
    return refuse() if descriptor == 0 else _add_reader(loop, descriptor, *rest)


def popen(*arguments, creationflags=0, **named):
    """Windows ignores `start_new_session`, and keeps Ctrl-C from a child by a flag."""
    return _popen(*arguments, **named | {"start_new_session": creationflags == NEW_PROCESS_GROUP})


if __name__ == "__main__":
    builtins.__import__, subprocess.Popen = import_, popen
    asyncio.SelectorEventLoop.add_reader = add_reader
    asyncio.SelectorEventLoop.add_signal_handler = refuse
    subprocess.CREATE_NEW_PROCESS_GROUP = NEW_PROCESS_GROUP
    del signal.SIGHUP, os.tcgetpgrp, os.getpgrp, os.killpg, os.setsid

    from flower_ls.cli.main import main

    sys.argv[0] = "flower-ls"
    main()
