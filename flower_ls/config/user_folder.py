"""Reads what the user has added to their config folder: prices and plugins."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec

from flower_ls.config.places import config_home, user_home
from flower_ls.config.source import Value
from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import Refusal
from flower_ls.domain.prices import Price

_PerMillion = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class _Listed(msgspec.Struct, forbid_unknown_fields=True):
    input: _PerMillion
    output: _PerMillion
    cache_read: _PerMillion | None = None


def read_prices(path: Path) -> dict[str, Price]:
    """Returns prices by lower-case model name. A workspace cannot set them: it could bypass the budget."""
    prices, name = {}, None
    try:
        for name, fields in tomllib.loads(decode(path.read_bytes())).items():
            listed = msgspec.convert(fields, _Listed)
            cache_read = listed.input / 10 if listed.cache_read is None else listed.cache_read
            prices[name.lower()] = Price(listed.input, listed.output, cache_read)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise Refusal(
            "bad_setting",
            f"{path} cannot be read{f' at [{name}]' if name else ''}: {error}. Give each model a table with "
            'its name in quotes, such as ["glm-4.6"], and input and output in dollars per million tokens.',
        ) from None
    return prices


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
