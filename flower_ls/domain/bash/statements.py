"""Parses Bash, and flattens the syntax tree into simple commands and the operators between them.

Only the tree's words and their order are relied on. Its grouping is lost where the text has an error,
and differs from Bash's around redirections and some line ends.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from tree_sitter import Node, Parser


@cache
def _parser() -> "Parser":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def parse(command: str) -> "Node":
    return _parser().parse(command.encode("utf-8", "replace")).root_node


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def descendants(node: "Node") -> Iterator["Node"]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(node.children))


if TYPE_CHECKING:
    from tree_sitter import Node

Word: TypeAlias = "list[Node]"
"""Adjacent nodes with no whitespace between them."""

_WHOLE = frozenset(
    {"string", "raw_string", "ansi_c_string", "simple_expansion", "expansion", "arithmetic_expansion"}
    | {"command_substitution", "process_substitution", "brace_expression", "array", "number"}
)
_OPERATORS = frozenset({";", ";;", ";&", ";;&", "&", "&&", "||", "|", "|&", "(", ")"})
_REDIRECTIONS = frozenset({"<", ">", ">>", ">|", "&>", "&>>", "<&", ">&", "<<<"})
_IGNORE = frozenset({"comment", "file_descriptor", "heredoc_start", "heredoc_end", "<<", "<<-", ">&-", "<&-"})
_KEYWORDS = frozenset(
    {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!"}
)


@dataclass
class Simple:
    """One command with its arguments and redirections."""

    words: list[Word] = field(default_factory=list)
    redirections: list[tuple[str, Word]] = field(default_factory=list)
    document: tuple[str, bool] | None = None
    """Its here-document, and whether substitutions in that are run."""
    text: str = ""


def spelling(word: Word) -> str:
    """`word` as it is written."""
    return "".join(text_of(piece) for piece in word).lstrip()


def _document(redirect: "Node") -> tuple[str, bool]:
    parts = {child.type: child for child in redirect.children}
    is_quoted = any(mark in text_of(parts.get("heredoc_start")) for mark in "'\"\\")
    return text_of(parts.get("heredoc_body")), not is_quoted


def _leaves(root: "Node") -> Iterator["Node | str"]:
    pending: list[Node | str] = [*reversed(root.children)]
    while pending:
        node = pending.pop()
        if isinstance(node, str) or node.type in _WHOLE or not node.child_count:
            yield node
            continue
        children: list[Node | str] = [*node.children]
        kinds = [child.type for child in node.children]
        if node.type == "heredoc_body" or (kinds[0] in ("[[", "((") and not node.has_error):
            yield node
            continue
        if node.type == "heredoc_redirect":
            yield node
        elif node.type == "case_item" and ")" in kinds:
            children = [";", *children[kinds.index(")") + 1 :]]
        elif node.type == "function_definition":
            children = children[-2:] if kinds[-1].endswith("redirect") else children[-1:]
        pending.extend(reversed(children))


def statements(root: "Node") -> list[Simple | str]:
    """Returns the commands and operators under `root`, in order. A line end becomes `;`."""
    source, offset = root.text or b"", root.start_byte
    found: list[Simple | str] = []
    simple, start, end = Simple(), offset, offset
    word: Word | None = None
    redirection = ""

    def close(operator: str) -> None:
        nonlocal simple, word, redirection
        if simple != Simple():
            simple.text = source[start - offset : end - offset].decode("utf-8", "replace").strip()
            found.append(simple)
        if operator != "\n" or (found and found[-1] not in ("&&", "||", "|", "|&", ";")):
            found.append(operator.replace("\n", ";"))
        simple, word, redirection = Simple(), None, ""

    for node in _leaves(root):
        if isinstance(node, str):
            close(node)
            continue
        if node.type == "heredoc_redirect":
            simple.document = _document(node)
            continue
        if node.start_byte == node.end_byte:
            continue
        gap = source[end - offset : node.start_byte - offset].replace(b"\\\n", b"")
        # The grammar parses a line end before a backslash as the start of a word.
        if b"\n" in gap or (node.type == "word" and text_of(node).startswith("\n")):
            close("\n")
        if simple == Simple():
            start = node.start_byte
        if node.type in _OPERATORS:
            close(node.type)
        elif node.type == "heredoc_start" and text_of(node).endswith(";"):
            close(";")
        elif node.type == "word" and text_of(node) == "{" and [*map(spelling, simple.words)] == ["time"]:
            close("{")
        elif node.type in ("comment", "heredoc_body"):
            close("\n")
        elif node.type in _REDIRECTIONS:
            redirection, word = node.type, None
        elif node.type in _IGNORE:
            word = None
        elif word is not None and not gap:
            word.append(node)
        elif redirection:
            simple.redirections.append((redirection, word := [node]))
            redirection = ""
        elif not simple.words and text_of(node) in _KEYWORDS:
            close(text_of(node))
        elif node.type not in ("$(", "<(", ">("):
            simple.words.append(word := [node])
        end = node.end_byte
    close("\n")
    return found
