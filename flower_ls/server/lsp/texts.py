"""The files that one client has open, and how it spells their names."""

import os
from pathlib import Path
from typing import NamedTuple

from flower_ls.server.opening import path_of


class _Open(NamedTuple):
    uri: str
    text: str


def real(path: Path) -> Path:
    """Without links above it. The file itself may be a link, and is then not the file that it points to."""
    return Path(os.path.realpath(path.parent), path.name)


def file_of(uri: str) -> Path | None:
    return real(path) if (path := path_of(uri)) else None


class Texts:
    def __init__(self, workspace: Path, root: Path | None) -> None:
        self._workspace, self._root = workspace, root or workspace
        self._open: dict[Path, _Open] = {}

    def put(self, path: Path, uri: str, text: str) -> None:
        self._open[path] = _Open(uri, text)

    def drop(self, path: Path) -> None:
        self._open.pop(path, None)

    def get(self, path: Path) -> str | None:
        return self._open[path].text if path in self._open else None

    def uri(self, path: Path) -> str:
        if path in self._open:
            return self._open[path].uri
        inside = path.is_relative_to(self._workspace)
        return (self._root / path.relative_to(self._workspace) if inside else path).as_uri()
