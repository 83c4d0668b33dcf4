"""The coordinator's plan: milestones, in order."""

from collections.abc import Sequence

from flower_ls.domain.record import Record


class Milestone(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One stage of the work."""

    text: str
    done: bool = False


def render(plan: Sequence[Milestone]) -> str:
    return "\n".join(f"- [{'x' if milestone.done else ' '}] {milestone.text}" for milestone in plan)


def overlap(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether two jobs' paths may name the same file. A glob counts as the folder that it starts in."""
    return any(
        all(a == b for a, b in zip(_fixed(one), _fixed(other), strict=False))
        for one in ours
        for other in theirs
    )


def _fixed(path: str) -> list[str]:
    parts: list[str] = []
    for part in path.replace("\\", "/").casefold().split("/"):
        if set(part) & set("*?[{"):
            break
        if part == "..":
            parts = parts[:-1]
        elif part not in ("", "."):
            parts.append(part)
    return parts
