"""Puts users', models' and commands' text into Markdown so that it stays text, on GitHub too."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from flower_ls.domain.text import CONTROL, fenced, head_and_tail, lines_of, one_line, without_escapes

_PIECE = re.compile(
    r"(?<!`)(?P<ticks>`+)(?!`)(?P<code>.*?[^`])(?P=ticks)(?!`)"
    r"|(?<![^\s(])\*\*(?P<bold>\w(?:[^*`]*[^*`\s])?)\*\*(?![^\s.,:;)])"
    # GitHub makes links of these even if they are escaped, notifies the user, or closes the issue.
    r"|(?<![\w`])(?P<live>(?:\w+://|www\.|[\w.+-]*@\w|[\w./-]*#\d|GH-\d)[^\s`]*(?<![.,:;)]))",
    re.IGNORECASE,
)
_SPECIAL = re.compile(r"[\\`*\[\]<~|$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|#(?=#*$)")
_STARTS_A_BLOCK = re.compile(r"^(\d*)((?<=\d)[.)](?!\S)|(?<!\d)[-+=#>:])")
_ITEM = re.compile(r" *(?:[-*]|\d{1,3}\.) +(?=\S)")
_FENCED = re.compile(r"^ *(`{3,})[^`\n]*\n(.*?)\n *\1 *$", re.MULTILINE | re.DOTALL)


class Escaper(NamedTuple):
    """`mask` hides secrets. It comes first, since escaping or shortening a secret would disguise it."""

    mask: Callable[[str], str] = str

    def line(self, text: str, limit: int = 2000) -> str:
        """Prose on one line. Its code spans and bold words are kept."""
        return _prose(one_line(self._plain(text), limit))

    def code(self, text: str, limit: int = 500) -> str:
        return _code(one_line(self._plain(text), limit))

    def path(self, name: str) -> str:
        """A file's name as code. No character is dropped, so that different names stay different."""
        return _code(visible(self.mask(name)).replace("\n", "<U+000A>").replace("\t", "<U+0009>"))

    def row(self, text: str) -> str:
        """One whole line of a paragraph or a list."""
        return "\n".join(_rows(self._plain(text)))

    def block(self, text: str, language: str = "text", last_lines: int | None = None) -> str:
        lines = self._plain(text).rstrip().lstrip("\n").split("\n")
        if last_lines and len(lines) > last_lines:
            lines = [f"[… {len(lines) - last_lines:,} lines left out …]", *lines[-last_lines:]]
        return fenced(head_and_tail("\n".join(lines), 3000), language)

    def quote(self, text: str, limit: int = 6000) -> str:
        """A block quote. Paragraphs, lists and code blocks are kept."""
        parts = _FENCED.split(head_and_tail(self._plain(text).strip(), limit))
        blocks = []
        for prose, code in zip(parts[::3], [*parts[2::3], None], strict=True):
            blocks += ["\n".join(_rows(prose.strip("\n"))), "" if code is None else fenced(code, "text")]
        return "\n".join(f"> {row}".rstrip() for row in "\n\n".join(filter(None, blocks)).split("\n"))

    def _plain(self, text: str) -> str:
        return visible(self.mask(without_escapes("\n".join(lines_of(text)))))


def visible(text: str) -> str:
    """Writes out the characters that control a terminal or reorder text, as in <U+202E>."""
    return CONTROL.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)


def _rows(text: str) -> Iterator[str]:
    for row in text.split("\n"):
        marker = found[0] if (found := _ITEM.match(row)) else ""
        indent = "  " if marker.startswith(" ") else ""
        yield f"{indent}{marker.strip()} {_prose(row[len(marker) :].strip())}".removeprefix(
            " " * (not marker)
        )


def _prose(text: str) -> str:
    written, end = "", 0
    for piece in _PIECE.finditer(text):
        written += _escaped(text[end : piece.start()])
        if piece["bold"]:
            written += f"**{_prose(piece['bold'])}**"
        else:
            written += " " * written.endswith("`") + _code(piece["code"] or piece["live"])
        end = piece.end()
    return _STARTS_A_BLOCK.sub(r"\1\\\2", written + _escaped(text[end:]))


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def _code(text: str) -> str:
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    room = " " if "`" in text or not text else ""
    return f"{ticks}{room}{text.strip() or text}{room}{ticks}"
