"""Runs the benchmark again with an empty environment and, where Linux allows it, only loopback."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence

from benchmark import ROOT

_INSIDE = "FLOWER_BENCHMARK_INSIDE"
_KEPT = ("PATH", "CHROMIUM", "CODE_SERVER")
# bash stays as the first process, to collect those whose parents have gone.
_WALL = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-c"]
_SCRIPT = 'ip link set lo up || exit; "$@"; exit'


def is_inside() -> bool:
    return _INSIDE in os.environ


def has_only_loopback() -> bool:
    return os.environ.get(_INSIDE) == "sealed"


def run_inside(arguments: Sequence[str]) -> int:
    user = [] if os.getuid() == 0 else ["--user", "--map-root-user"]
    wall = ["unshare", *user, *_WALL, _SCRIPT, "sealed"]
    wall = wall if _works([*wall, "true"]) else []
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that nothing is left behind
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as home:
        environ = {name: os.environ[name] for name in _KEPT if name in os.environ}
        environ |= {"HOME": home, "TMPDIR": home, "LANG": "C.UTF-8", _INSIDE: "sealed" if wall else "open"}
        return subprocess.call([*wall, sys.executable, "-m", "benchmark", *arguments], cwd=ROOT, env=environ)


def _works(command: Sequence[str]) -> bool:
    try:
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
    except OSError:
        return False
