"""Formats the coordinator's plan, in full or as its changes."""

from collections.abc import Iterator, Sequence

from flower_ls.cli.terminal.text import Line, line
from flower_ls.domain.plan import Milestone
from flower_ls.domain.text import count


def tally(plan: Sequence[Milestone]) -> str:
    return f"{sum(milestone.done for milestone in plan)} of {count(len(plan), 'milestone')} done"


def listed(plan: Sequence[Milestone], indent: int) -> Iterator[Line]:
    for milestone in plan:
        yield line(milestone.text, lead=("✓ ", "green") if milestone.done else ("○ ", "dim"), indent=indent)


def news(plan: Sequence[Milestone], before: Sequence[Milestone]) -> Sequence[Milestone]:
    """The milestones to show: all if their texts changed, otherwise those whose state changed."""
    if [milestone.text for milestone in plan] != [milestone.text for milestone in before]:
        return plan
    return [now for now, then in zip(plan, before, strict=True) if now != then]
