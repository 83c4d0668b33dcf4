"""Resolves the paths in a command. A path that starts with an unknown value is placed under `/?/`."""

import posixpath

from flower_ls.domain.bash.expansion import FRESH, TOP

HOME = "/?/$HOME"
UNKNOWN = "/?/?"
SOME_WORKSPACE = "/?/workspace"
TEMPORARY = ("/?/$TMPDIR", "/?/$FLOWER_TMP", f"/?/{FRESH}")


def resolve(path: str, directory: str, workspace: str) -> str:
    if path == "~" or path.startswith("~/"):
        path = HOME + path[1:]
    elif path.startswith(TOP):
        path = (directory if is_temporary(directory) else workspace) + path.removeprefix(TOP)
    elif path.startswith(("$", "`", "~")):
        path = f"/?/{path}"
    resolved = posixpath.normpath(posixpath.join(directory, path)).replace("//", "/")
    return UNKNOWN if resolved == "/?" or len(resolved) > 4096 else resolved


def is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def is_temporary(path: str) -> bool:
    return any(is_within(path, root) for root in TEMPORARY)
