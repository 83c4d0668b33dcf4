"""Lists, for the judge, changes that could make a check pass for the wrong reason."""

from collections.abc import Sequence

from flower_ls.domain.goal import Goal
from flower_ls.domain.tampering import is_worth_reading, suspicions
from flower_ls.workspace.snapshots import FileChange, Snapshots

MOST_FILES = 200
MOST_BYTES = 1 << 20


async def pointers(
    snapshots: Snapshots, before: str, after: str, changes: Sequence[FileChange], goal: Goal
) -> list[str]:
    commands = [command for check in goal.checks for command in (check.run, check.serve) if command]

    async def text(tree: str, path: str) -> str | None:
        content = await snapshots.read(tree, path)
        return None if content is None else content[:MOST_BYTES].decode("utf-8", "replace")

    worth = [change for change in changes if is_worth_reading(change.path, commands)]
    worth.sort(key=lambda change: change.change == "added")
    found = [
        f"{path}: {suspicion}"
        for path, _ in worth[:MOST_FILES]
        for suspicion in suspicions(path, await text(before, path), await text(after, path), commands)
    ]
    if (unread := len(worth) - MOST_FILES) > 0:
        found.append(f"{unread} more changed tests or scripts were not compared.")
    return found
