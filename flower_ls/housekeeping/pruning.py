"""Finds the files in a store of snapshots that none of the wanted snapshots needs."""

from collections.abc import Iterable
from pathlib import Path

from flower_ls.domain.errors import InvalidInput
from flower_ls.workspace.memory import Memory, load
from flower_ls.workspace.trees import Trees


def unneeded(trees: Trees, named: Iterable[bytes]) -> list[Path]:
    """In the order in which to remove them: what vouches for an object goes before it."""
    store = trees.store
    wanted = {digest for digest in named if _is_snapshot(trees, digest)}
    needed, waiting = set(wanted), list(wanted)
    for tree in waiting:
        for row in trees.rows(tree).values():
            if row.id not in needed:
                needed.add(row.id)
                if row.is_folder:
                    waiting.append(row.id)
    snapshots, objects = {tree.hex() for tree in wanted}, {digest.hex() for digest in needed}
    memories = ((path, load(path, Memory)) for path in store.path.glob("memory/*"))
    return [
        *(path for path in store.path.glob("refs/snapshots/*") if path.name not in snapshots),
        *(path for path, memory in memories if memory is None or memory.root.tree not in wanted),
        *(path for path in store.path.glob("unseen/*") if path.name not in snapshots),
        *(path for path in store.path.glob("objects/??/*") if path.parent.name + path.name not in objects),
        *store.path.glob("tmp_merge_*"),
    ]


def _is_snapshot(trees: Trees, digest: bytes) -> bool:
    """A journal also names commits of the user's, and whatever else a command has printed."""
    try:
        trees.store.snapshot(digest.hex())
    except InvalidInput:
        return False
    return True
