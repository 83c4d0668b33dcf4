"""What a run of the benchmark has been asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    runs: int
    profiles: Path | None = None
    """The folder in which each daemon leaves its profile, if they are to be profiled."""

    def in_turn(self, rivals: Sequence[T]) -> list[T]:
        """Each of them `runs` times, interleaved, with another one first in each run."""
        count = len(rivals)
        return [rivals[(run + place) % count] for run in range(self.runs) for place in range(count)]

    def environ(self, home: Path) -> dict[str, str]:
        """What flower-ls is to be started with. A daemon inherits little but HOME and PYTHONPATH."""
        if self.profiles is None:
            return {}
        if not (link := home / "profiles").exists():
            link.symlink_to(self.profiles)
        return {"PYTHONPATH": str(Path(__file__).with_name("profiled"))}
