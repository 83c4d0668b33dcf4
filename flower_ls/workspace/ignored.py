"""Tells the ignored paths from the others that git did not list: empty folders, and what came just now."""

import os
import stat
from collections.abc import Mapping

from anyio import from_thread

from flower_ls.workspace.listing import Listing
from flower_ls.workspace.memory import Folder
from flower_ls.workspace.paths import NEVER_COVERED


def find_ignored(
    top: bytes, root: Folder, listings: Mapping[bytes, Listing], known: Mapping[bytes, bool]
) -> dict[bytes, bool]:
    """Whether each unlisted path is ignored. Git is asked only about those that are not `known`."""
    answers: dict[bytes, bool] = {}
    for listing, paths in _unlisted(root, listings).items():
        while paths:
            unknown = [path for path in paths if path not in known]
            found = from_thread.run(listing.ignored, unknown) if unknown else set()
            answers |= {path: known.get(path, path in found) for path in paths}
            paths = [path + b"/" + name for path in paths if not answers[path] for name in _names(top + path)]
    return answers


def _unlisted(root: Folder, listings: Mapping[bytes, Listing]) -> dict[Listing, list[bytes]]:
    """By the repository whose rules they obey."""
    unlisted: dict[Listing, list[bytes]] = {}
    folders = [(b"", root, listings[b""])]
    for prefix, folder, above in folders:
        listing = listings.get(prefix, above)
        if folder.unlisted:
            unlisted.setdefault(listing, []).extend(folder.unlisted)
        if folder.folders:
            folders += [(prefix + name + b"/", inner, listing) for name, inner in folder.folders.items()]
    return unlisted


def _names(path: bytes) -> list[bytes]:
    try:
        if stat.S_ISDIR(os.lstat(path).st_mode):
            return [entry.name for entry in os.scandir(path) if entry.name not in NEVER_COVERED]
    except OSError:  # It has gone, or the walk has reported it as closed.
        pass
    return []
