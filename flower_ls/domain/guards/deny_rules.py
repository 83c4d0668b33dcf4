"""Matches a command against the `Bash(…)` deny rules of Claude Code's settings."""

from collections.abc import Iterable, Iterator

from flower_ls.domain.bash.arguments import read
from flower_ls.domain.bash.invocations import TooComplex, invocations


def denying_rule(command: str, rules: Iterable[str]) -> str | None:
    """Returns the first rule that any part of `command` matches. An unparsable command matches any rule."""
    patterns = [(rule, pattern) for rule in rules if (pattern := _pattern(rule))]
    if not patterns:
        return None
    try:
        spellings = set(_spellings(command))
    except TooComplex:
        return patterns[0][0]
    for rule, pattern in patterns:
        # A rule such as `curl * | sh` spans more than one command.
        is_compound = pattern == "*" or any(mark in pattern for mark in "|;&")
        candidates = {*spellings, command.strip()} if is_compound else spellings
        if any(_matches(each, pattern) for each in candidates):
            return rule
    return None


def _pattern(rule: str) -> str | None:
    rule = rule.strip()
    if rule in ("Bash", "Bash()", "*"):
        return "*"
    if not (rule.startswith("Bash(") and rule.endswith(")")):
        return None
    pattern = rule[len("Bash(") : -1].strip().replace("\\(", "(").replace("\\)", ")")
    return pattern[:-2].rstrip() + " *" if pattern.endswith(":*") else pattern


def _spellings(command: str) -> Iterator[str]:
    for call in invocations(command):
        yield call.text
        yield " ".join(call.words)
        yield " ".join([call.program, *call.words[1:]])
        if call.program == "git":
            yield " ".join(
                ["git", *read(call.words[1:], "-C -c --git-dir --work-tree", in_order=True).operands]
            )


def _matches(text: str, pattern: str) -> bool:
    """`*` matches any text, and a trailing ` *` matches any arguments or none."""
    return _fits(text, pattern) or (pattern.endswith(" *") and _fits(text, pattern[:-2]))


def _fits(text: str, pattern: str) -> bool:
    if "*" not in pattern:
        return text == pattern
    first, *middle, last = pattern.split("*")
    if not text.startswith(first):
        return False
    rest = text[len(first) :]
    for part in middle:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(last)
