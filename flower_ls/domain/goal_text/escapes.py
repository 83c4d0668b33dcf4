"""Escapes text that would parse as syntax, with a backslash before the line's first punctuation mark."""

import re

from flower_ls.domain.goal_text.blocks import read_line
from flower_ls.domain.goal_text.values import KEYS, fold

_MARK = r"[!-/:-@\[-`{-~：•·–—、（）．☐☑]"
_ESCAPED = re.compile(rf"^((?:(?!{_MARK}).)*)\\(?={_MARK})")
_BLOCK_START = re.compile(r"[#>]|```|~~~|<!--|\[[ xX]?\]|[-*_=\s]+$")
_UNVERIFIABLE = "此环境无法验证"
_TAG_START = rf"[\[【［]\s*{_UNVERIFIABLE}"
_NO_BRACKET = r"[^\[\]【】［］]"
_REASON = rf"(?:{_NO_BRACKET}|[\[【［]{_NO_BRACKET}*+[\]】］])*+"
_TAG = re.compile(rf"(?<!\\){_TAG_START}\s*+[:：]?({_REASON})[\]】］]")


def unescape(text: str) -> str:
    return _ESCAPED.sub(r"\1", text)


def escape(text: str) -> str:
    line = read_line(1, text)
    is_syntax = line.kind == "bullet" or line.label[0] in KEYS or _BLOCK_START.match(text)
    return re.sub(_MARK, r"\\\g<0>", text, count=1) if is_syntax or _ESCAPED.match(text) else text


def take_tag(text: str) -> tuple[str, str | None]:
    """A check's text without flower's tag for an unverifiable check, and the reason that the tag gives."""
    reason = None
    if tag := _TAG.search(text):
        text, reason = fold(f"{text[: tag.start()]} {text[tag.end() :]}"), tag[1].strip() or _UNVERIFIABLE
    return re.sub(rf"\\(?={_TAG_START})", "", text), reason


def escape_tags(text: str) -> str:
    return re.sub(_TAG_START, r"\\\g<0>", text)
