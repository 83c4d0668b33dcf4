"""How a relay and a workspace's daemon find and greet each other. The standard library only.

The relay sends one line of JSON, {version, environ}, and gets one back: {stays: true} before LSP begins,
or {stays: false} from an old daemon that makes way. Every version must keep this greeting.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from flower_ls.config.places import state_home

MAX_GREETING = 8 << 20


def is_ci(environ: Mapping[str, str]) -> bool:
    """A CI job must not leave a process behind it, so it gets no daemon."""
    return environ.get("CI", "").lower() not in ("", "0", "false")


def daemons_folder(environ: Mapping[str, str]) -> Path:
    return state_home(environ) / "daemons"


def daemon_name(workspace: Path) -> str:
    """Both sides work in the daemons' folder and use this short name, since a socket's path is limited."""
    return hashlib.sha256(os.fsencode(workspace)).hexdigest()[:24]


def line(**fields: object) -> bytes:
    return json.dumps(fields).encode() + b"\n"
