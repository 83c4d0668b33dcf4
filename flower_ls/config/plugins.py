"""Finds the plugin folders that the user has added."""

import os
from collections.abc import Mapping
from pathlib import Path

from flower_ls.config.places import config_home, user_home
from flower_ls.config.source import Value


def plugin_folders(listed: Value | None, environ: Mapping[str, str], warnings: list[str]) -> tuple[Path, ...]:
    """Returns the folders in FLOWER_PLUGINS, then those in the user's `plugins` folder."""
    home, folders = user_home(environ), []
    for entry in filter(None, map(str.strip, listed.text.split(os.pathsep))) if listed else ():
        path = home / entry[2:] if home and entry.startswith("~/") else Path(entry)
        if path.is_absolute():
            folders.append(path)
        elif listed:
            # A plugin can run programs, and a relative path would let each workspace choose them.
            warnings.append(
                f"The plugin {entry} ({listed.name}, {listed.place}) is ignored. Give its full path."
            )
    root = config_home(environ) / "plugins"
    try:
        found = sorted(root.iterdir()) if root.is_dir() else []
        folders += [path for path in found if not path.name.startswith(".") and not path.is_file()]
    except OSError as error:
        warnings.append(f"The plugins in {root} are not loaded: {error.strerror}. Check its permissions.")
    return tuple(dict.fromkeys(folders))
