"""Splits goal.md into headings, fenced blocks and lines of text.

markdown-it finds the headings, fenced blocks and comments. Lists are read line by line, because people
indent and bullet them more freely than CommonMark allows, and a command must not lose a character.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block

from flower_ls.domain.errors import InvalidInput


class GoalSyntaxError(InvalidInput):
    """A goal that is invalid or ambiguous. `problem` includes the fix."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"Line {line}: {problem}")
        self.line = line
        self.problem = problem


_BULLET = re.compile(
    r"(?P<indent>\s*)"
    r"(?P<bullet>[\u200b-\u200f\u2060\ufeff]*(?:"  # invisible characters from pasted text
    r"(?:[-*+–—]|\(?\d{1,9}[.)])(?:\s+|$)"
    r"|(?:[•·☐☑]|（?\d{1,9}[、）．])\s*"
    r"|(?:-|\d{1,9}[.)])(?=[^\W\d]|\[)"
    r"|\[[ xX]\]\s+))?"
    r"(?(bullet)(?:\[[ xX]?\](?:\s+|$))?)"
)
_LABEL = re.compile(r"[*_`]{0,2}(?P<name>[^\W\d_]+)(?P<closed>[*_`]{1,2})?\s*[:：](?(closed)|(?:\*\*|__)?)")


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "fence", "bullet", "text"]
    line: int
    text: str
    depth: int = 0  # a heading's level; otherwise the column in which the line starts
    language: str = ""
    end: int = 0  # a heading's last line

    @property
    def label(self) -> tuple[str, str]:
        """("run", "ls") for `Run: ls`; two empty strings for a line without a label."""
        match = _LABEL.match(self.text)
        return (match["name"].lower(), self.text[match.end() :].strip()) if match else ("", "")


def _comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """markdown-it's HTML rule for comments alone, so that a check may start with `<title>`."""
    opens = state.src.startswith("<!--", state.bMarks[start] + state.tShift[start])
    return opens and html_block(state, start, end, silent)


_OUTLINE = MarkdownIt().disable(["code", "blockquote", "reference", "inline"])
_OUTLINE.block.ruler.at("html_block", _comment, {"alt": ["paragraph"]})


def read_blocks(lines: list[str]) -> Iterator[Block]:
    tokens = _OUTLINE.parse("\n".join(lines) + "\n")
    done = 0
    for index, token in enumerate(tokens):
        is_heading = token.type == "heading_open" and token.level == 0
        if token.map is None or not (is_heading or token.type in ("fence", "html_block", "hr")):
            continue
        start, end = token.map
        yield from _lines(lines, done, start)
        done = end
        if is_heading:
            yield Block("heading", start + 1, tokens[index + 1].content, int(token.tag[1]), end=end)
        elif token.type == "fence":
            if token.content.count("\n") != end - start - 2:
                problem = f"This block is not closed. End it with {token.markup} and indent its lines evenly."
                raise GoalSyntaxError(start + 1, problem)
            yield Block("fence", start + 1, token.content[:-1], language=token.info.strip().lower())
        elif token.type == "html_block" and not token.content.rstrip().endswith("-->"):
            raise GoalSyntaxError(start + 1, "This comment needs a `-->` at the end of a line.")
    yield from _lines(lines, done, len(lines))


def _lines(lines: list[str], start: int, end: int) -> Iterator[Block]:
    return (
        read_line(number, text) for number, text in enumerate(lines[start:end], start + 1) if text.strip()
    )


def read_line(number: int, source: str) -> Block:
    start = _BULLET.match(source)
    assert start, "every part of the pattern is optional"
    column = len(start["indent"].expandtabs(4))
    return Block("bullet" if start["bullet"] else "text", number, source[start.end() :].strip(), column)
