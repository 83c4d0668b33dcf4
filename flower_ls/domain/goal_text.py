"""Reads and writes goal.md.

markdown-it finds the headings, fenced blocks and comments. Lists are read line by line, because people
indent and bullet them more freely than CommonMark allows, and a command must not lose a character.
"""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block

from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.goal import Check
from flower_ls.domain.text import one_line

MAX_CHECKS = 200


class GoalSyntaxError(InvalidInput):
    """A goal that cannot be read, or can be read in two ways. `problem` includes the fix."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"Line {line}: {problem}")
        self.line = line
        self.problem = problem


def parse(markdown: str) -> tuple[str, list[Check]]:
    """The statement and the checks, which have no ids yet."""
    lines = re.split(r"\r\n|\r|\n", markdown.removeprefix("\ufeff"))
    blocks = list(_blocks(lines))
    heading = _checks_heading(blocks)
    drafts: list[_Draft] = []
    for block in _checks_section(blocks, heading):
        _take(block, drafts)
    checks = [draft.check(tagged=_FLOWER_CHECKS in heading.text) for draft in drafts if not draft.is_empty]
    if not checks:
        raise GoalSyntaxError(heading.line, "The goal has no checks. List them here, each after `- `.")
    if len(checks) > MAX_CHECKS:
        problem = f"The goal has {len(checks)} checks, and {MAX_CHECKS} is the most. Merge or drop some."
        raise GoalSyntaxError(checks[MAX_CHECKS].line, problem)
    return _statement(lines, blocks, heading), checks


def render(statement: str, checks: Sequence[Check]) -> str:
    """The file that `parse` reads back as these values. An empty value is left out, like a missing one."""
    if not 1 <= len(checks) <= MAX_CHECKS:
        raise InvalidInput(f"checks has {len(checks)} items. Give 1 to {MAX_CHECKS}.")
    _require_writable("statement", _fold(statement))
    paragraphs = [_escape(_fold(part)) for part in re.split(r"\n\s*\n", statement) if part.strip()]
    items = [_render_check(f"checks[{index}]", check) for index, check in enumerate(checks)]
    return "# Goal\n" + "".join(f"{part}\n\n" for part in paragraphs) + "## Checks\n" + "".join(items)


# Values. A reader raises InvalidInput with the rest of a sentence that starts with the key's name.

_INLINE = MarkdownIt("zero").enable("backticks")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}
_DURATION = re.compile(
    r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|)",
    re.ASCII | re.IGNORECASE,
)


def _read_literal(typed: str) -> str:
    if re.fullmatch(r"\"[^\"]*\"|'[^']*'|“.*”|‘.*’", typed):
        raise InvalidInput("is in quotes, which may or may not belong to it. Put it in backticks.")
    if not typed.startswith("`"):
        return typed
    match _INLINE.parseInline(typed)[0].children:
        case [span] if span.type == "code_inline":
            return span.content
        case _:
            raise InvalidInput(
                "is only partly in backticks. Put all of it in one pair, or in a fenced block below."
            )


def _write_literal(value: str) -> str:
    longest = max(map(len, re.findall("`+", value)), default=0)
    if "\n" in value:
        fence = "`" * max(3, longest + 1)
        return "".join(f"\n    {line}" if line else "\n" for line in [fence, *value.split("\n"), fence])
    # A code span drops one space from each end, unless it holds nothing but white space.
    pad = " " if value.strip() and {value[0], value[-1]} & {" ", "`"} else ""
    ticks = "`" * (longest + 1)
    return f" {ticks}{pad}{value}{pad}{ticks}"


def _read_seconds(typed: str) -> float:
    match = _DURATION.fullmatch(typed.strip("` "))
    seconds = float(match[1]) * _SECONDS[match[2][:1].lower()] if match else 0
    if not 0 < seconds <= 1e9:
        raise InvalidInput(f"is “{one_line(typed, 40)}”, which is no time limit. Write 90, 90s or 10m.")
    return seconds


def _read_retries(typed: str) -> int:
    if not re.fullmatch(r"[0-9]|10", typed.strip("` ")):
        raise InvalidInput(f"is “{one_line(typed, 40)}”. Write a number from 0 to 10.")
    return int(typed.strip("` "))


def _fold(text: str) -> str:
    return " ".join(text.split())


class _Key(NamedTuple):
    read: Callable[[str], Any]
    write: Callable[[Any], str]
    needs: str | None = None


# Each is named as its field of Check.
_KEYS = {
    "run": _Key(_read_literal, _write_literal),
    "expect": _Key(_read_literal, _write_literal, needs="run"),
    "timeout": _Key(_read_seconds, lambda seconds: f" {seconds}".removesuffix(".0")),
    "retries": _Key(_read_retries, lambda number: f" {number}", needs="run"),
    "serve": _Key(_read_literal, _write_literal),
    "ready": _Key(_read_literal, _write_literal, needs="serve"),
    "unverifiable": _Key(_fold, lambda reason: f" {_fold(reason)}"),
}
_SYNONYMS = {"cmd": "run", "command": "run", "命令": "run", "output": "expect", "预期": "expect"}


# Blocks: the file as headings, fenced blocks and lines of text.

_BULLET = re.compile(
    r"(?P<indent>\s*)"
    r"(?P<bullet>(?:[-*+–—]|\d{1,9}[.)])(?:\s+|$)|(?:[•·]|\d{1,9}[、）])\s*|-(?=[^\W\d]|\[))?"
    r"(?(bullet)(?:\[[ xX]?\](?:\s+|$))?)"
)
_LABEL = re.compile(r"[*_`]{0,2}(?P<name>[^\W\d_]+)(?P<closed>[*_`]{1,2})?\s*[:：](?(closed)|(?:\*\*|__)?)")


@dataclass(frozen=True)
class _Block:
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


def _blocks(lines: list[str]) -> Iterator[_Block]:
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
            yield _Block("heading", start + 1, tokens[index + 1].content, int(token.tag[1]), end=end)
        elif token.type == "fence":
            if token.content.count("\n") != end - start - 2:
                problem = f"This block is not closed. End it with {token.markup}, and indent all of it alike."
                raise GoalSyntaxError(start + 1, problem)
            yield _Block("fence", start + 1, token.content[:-1], language=token.info.strip().lower())
        elif token.type == "html_block" and not token.content.rstrip().endswith("-->"):
            raise GoalSyntaxError(start + 1, "This comment needs a `-->` that is last on its line.")
    yield from _lines(lines, done, len(lines))


def _lines(lines: list[str], start: int, end: int) -> Iterator[_Block]:
    return (_line(number, text) for number, text in enumerate(lines[start:end], start + 1) if text.strip())


def _line(number: int, source: str) -> _Block:
    start = _BULLET.match(source)
    assert start, "every part of the pattern is optional"
    column = len(start["indent"].expandtabs(4))
    return _Block("bullet" if start["bullet"] else "text", number, source[start.end() :].strip(), column)


# Sections.

_FLOWER_CHECKS = "判定清单"
_FLOWER_TAG = re.compile(r"[\[【]此环境无法验证[:：]?([^\]】]*)[\]】]")
_CHECKS_TITLE = re.compile(rf"[#*_\s]*(?:checks?|checklist|{_FLOWER_CHECKS})[*_:：\s]*", re.IGNORECASE)
_GOAL_TITLE = re.compile(r"[#*_\s]*(?:goal|目标)[*_\s]*(?:$|[:：][*_\s]*)", re.IGNORECASE)


def _checks_heading(blocks: list[_Block]) -> _Block:
    titles = [b for b in blocks if b.kind in ("heading", "text") and _CHECKS_TITLE.fullmatch(b.text)]
    if not titles:
        problem = "The goal has no checks. Add the heading `## Checks` and list them under it."
        raise GoalSyntaxError(next((b.line for b in blocks if b.kind == "bullet"), 1), problem)
    return next((title for title in titles if title.kind == "heading"), titles[0])


def _checks_section(blocks: list[_Block], heading: _Block) -> Iterator[_Block]:
    """The blocks under `heading`. Deeper headings only group the checks."""
    level = heading.depth if heading.kind == "heading" else 6
    inside = False
    for block in blocks:
        if block is heading:
            inside = True
        elif block.kind == "heading":
            inside = bool(_CHECKS_TITLE.fullmatch(block.text)) or (inside and block.depth > level)
        elif inside:
            yield block
        elif block.kind == "bullet" and block.depth and block.label[0] == "run":
            raise GoalSyntaxError(
                block.line, "This command would never run. Move its check under `## Checks`."
            )


def _statement(lines: list[str], blocks: list[_Block], checks: _Block) -> str:
    """What stands between the title and the checks, with whatever the title says besides "Goal"."""
    above = [block for block in blocks if block.line < checks.line]
    headings = [block for block in above if block.kind == "heading"]
    titles = [b for b in (*headings, *above) if b.kind in ("heading", "text") and _GOAL_TITLE.match(b.text)]
    title = next(iter(titles or [block for block in headings if block is above[0]]), None)
    body = lines[max(title.line, title.end) if title else 0 : checks.line - 1]
    text = "\n".join(_unescape(line.rstrip()) for line in body if line.strip() != "---").strip()
    if title and (word := _GOAL_TITLE.match(title.text)):
        return f"{title.text[word.end() :]}\n{text}".strip()
    return text or (title.text if title else "")


# Checks.


@dataclass
class _Draft:
    """A check whose lines are still being read."""

    start: _Block
    text: str
    last_line: int
    keys: dict[str, _Block] = field(default_factory=dict)
    typed: dict[str, str] = field(default_factory=dict)
    fenced: set[str] = field(default_factory=set)

    @property
    def is_empty(self) -> bool:
        return not self.text and not self.keys

    @property
    def last_key(self) -> str | None:
        return next(reversed(self.keys), None)

    def add_key(self, name: str, typed: str, block: _Block) -> None:
        if first := self.keys.get(name):
            problem = f"This check has `{name}` already, on line {first.line}. Keep one, or make two checks."
            raise GoalSyntaxError(block.line, problem)
        self.keys[name], self.typed[name] = block, typed

    def add_fence(self, fence: _Block) -> None:
        name = self.last_key
        if name is None or self.typed[name]:
            if "run" in self.keys or fence.language not in ("", "bash", "sh", "shell"):
                raise GoalSyntaxError(
                    fence.line, "This block has no key. Put `- run:` or `- expect:` above it."
                )
            self.add_key(name := "run", "", fence)
        self.typed[name] = fence.text
        self.fenced.add(name)

    def add_text(self, block: _Block) -> None:
        name = self.last_key
        if block.depth <= self.start.depth and block.line > self.last_line + 1:
            problem = "This line belongs to no check. Start it with `- `, or move it under another heading."
            raise GoalSyntaxError(block.line, problem)
        if name is None:
            self.text = f"{self.text} {block.text}".strip()
        elif not self.typed[name] or _KEYS[name].read is _fold:
            self.typed[name] = f"{self.typed[name]} {block.text}".strip()
        else:
            problem = (
                f"If this line continues `{name}`, use a fenced block. If it is a check, start it with `- `."
            )
            raise GoalSyntaxError(block.line, problem)

    def check(self, *, tagged: bool) -> Check:
        """`tagged`: the text may say that the check is unverifiable, in the way of flower's goal files."""
        values = {name: self._value(name) for name in self.keys}
        text = _fold(_unescape(self.text))
        if tagged and (tag := _FLOWER_TAG.search(text)):
            values.setdefault("unverifiable", tag[1].strip() or tag[0][1:-1])
            text = _fold(text.replace(tag[0], " "))
        if not text:
            raise GoalSyntaxError(self.start.line, "This check has no text. Say what must be true.")
        return Check(id="", text=text, line=self.start.line, **values)

    def _value(self, name: str) -> Any:
        key, typed = _KEYS[name], self.typed[name]
        try:
            if key.needs and key.needs not in self.keys:
                raise InvalidInput(f"needs a command. Add `{key.needs}` to this check, or remove it.")
            value = typed if name in self.fenced and key.read is _read_literal else key.read(typed)
            if value == "" or (name in ("run", "serve") and value.isspace()):
                raise InvalidInput("is empty. Give it a value, or remove it.")
        except InvalidInput as error:
            raise GoalSyntaxError(self.keys[name].line, f"`{name}` {error}") from None
        return value


def _take(block: _Block, drafts: list[_Draft]) -> None:
    """Adds `block` to the last of `drafts`, or starts a new one."""
    name, typed = block.label
    draft = drafts[-1] if drafts else None
    # Markdown needs two columns to nest a list, so a bullet that is off by one still starts a check.
    nested = draft is not None and block.depth > draft.start.depth + (name not in _KEYS)
    if block.kind == "bullet" and not nested:
        if name in _KEYS:
            problem = f"Indent `{name}` under its check. If this line is a check, write `{name}\\:` instead."
            raise GoalSyntaxError(block.line, problem)
        drafts.append(_Draft(block, block.text, block.line))
        return
    if draft is None:
        if block.kind == "fence" or name in _KEYS:
            raise GoalSyntaxError(block.line, "This belongs under a check. Add a line `- …` above it.")
        return  # a sentence that introduces the list
    if block.kind == "fence":
        draft.add_fence(block)
    elif name in _KEYS:
        draft.add_key(name, typed, block)
    elif meant := _SYNONYMS.get(name) or next(iter(difflib.get_close_matches(name, _KEYS, n=1)), None):
        raise GoalSyntaxError(block.line, f"`{name}` is not a key of a check. Did you mean `{meant}`?")
    elif block.kind == "text":
        draft.add_text(block)
    elif block.text:
        keys = ", ".join(f"`{key}:`" for key in _KEYS)
        problem = f"A bullet under a check starts with one of {keys}. If this is a check, do not indent it."
        raise GoalSyntaxError(block.line, problem)
    draft.last_line = block.line


# Writing. A backslash before the first punctuation mark of a line takes the meaning out of all our syntax.

_MARK = r"[!-/:-@\[-`{-~：•·–—、）]"
_ESCAPED = re.compile(rf"^((?:(?!{_MARK}).)*)\\(?={_MARK})")
_BLOCK_START = re.compile(r"[#>]|```|~~~|<!--|\[[ xX]?\]|[-*_=\s]+$")


def _unescape(text: str) -> str:
    return _ESCAPED.sub(r"\1", text)


def _escape(text: str) -> str:
    line = _line(1, text)
    is_syntax = line.kind == "bullet" or line.label[0] in _KEYS or _BLOCK_START.match(text)
    return re.sub(_MARK, r"\\\g<0>", text, count=1) if is_syntax or _ESCAPED.match(text) else text


def _require_writable(field_name: str, text: str) -> None:
    if found := re.search("[\0\r\ud800-\udfff]", text):
        raise InvalidInput(
            f"{field_name} holds the character {found[0]!a}, which goal.md cannot keep. Leave it out; "
            "a command can make it with printf, or filter it out with tr."
        )


def _render_check(where: str, check: Check) -> str:
    item = f"- {_escape(_fold(check.text))}\n"
    _require_writable(f"{where}.text", item)
    for name, key in _KEYS.items():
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
