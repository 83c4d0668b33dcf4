"""Finds the title, the statement and the checks among the blocks of goal.md."""

import re
from collections.abc import Iterator

from flower_ls.domain.goal_text.blocks import Block, GoalSyntaxError
from flower_ls.domain.goal_text.escapes import unescape

_CHECKS_TITLE = re.compile(r"[#*_\s]*(?:checks?|checklist|判定清单)[*_:：\s]*", re.IGNORECASE)
_GOAL_TITLE = re.compile(r"[#*_\s]*(?:goal|目标)[*_\s]*(?:$|[:：][*_\s]*)", re.IGNORECASE)


def checks_heading(blocks: list[Block]) -> Block:
    titles = [b for b in blocks if b.kind in ("heading", "text") and _CHECKS_TITLE.fullmatch(b.text)]
    if not titles:
        problem = "The goal has no checks. Add the heading `## Checks` and list them under it."
        raise GoalSyntaxError(next((b.line for b in blocks if b.kind == "bullet"), 1), problem)
    return next((title for title in titles if title.kind == "heading"), titles[0])


def checks_section(blocks: list[Block], heading: Block) -> Iterator[Block]:
    """The blocks under `heading`. Deeper headings only group the checks."""
    level = heading.depth if heading.kind == "heading" else 2
    inside, previous = False, None
    for block in blocks:
        if block is heading:
            inside = True
        elif block.kind == "heading":
            inside = bool(_CHECKS_TITLE.fullmatch(block.text)) or (inside and block.depth > level)
        elif inside:
            yield block
        elif _is_command(block, previous if block.line > heading.line else None):
            problem = "This command would never run. Move its check under `## Checks`."
            raise GoalSyntaxError(block.line, problem)
        previous = block


def _is_command(block: Block, previous: Block | None) -> bool:
    if block.kind != "fence":
        return block.depth > 0 and block.label[0] == "run"
    is_attached = previous is not None and (previous.kind, previous.line + 1) == ("bullet", block.line)
    return is_attached and block.language in ("bash", "sh", "shell")


def read_statement(lines: list[str], blocks: list[Block], checks: Block) -> str:
    """Returns the text between the title and the checks, plus any text in the title besides "Goal"."""
    above = [block for block in blocks if block.line < checks.line]
    headings = [block for block in above if block.kind == "heading"]
    titles = [b for b in (*headings, *above) if b.kind in ("heading", "text") and _GOAL_TITLE.match(b.text)]
    title = next(iter(titles or [block for block in headings if block is above[0]]), None)
    body = lines[max(title.line, title.end) if title else 0 : checks.line - 1]
    text = "\n".join(unescape(line.rstrip()) for line in body if line.strip() != "---").strip()
    if title and (word := _GOAL_TITLE.match(title.text)):
        return f"{title.text[word.end() :]}\n{text}".strip()
    return text or (title.text if title else "")


def title_line(lines: list[str]) -> int:
    """Returns the title's line number, even if the text is not a valid goal."""
    headings = [
        number for number, line in enumerate(lines, start=1) if line.lstrip("\ufeff ").startswith("#")
    ]
    titles = (number for number in headings if _GOAL_TITLE.match(lines[number - 1].lstrip("\ufeff")))
    return next(titles, headings[0] if headings else 1)
