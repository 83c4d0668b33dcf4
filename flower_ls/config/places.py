"""Locates flower's per-user folders. The relay imports this module, so it uses no third-party package."""

import sys
from collections.abc import Mapping
from pathlib import Path

from flower_ls.domain.errors import Refusal


def state_home(environ: Mapping[str, str]) -> Path:
    """The folder for journals, snapshots and logs. It may not exist yet."""
    return _folder(environ, "XDG_STATE_HOME", on_windows="LOCALAPPDATA", in_home=".local/state")


def config_home(environ: Mapping[str, str]) -> Path:
    """The folder for the user's own `.env`. It may not exist yet."""
    return _folder(environ, "XDG_CONFIG_HOME", on_windows="APPDATA", in_home=".config")


def user_home(environ: Mapping[str, str]) -> Path | None:
    """The home folder in `environ`. `Path.home` would use this process's environment, not the client's."""
    return _absolute(environ, "HOME") or _absolute(environ, "USERPROFILE")


def _folder(environ: Mapping[str, str], variable: str, *, on_windows: str, in_home: str) -> Path:
    if base := _absolute(environ, variable):
        return base / "flower"
    if sys.platform == "win32" and (base := _absolute(environ, on_windows)):
        return base / "flower"
    if home := user_home(environ):
        return home / in_home / "flower"
    raise Refusal(
        "bad_setting",
        f"flower cannot locate its folders: neither HOME nor {variable} is an absolute path. Set one.",
    )


def _absolute(environ: Mapping[str, str], variable: str) -> Path | None:
    # A relative path would move with the current directory; the XDG specification says to ignore it.
    path = Path(environ.get(variable, ""))
    return path if path.is_absolute() else None
