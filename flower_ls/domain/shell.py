"""Detects from a command's syntax whether it is read-only and whether it hides a failure."""

from typing import TYPE_CHECKING

from flower_ls.domain.bash.expansion import value
from flower_ls.domain.bash.statements import descendants, parse, text_of
from flower_ls.domain.bash.wrappers import SHELLS, inner_commands

if TYPE_CHECKING:
    from tree_sitter import Node

_ALWAYS_PASS = ("true", ":")
_PASS_ON = ("tail", "head", "tee", "cat")
"""These succeed even if the command before them fails."""
_FILTERS = ("sed", "awk", "cut", "sort", "uniq", "tr", "wc")
"""These succeed on any input, unless their script quits."""
_CANNOT_FAIL = ("echo", "printf", "seq", "yes")
_NO_TEST = ("sleep", "touch", "set", "export", "cd")
_READ_ONLY = (
    "cat",
    "cd",
    "echo",
    "grep",
    "head",
    "ls",
    "pwd",
    "tail",
    "wc",
    "which",
    "git diff",
    "git log",
    "git status",
)


def words(command: str) -> list[str]:
    """The literal words of `command`, without their quotes."""
    kinds = ("word", "raw_string", "string_content")
    return [text_of(node).strip("'") for node in descendants(parse(command)) if node.type in kinds]


def only_looks(command: str) -> bool:
    """Whether `command` is clearly read-only."""
    nodes = list(descendants(parse(command)))
    writes = any(
        node.type == "file_redirect" and not text_of(node).endswith(("&1", "/dev/null")) for node in nodes
    )
    commands = [text_of(node).split() for node in nodes if node.type == "command"]
    return not writes and all(each[0] in _READ_ONLY or " ".join(each[:2]) in _READ_ONLY for each in commands)


def sleeps(command: str) -> bool:
    return any(_name(node) == "sleep" for node in descendants(parse(command)))


def starts_background_job(command: str) -> bool:
    return any(child.type == "&" for node in descendants(parse(command)) for child in node.children)


def hidden_status(command: str, *, reads_output: bool = False) -> str | None:
    """Explains how `command` exits 0 even when its test fails, if it clearly does.

    With `reads_output` the check has an `expect`, so a closing `echo` may carry the answer.
    """
    try:
        return _hidden(command, reads_output=reads_output)
    except RecursionError:
        return None  # The command nests too deeply to analyse.


def _hidden(command: str, *, reads_output: bool, options: str = "") -> str | None:
    root = parse(command)
    settings = [text_of(node) for node in descendants(root) if _name(node) == "set"]
    settings.append(f"set {options}")
    pipefail, errexit = any("pipefail" in each for each in settings), any(map(_is_errexit, settings))
    return _hides(root, pipefail=pipefail, errexit=errexit, reads_output=reads_output)


def _is_errexit(setting: str) -> bool:
    return any(word == "errexit" or (word.startswith("-") and "e" in word) for word in setting.split()[1:])


def _name(node: "Node") -> str:
    if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
        return _name(body)
    return text_of(node.child_by_field_name("name")).rpartition("/")[2] if node.type == "command" else ""


def _parts(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if child.type != "comment"]


def _passes_anyway(node: "Node", *, by_echo: bool) -> bool:
    parts = _parts(node)
    match node.type:
        case "subshell" | "compound_statement" | "else_clause" if parts:
            return not _can_fail_early(parts[:-1]) and _passes_anyway(parts[-1], by_echo=by_echo)
        case "if_statement":
            branches = [part for part in parts if part.type in ("else_clause", "elif_clause")]
            endings = [[part for part in parts if part not in branches][-1], *branches]
            return not _can_fail_early([node]) and all(
                _passes_anyway(each, by_echo=by_echo) for each in endings
            )
        case _:
            silent = _name(node) in _ALWAYS_PASS or text_of(node).split() == ["exit", "0"]
            return silent or (by_echo and _name(node) in _CANNOT_FAIL)


def _can_fail_early(parts: list["Node"]) -> bool:
    exits = (each for part in parts for each in descendants(part) if _name(each) == "exit")
    return any(text_of(each).split() != ["exit", "0"] for each in exits)


def _passes_on(stages: list["Node"], *, reads_output: bool) -> bool:
    """A filter whose output is read may be picking out the answer, unless `tail` or the like feeds it."""
    last = stages[-1]
    if _name(last) not in _FILTERS:
        return _name(last) in _PASS_ON
    quits = any(
        "exit" in word or word.rstrip("0123456789 }").endswith(("q", "Q"))
        for word in words(text_of(last))[1:]
    )
    return not quits and (not reads_output or any(_name(stage) in _PASS_ON for stage in stages[1:-1]))


def _hides(node: "Node", **modes: bool) -> str | None:
    """Follows the part of `node` that gives its exit status."""
    parts = _parts(node)
    if not parts:
        return None
    last = parts[-1]
    match node.type:
        case "program" | "subshell" | "compound_statement":
            if last.next_sibling and last.next_sibling.type == "&":
                return "it ends in `&`, so nothing waits for its result"
            tests = [part for part in parts[:-1] if _name(part) not in (*_CANNOT_FAIL, *_NO_TEST)]
            unguarded = tests and not modes["errexit"] and not _can_fail_early(tests[-1:])
            if (unguarded or last.type == "if_statement") and _passes_anyway(
                last, by_echo=not modes["reads_output"]
            ):
                return f"it ends in `{text_of(last)}`, which cannot fail"
            return _hides(last, **modes)
        case "redirected_statement":
            return _hides(parts[0], **modes)
        case "list" if any(child.type == "||" for child in node.children):
            # `test && exit 1 || true` inverts the status, and can fail.
            hides = not _can_fail_early(parts[:1]) and _passes_anyway(last, by_echo=True)
            return f"`|| {text_of(last)}` turns a failure into a pass" if hides else None
        case "list":
            return _hides(parts[0], **modes) or _hides(last, **modes)
        case "command" if _name(node) in SHELLS:
            given = [value([each], {}) for each in node.children_by_field_name("argument")]
            for inner in inner_commands([_name(node), *given], None):
                options = " ".join(each for each in given if each != inner.command)
                return _hidden(str(inner.command), reads_output=modes["reads_output"], options=options)
            return None
        case "pipeline" if not modes["pipefail"] and _passes_on(parts, reads_output=modes["reads_output"]):
            if all(_name(part) in _CANNOT_FAIL for part in parts[:-1]):
                return None
            return f"a pipe gives the status of `{_name(last)}`; drop it, or begin with `set -o pipefail;`"
        case _:
            return None
