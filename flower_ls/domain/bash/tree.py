"""Parses Bash into a syntax tree."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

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
