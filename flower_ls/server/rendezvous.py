"""The socket address and handshake shared by a relay and a daemon. Uses only the standard library.

The relay sends one line of JSON, {version, environ}, and gets one back: {stays: true} before LSP begins,
or {stays: false} from an old daemon that is about to exit. Every version must keep this handshake.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from flower_ls.config.places import state_home

MAX_GREETING = 8 << 20


def is_ci(environ: Mapping[str, str]) -> bool:
    """A CI job must not leave processes running, so it does not use a daemon."""
    return environ.get("CI", "").lower() not in ("", "0", "false")


def daemons_folder(environ: Mapping[str, str]) -> Path:
    return state_home(environ) / "daemons"


def daemon_name(workspace: Path) -> str:
    """A short name, relative to the daemons' folder, because the length of a socket's path is limited."""
    return hashlib.sha256(os.fsencode(workspace)).hexdigest()[:24]


def line(**fields: object) -> bytes:
    return json.dumps(fields).encode() + b"\n"
