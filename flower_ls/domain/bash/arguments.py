"""Sorts a program's arguments into options and operands, as getopt does."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Arguments:
    options: list[tuple[str, str]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    after_dashes: list[str] = field(default_factory=list)

    def values(self, names: str) -> list[str]:
        """Returns the values of the options in the space-separated `names`. Long ones may be abbreviated."""
        return [
            value
            for option, value in self.options
            if any(
                name == option or (option[:2] == "--" and name.startswith(option)) for name in names.split()
            )
        ]

    def has(self, names: str) -> bool:
        return bool(self.values(names))


def read(words: Sequence[str], valued: str = "", *, in_order: bool = False) -> Arguments:
    """`valued` names the options that take a value. With `in_order`, options end at the first operand."""
    found, rest, takes_value = Arguments(), iter(words), valued.split()
    for word in rest:
        if word == "--":
            (found.operands if in_order else found.after_dashes).extend(rest)
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            found.options.append((name, next(rest, "") if name in takes_value and not equals else value))
        elif word.startswith("-") and word != "-":
            for at, letter in enumerate(word[1:], 2):
                if f"-{letter}" in takes_value:
                    found.options.append((f"-{letter}", word[at:] or next(rest, "")))
                    break
                found.options.append((f"-{letter}", ""))
        else:
            found.operands += [word, *rest] if in_order else [word]
    return found
