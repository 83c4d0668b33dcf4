"""Renders goal.md, or some of its checks in place, so that it parses back to the same values."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.goal import Check, Goal
from flower_ls.domain.goal_text.blocks import GoalSyntaxError
from flower_ls.domain.goal_text.escapes import escape, escape_tags
from flower_ls.domain.goal_text.reading import MAX_CHECKS, parse
from flower_ls.domain.goal_text.values import KEYS, fold
from flower_ls.domain.text import lines_of


def render(statement: str, checks: Sequence[Check], suite: Check | None = None) -> str:
    """The file that `parse` reads back as these values. An empty value is left out, like a missing one."""
    if not 1 <= len(checks) <= MAX_CHECKS:
        raise InvalidInput(f"checks has {len(checks)} items. Give 1 to {MAX_CHECKS}.")
    _require_writable("statement", fold(statement))
    paragraphs = [escape(fold(part)) for part in re.split(r"\n\s*\n", statement) if part.strip()]
    items = [render_check(check, f"checks[{index}]") for index, check in enumerate(checks)]
    if suite:
        keys = render_check(suite, "suite").partition("\n")[2]
        items.append("\n## Suite\n" + re.sub(r"(?m)^  ", "", keys))
    return "# Goal\n" + "".join(f"{part}\n\n" for part in paragraphs) + "## Checks\n" + "".join(items)


def _require_writable(field_name: str, text: str) -> None:
    if found := re.search("[\0\r\ud800-\udfff]", text):
        raise InvalidInput(
            f"{field_name} contains the character {found[0]!a}, which goal.md cannot store. Leave it out; "
            "a command can make it with printf, or filter it out with tr."
        )


def render_check(check: Check, where: str = "check") -> str:
    item = f"- {escape(escape_tags(fold(check.text)))}\n"
    _require_writable(f"{where}.text", item)
    for name, key in KEYS.items():
        if (value := getattr(check, name)) not in (None, ""):
            written = key.write(value)
            _require_writable(f"{where}.{name}", written)
            item += f"  - {name}:{written}\n"
    if not check.text.strip():
        raise InvalidInput(f"{where}.text is empty. Say what must be true.")
    try:
        parse(f"## Checks\n{item}")
    except GoalSyntaxError as error:
        raise InvalidInput(f"{where}: {error.problem}") from None
    return item


def with_checks(goal: Goal, changed: Mapping[str, Check]) -> str:
    """Returns `goal`'s Markdown with the checks in `changed` rewritten, and the rest as it is."""
    wanted = [changed.get(check.id, check) for check in goal.checks]
    lines = lines_of(goal.markdown)
    for old, new in reversed(list(zip(goal.checks, wanted, strict=True))):
        if new != old:
            start = old.line - 1
            margin = lines[start][: len(lines[start]) - len(lines[start].lstrip())]
            item = render_check(new).strip("\n").split("\n")
            lines[start : _end_of_item(lines, start, len(margin))] = [margin + line for line in item]
    spliced = "\n".join(lines)
    with suppress(GoalSyntaxError):
        if [check.content for check in parse(spliced)[1]] == [check.content for check in wanted]:
            return spliced
    return render(goal.statement, wanted, goal.suite)  # the layout is too unusual to edit in place


def _end_of_item(lines: list[str], start: int, margin: int) -> int:
    end = start + 1
    for index, line in enumerate(lines[end:], start=end):
        if line.strip():
            if len(line) - len(line.lstrip()) <= margin:
                break
            end = index + 1
    return end
