"""One table of a TOML file, whose mistakes are reported with their key and line."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from flower_ls.config.source import Source
from flower_ls.domain.errors import Refusal


def snake_case(key: str) -> str:
    """budgetUsd, budget-usd and BUDGET_USD are all budget_usd."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", key).lower()


@dataclass(frozen=True)
class Table:
    """`path` holds the keys that lead to it. Warnings go to `source`."""

    content: Mapping[str, Any]
    text: str
    source: Source
    path: tuple[str, ...] = ()

    def known(
        self, keys: Collection[str], advice: Mapping[str, str] | None = None
    ) -> Iterator[tuple[str, str]]:
        """Each of `keys` that is here, with its spelling in the file. Any other key draws a warning."""
        seen: dict[str, str] = {}
        for key in self.content:
            if (name := snake_case(key)) not in keys:
                self.ignore(key, (advice or {}).get(name) or suggestion(name, keys))
            elif seen.setdefault(name, key) != key:
                raise self.refusal(key, f"is set twice, also as {seen[name]}. Remove one.")
            elif self.content[key] != "":
                yield name, key

    def value(self, key: str, kind: Any, wanted: str) -> Any:
        """The value as a `kind`. A number or a boolean may be in quotes."""
        try:
            return msgspec.convert(self.content[key], kind, strict=False)
        except msgspec.ValidationError:
            raise self.refusal(key, f"cannot be used. Give {wanted}.") from None

    def table(self, key: str, wanted: str) -> "Table":
        return Table(self.value(key, dict[str, Any], wanted), self.text, self.source, (*self.path, key))

    def ignore(self, key: str, advice: str) -> None:
        self.source.warnings.append(f"{self._subject(key)} is ignored. {advice}")

    def refusal(self, key: str, problem: str) -> Refusal:
        return Refusal("bad_setting", f"{self._subject(key)} {problem}")

    def line(self, key: str) -> int | None:
        """Where the key is written. tomllib keeps no positions, so each key on the way to it is searched."""
        start = 0
        for part in (*self.path, key):
            written = re.compile(rf"^[^#=\n]*?(?<![\w-])({re.escape(part)})[\"']?[ \t]*[=.\]]", re.MULTILINE)
            if found := written.search(self.text, start):
                start = found.start()
            elif not start:
                return None
        return self.text.count("\n", 0, start) + 1

    def _subject(self, key: str) -> str:
        return f"{'.'.join((*self.path, key))} ({self.source.place(self.line(key))})"


def suggestion(typed: str, known: Collection[str]) -> str:
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(typed.lower(), by_lower, n=1)
    return f"Did you mean {by_lower[close[0]]}?" if close else f"Use one of: {', '.join(known)}."
