"""Reads a shell command as a syntax tree. Nothing here runs it."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_ALWAYS_PASS = ("true", ":")
_PASS_ON = ("tail", "head", "tee", "cat")
"""They succeed whatever became of the command before them."""
_CANNOT_FAIL = ("echo", "printf", "seq", "yes")


@cache
def _parser() -> "Parser":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def _parse(command: str) -> "Node":
    return _parser().parse(command.encode("utf-8", "replace")).root_node


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def _descendants(node: "Node") -> Iterator["Node"]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(node.children))


def words(command: str) -> list[str]:
    """The literal words of `command`, without their quotes."""
    kinds = ("word", "raw_string", "string_content")
    return [_text(node).strip("'") for node in _descendants(_parse(command)) if node.type in kinds]


def hidden_status(command: str) -> str | None:
    """How `command` exits 0 although what it tests has failed, if it plainly does."""
    root = _parse(command)
    settings = [_text(node) for node in _descendants(root) if _name(node) == "set"]
    return _hides(
        root, pipefail=any("pipefail" in each for each in settings), errexit=any(map(_is_errexit, settings))
    )


def _is_errexit(setting: str) -> bool:
    return any(word == "errexit" or (word.startswith("-") and "e" in word) for word in setting.split()[1:])


def _name(node: "Node") -> str:
    if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
        return _name(body)
    return _text(node.child_by_field_name("name")) if node.type == "command" else ""


def _passes_anyway(node: "Node") -> bool:
    return _name(node) in _ALWAYS_PASS or _text(node).split() == ["exit", "0"]


def _hides(node: "Node", **modes: bool) -> str | None:
    """Follows the part of `node` that gives its exit status."""
    parts = [child for child in node.named_children if child.type != "comment"]
    if not parts:
        return None
    last = parts[-1]
    match node.type:
        case "program" | "subshell" | "compound_statement":
            if last.next_sibling and last.next_sibling.type == "&":
                return "it ends in `&`, so nothing waits for its result"
            guarded = modes["errexit"] or any(
                _name(each) == "exit" for part in parts[:-1] for each in _descendants(part)
            )
            if len(parts) > 1 and _passes_anyway(last) and not guarded:
                return f"it ends in `{_text(last)}`"
            return _hides(last, **modes)
        case "redirected_statement":
            return _hides(parts[0], **modes)
        case "list" if any(child.type == "||" for child in node.children):
            # `test && exit 1 || true` turns a status round, and can fail.
            can_exit = any(_name(each) == "exit" for each in _descendants(parts[0]))
            hides = not can_exit and (_passes_anyway(last) or _name(last) in _CANNOT_FAIL)
            return f"`|| {_text(last)}` turns a failure into a pass" if hides else None
        case "list":
            return _hides(parts[0], **modes) or _hides(last, **modes)
        case "pipeline" if not modes["pipefail"] and _name(last) in _PASS_ON:
            if all(_name(part) in _CANNOT_FAIL for part in parts[:-1]):
                return None
            return f"a pipe gives the status of `{_name(last)}`; drop it, or begin with `set -o pipefail;`"
        case _:
            return None
