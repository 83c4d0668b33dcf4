"""Expands shell words and resolves paths statically.

A variable with an unknown value stays `$NAME`. A path that starts with one is placed under `/?/`.
"""

import posixpath
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from flower_ls.domain.bash.statements import Word, text_of

FRESH = "$(mktemp)"
"""Placeholder for a new temporary directory."""
HOME = "/?/$HOME"
UNKNOWN = "/?/?"
SOME_WORKSPACE = "/?/workspace"
TEMPORARY = ("/?/$TMPDIR", "/?/$FLOWER_TMP", f"/?/{FRESH}")


def resolve(path: str, directory: str, workspace: str) -> str:
    if path == "~" or path.startswith("~/"):
        path = HOME + path[1:]
    elif path.startswith(TOP):
        path = (directory if is_temporary(directory) else workspace) + path.removeprefix(TOP)
    elif path.startswith(("$", "`", "~")):
        path = f"/?/{path}"
    resolved = posixpath.normpath(posixpath.join(directory, path)).replace("//", "/")
    return UNKNOWN if resolved == "/?" or len(resolved) > 4096 else resolved


def is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def is_temporary(path: str) -> bool:
    return any(is_within(path, root) for root in TEMPORARY)


if TYPE_CHECKING:
    from tree_sitter import Node

TOP = "$(toplevel)"
"""Placeholder for the repository root."""
_LONGEST_VALUE = 2000


def _unescaped(text: str, only: str | None = None) -> str:
    kept, characters = [], iter(text)
    for character in characters:
        if character != "\\":
            kept.append(character)
        elif (escaped := next(characters, "")) != "\n":
            kept.append(escaped if only is None or escaped in only else "\\" + escaped)
    return "".join(kept)


def with_line_ends(text: str) -> str:
    """Expands line-end and tab escapes, as `printf` or `$'…'` does."""
    return text.replace("\\n", "\n").replace("\\t", "\t")


def _variable(node: "Node", variables: Mapping[str, str]) -> str:
    parts = [text_of(child) for child in node.children if child.type not in ("$", "${", "}")]
    if not parts or (len(parts) > 1 and parts[1] not in (":-", "-", ":?", "?", ":=")):
        return text_of(node).lstrip()
    name = parts[0]
    return variables.get(name, f"${name}")[:_LONGEST_VALUE]


def _output(node: "Node", variables: Mapping[str, str]) -> str:
    text = text_of(node).lstrip()
    match text.removeprefix("$(").strip("`)").split():
        case ["pwd"] | ["pwd", "-P"]:
            return variables.get("PWD", text)
        case ["git", "rev-parse", "--show-toplevel"]:
            return TOP
        case ["which", program] | ["command", "-v", program]:
            return program
        case ["mktemp", *rest] if "-t" in rest or all(map(_keeps_temporary, rest)):
            return FRESH
        case _:
            return text


def _keeps_temporary(argument: str) -> bool:
    is_plain_option = argument.startswith("-") and not argument.startswith("--tmpdir=")
    return is_plain_option or argument.lstrip('"${').startswith(("/tmp/", "TMPDIR", "FLOWER_TMP"))


def _piece(node: "Node", variables: Mapping[str, str]) -> str:
    match node.type:
        case "raw_string":
            return text_of(node)[1:-1]
        case "ansi_c_string":
            return _unescaped(with_line_ends(text_of(node)[2:-1]))
        case "simple_expansion" | "expansion":
            return _variable(node, variables)
        case "command_substitution":
            return _output(node, variables)
        case "string":
            return _string(node, variables)
        case "word":
            return _unescaped(text_of(node).lstrip())
        case _:
            return text_of(node)


def _string(node: "Node", variables: Mapping[str, str]) -> str:
    source, at, parts = node.text or b"", 1, []
    for child in node.named_children:
        if child.type in ("simple_expansion", "expansion", "command_substitution"):
            # The grammar counts the space before an expansion as part of it.
            start = child.end_byte - len((child.text or b"").lstrip()) - node.start_byte
            parts += [
                _unescaped(source[at:start].decode("utf-8", "replace"), '$`"\\'),
                _piece(child, variables),
            ]
            at = child.end_byte - node.start_byte
    return "".join(parts) + _unescaped(source[at:-1].decode("utf-8", "replace"), '$`"\\')


def value(word: Word, variables: Mapping[str, str]) -> str:
    """`word` without its quotes, and with the values of `variables`."""
    return "".join(_piece(piece, variables) for piece in word)


def values(word: Word, variables: Mapping[str, str]) -> list[str]:
    """The arguments that `word` becomes: a bare variable is split, and `{a,b}` is expanded."""
    whole = value(word, variables)
    if len(word) == 1 and word[0].type in ("simple_expansion", "expansion"):
        return [whole] if whole == variables.get("PWD") else whole.split()
    if any(text_of(piece) == "{" for piece in word):
        before, _, rest = whole.partition("{")
        choices, closed, after = rest.partition("}")
        if closed and "," in choices and len(whole) < _LONGEST_VALUE:
            return [before + choice + after for choice in choices.split(",")]
    return [whole]


def substitutions(word: Word) -> Iterator["Node | str"]:
    """The outermost commands within `word`: a node, or the text between backticks."""
    pending = word[::-1]
    while pending:
        node = pending.pop()
        if node.type not in ("command_substitution", "process_substitution"):
            pending.extend(reversed(node.children))
        elif "`" in node.children[0].type:
            # The grammar reads `a` `b` as one substitution, and does not see nested ones.
            scripts = text_of(node).replace("\\`", "\0").split("`")[1::2]
            yield from (script.replace("\0", "`") for script in scripts)
        else:
            yield node
