"""A role as data: a prompt, tools, a model and limits. One session runner serves them all."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from flower_ls.domain.tools import READ_TOOLS, SDK_TOOLS, Tool, has_effects


@dataclass(frozen=True)
class AgentSpec:
    """Describes an agent. `name` is its role in events and in the cost report."""

    name: str
    instructions: str
    _: KW_ONLY
    allowed_tools: Sequence[str] = READ_TOOLS
    """The SDK's tools that it has. It has no others, so the list is a wall."""
    model: str | None = None
    """By default the task's."""
    effort: str | None = None
    """Used where the model has that setting, unless the task's options or the user's settings give one."""
    max_turns: int | None = None
    """The most responses in one turn."""
    max_budget_usd: float | None = None
    """The most that its role may spend in one task."""
    description: str = ""
    """For a worker: what the coordinator is told that it is good for."""
    isolate: bool = False
    """For a worker: each job gets a git worktree of its own, which is merged back."""
    workers: Mapping[str, "AgentSpec"] = field(default_factory=dict)
    """With any, it has `delegate`. The first is the default."""
    plans: bool = False
    """Whether it keeps milestones, and can try and appeal the goal's checks."""
    can_ask: bool = False
    """Whether it has `ask`."""
    submits: Tool[Any] | None = None
    """The tool by which it hands in its result. Without one, the result is its last text."""
    hands_off: bool = True
    """Whether it writes a handoff near its window. One that does not gets a mechanical one on overflow."""
    sees_goal: bool = True
    """Whether it is shown the goal, and told when that changes. Every agent is shown the brief."""

    def __post_init__(self) -> None:
        # The SDK would drop a name that it does not know without a word.
        if unknown := [tool for tool in self.allowed_tools if tool not in SDK_TOOLS]:
            raise ValueError(
                f"{self.name} cannot have {unknown[0]!r}. Give a list out of {', '.join(SDK_TOOLS)}."
            )

    @property
    def tools(self) -> list[str]:
        """Edit refuses a notebook and points to NotebookEdit, so the two come together."""
        notebooks = ["NotebookEdit"] if "Edit" in self.allowed_tools else []
        return list(dict.fromkeys([*self.allowed_tools, *notebooks]))

    @property
    def isolates(self) -> bool:
        return any(worker.isolate or worker.isolates for worker in self.workers.values())

    @property
    def writes(self) -> bool:
        return any(map(has_effects, self.allowed_tools))
