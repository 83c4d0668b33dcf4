"""Readings, their medians, and the Markdown tables in which they are judged."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

MET, MISSED, UNJUDGED = "met", "**MISSED**", "not judged"


class Readings:
    """Of one contender, or of one size."""

    def __init__(self) -> None:
        self.all: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self.all[name].append(value)

    def median(self, name: str) -> float | None:
        return statistics.median(self.all[name]) if self.all[name] else None


@dataclass
class Table:
    header: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def missed(self) -> list[str]:
        return [row[0] for row in self.rows if MISSED in row]

    def markdown(self) -> str:
        widths = [max(3, *map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = [self.header, ["-" * width for width in widths], *self.rows]
        grid = "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
        return "\n\n".join([*([grid] if self.rows else []), *self.notes])


def shown(value: float | None, unit: str) -> str:
    """A time is given in seconds, and shown in `unit` "ms"."""
    if value is None:
        return ""
    value *= 1000 if unit == "ms" else 1
    return f"{value:,.{1 if abs(value) < 100 else 0}f} {unit}"


def ratio(value: float | None, base: float | None) -> float | None:
    return value / base if value is not None and base else None


def times(factor: float | None) -> str:
    return "" if factor is None else f"{factor:.3f} ×" if factor < 1 else f"{factor:.2f} ×"


def verdict(value: float | None, most: float) -> str:
    return UNJUDGED if value is None else MET if value <= most else MISSED


class Growth:
    """The table of one thing at a usual size and at a large one."""

    def __init__(self, what: str, usual: int, large: int) -> None:
        self.sizes = (usual, large)
        self.readings = {usual: Readings(), large: Readings()}
        self.table = Table([what, f"{usual:,}", f"{large:,}", "Ratio", "Target", "Result"])

    def row(self, title: str, name: str, unit: str, *, factor: float = 0, most: float = 0) -> None:
        """The large size may take `factor` times the usual one's figure, or `most`, or has no target."""
        usual, large = (self.readings[size].median(name) for size in self.sizes)
        grown, judged = ratio(large, usual), ["", ""]
        if factor:
            judged = [f"≤ {factor:g} ×", verdict(grown, factor)]
        elif most:
            judged = [f"≤ {shown(most, unit)}", verdict(large, most)]
        self.table.rows.append(
            [title, shown(usual, unit), shown(large, unit), "" if most else times(grown), *judged]
        )
