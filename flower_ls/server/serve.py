"""`flower-ls serve`: reads the workspace from `initialize`, then relays to its daemon or hosts it here.

This module and its top-level imports use only the standard library, for a fast start.
"""

import os
import socket
import sys

from flower_ls.server.rendezvous import is_ci
from flower_ls.server.stdio import claim_stdio, read_opening


def serve(daemon: bool) -> int:
    """Returns the exit code."""
    environ, stdio = dict(os.environ), claim_stdio()
    try:
        opening = read_opening(stdio)
    except (BrokenPipeError, KeyboardInterrupt):
        return 1
    if isinstance(opening, int):
        return opening
    notices = []
    daemon = daemon and not is_ci(environ)
    if daemon and hasattr(socket, "AF_UNIX") and sys.platform != "win32" and opening.workspace.is_dir():
        from flower_ls.server.relay import NoDaemon, relay

        try:
            return relay(stdio, opening, environ)
        except NoDaemon as problem:
            os.chdir(opening.workspace)  # the relay changed to the daemons' folder
            notices.append(f"{problem} Tasks run in this process instead, and pause when it ends.")

    from flower_ls.server.host import host_directly

    return host_directly(stdio, opening, environ, notices)
