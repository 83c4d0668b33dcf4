"""Defines the handoff: five parts that let a new session continue when a context window is full."""

from typing import Annotated

from msgspec import field

from flower_ls.domain.record import Record, doc
from flower_ls.domain.text import head_and_tail

MAX_DEAD_ENDS = 12_000
_DEAD_ENDS = "\n## Dead ends\n"


class Handoff(Record, frozen=True, kw_only=True):
    doing: Annotated[str, doc("The current state of the work.")]
    next: Annotated[str, doc("The next actions.")]
    decided: str = ""
    dead_ends: str = field(default="", name="dead_ends")
    scene: Annotated[str, doc("Paths that matter.")] = ""


def render(handoff: Handoff, predecessor: str, *, degraded: str | None, plan: str = "") -> str:
    """Renders the file. The dead ends of `predecessor`, the previous handoff, are kept and come last."""
    earlier, new = dead_ends_in(predecessor), handoff.dead_ends.strip()
    carried = [new] if earlier in new else [earlier] if new in earlier else [earlier, new]
    parts = {
        "Doing": handoff.doing,
        "Decided": handoff.decided,
        "Next": handoff.next,
        "Scene": handoff.scene,
        "Plan": plan,
    }
    mark = f" (degraded)\n\nBuilt from the journal, because {degraded}." if degraded else ""
    sections = "".join(f"\n## {name}\n\n{text.strip()}\n" for name, text in parts.items() if text.strip())
    dead_ends = head_and_tail("\n\n".join(carried), MAX_DEAD_ENDS)
    return f"# Handoff{mark}\n{sections}" + (f"{_DEAD_ENDS}\n{dead_ends}\n" if dead_ends else "")


def dead_ends_in(markdown: str) -> str:
    return markdown.partition(_DEAD_ENDS)[2].strip()
