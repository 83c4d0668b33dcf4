"""Finds every program that a command would start, at any nesting depth, and its working directory."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from flower_ls.domain.bash import expansion
from flower_ls.domain.bash.arguments import read
from flower_ls.domain.bash.expansion import substitutions, value, values, with_line_ends
from flower_ls.domain.bash.statements import Simple, parse, statements
from flower_ls.domain.bash.wrappers import inner_commands, is_wrapper, program

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST = 24
_MOST_PLACES = 8
_MOST_VARIABLES = 200
_DECLARES = ("export", "local", "declare", "readonly", "typeset")
_HEADS = ("for", "select", "case")


class TooComplex(Exception):
    """The command exceeds the nesting or size limit of the analysis."""


@dataclass(frozen=True)
class Invocation:
    words: tuple[str, ...]
    """Without quotes, redirections and leading assignments. Never empty."""
    text: str
    """The source text of the simple command that contains it."""
    directories: tuple[str, ...]
    """The intended working directory, then the possible ones if a `cd` failed or was skipped."""
    variables: Mapping[str, str]
    inputs: tuple[str, ...]
    """The files that are redirected into it."""

    @property
    def program(self) -> str:
        return program(self.words[0])


@dataclass
class _Shell:
    directories: tuple[str, ...]
    variables: Mapping[str, str] = field(default_factory=dict)
    if_failed: tuple[str, ...] = ()
    """The directories that the shell may be in if the current `&&` chain fails."""
    previous: tuple[str, ...] = (expansion.UNKNOWN,)
    errexit: bool = False

    def may_be_in(self, others: Sequence[str]) -> None:
        merged = tuple(dict.fromkeys([*self.directories, *others]))
        self.directories = merged if len(merged) <= _MOST_PLACES else (merged[0], expansion.UNKNOWN)

    def enter_block(self) -> "_Shell":
        """Returns the state outside the block. A block runs only if the chain before it succeeded."""
        outside, self.if_failed = replace(self), ()
        return outside

    def assign(self, words: Sequence[str]) -> Sequence[str]:
        """Applies the leading assignments in `words`, and returns the remaining words."""
        for at, word in enumerate(words):
            name, equals, content = word.partition("=")
            if not (equals and name.removesuffix("+").isidentifier()):
                return words[at:]
            if name in self.variables or len(self.variables) < _MOST_VARIABLES:
                self.variables = {**self.variables, name: content}
        return ()


def invocations(command: str, workspace: str = "") -> Iterator[Invocation]:
    """Yields a wrapper before the command that it wraps. Raises `TooComplex` past the analysis limits."""
    workspace = workspace or expansion.SOME_WORKSPACE
    return _Reader(workspace, 500_000 + 8 * len(command)).script(command, _Shell((workspace,)), 0)


def _printed(words: Sequence[str], stdin: str | None) -> str | None:
    match words:
        case ["echo", *rest]:
            return with_line_ends(" ".join(rest[1:] if rest[:1] in (["-e"], ["-n"]) else rest))
        case ["printf", form, *rest]:
            return with_line_ends("\n".join(rest) if "%" in form else form)
        case ["cat"] | ["cat", "-"] | ["tee", *_]:
            return stdin
        case _:
            return None


def _leaves_on_failure(following: Sequence[Simple | str]) -> bool:
    if not following or following[0] != "||":
        return False
    handler = following[1:] if "{" in following[1:2] else following[1:2]
    return any(isinstance(each, Simple) and each.text.startswith(("exit", "return")) for each in handler)


@dataclass
class _Reader:
    workspace: str
    allowance: int
    made: set[str] = field(default_factory=set)
    """Directories that the command has made, so that a `cd` to them succeeds."""

    def spend(self, size: int, depth: int) -> None:
        self.allowance -= size
        if self.allowance < 0 or depth > _DEEPEST:
            raise TooComplex

    def script(self, script: "str | Node", shell: _Shell, depth: int) -> Iterator[Invocation]:
        self.spend(len(script) if isinstance(script, str) else 0, depth)
        parts = statements(parse(script) if isinstance(script, str) else script)
        subshells: list[_Shell] = []
        blocks: list[_Shell] = []
        piped: str | None = None
        for at, part in enumerate(parts):
            if isinstance(part, Simple):
                before, following = parts[at - 1] if at else ";", parts[at + 1 : at + 8]
                words, stdin = yield from self.expand(part, shell, depth)
                stdin = stdin or (piped if before in ("|", "|&") else None)
                piped = _printed(words, stdin)
                if words and words[0] in _HEADS:
                    blocks.append(shell.enter_block())
                    shell.assign([f"{name}=${name}" for name in words[1:2]])
                    continue
                is_apart = before in ("|", "|&") or following[0] in ("|", "|&", "&")
                yield from self.run(words, part, stdin, replace(shell) if is_apart else shell, depth)
                if before == "||" and words and words[0] in ("cd", "pushd"):
                    shell.may_be_in(shell.previous)
                if _leaves_on_failure(following):
                    shell.if_failed = ()
            elif part == "(":
                subshells.append(shell)
                shell = replace(shell, if_failed=())
            elif part == ")" and subshells:
                shell = subshells.pop()
            elif part in ("if", "while", "until", "{"):
                blocks.append(shell.enter_block())
            elif part in ("else", "elif") and blocks:
                shell.may_be_in(blocks[-1].directories)
            elif part in ("fi", "done", "esac", "}") and blocks:
                outside = blocks.pop()
                shell.may_be_in(outside.directories)
                shell.if_failed = outside.if_failed
            elif part in (";", "||", "&"):
                shell.may_be_in(shell.if_failed)
                shell.if_failed = ()

    def expand(
        self, simple: Simple, shell: _Shell, depth: int
    ) -> Generator[Invocation, None, tuple[list[str], str | None]]:
        """Yields what the substitutions in `simple` start, and returns its words and its input."""
        for word in [*simple.words, *(target for _, target in simple.redirections)]:
            for script in substitutions(word):
                yield from self.script(script, replace(shell, if_failed=()), depth + 1)
        stdin, expands = simple.document or (None, False)
        if stdin and expands and ("`" in stdin or "$(" in stdin):
            # The grammar misses some substitutions in a here-document, and none in a string.
            quoted = stdin.replace('\\"', "").replace('"', "")
            yield from self.script(f': "{quoted}"', replace(shell), depth + 1)
        known = {**shell.variables, "PWD": shell.directories[0]}
        for operator, target in simple.redirections:
            if operator == "<<<":
                stdin = value(target, known)
        words = [each for word in simple.words for each in values(word, known)]
        self.spend(sum(map(len, words)), depth)
        return words, stdin

    def run(
        self, words: Sequence[str], simple: Simple, stdin: str | None, shell: _Shell, depth: int
    ) -> Iterator[Invocation]:
        self.spend(len(words), depth)
        child = replace(shell, if_failed=())
        if not (words := child.assign(words)):
            shell.variables = child.variables
            return
        inputs = tuple(value(target, shell.variables) for kind, target in simple.redirections if kind == "<")
        yield Invocation(tuple(words), simple.text, shell.directories, child.variables, inputs)
        self.follow(words, shell)
        for inner in inner_commands(words, stdin):
            within = shell if words[0] in ("eval", "builtin", "command") else replace(child)
            if inner.directory is not None:
                within.directories = self.resolve(inner.directory, within)
            if isinstance(inner.command, str):
                yield from self.script(inner.command, within, depth + 1)
            else:
                yield from self.run(
                    inner.command, simple, stdin if is_wrapper(words) else None, within, depth + 1
                )

    def resolve(self, path: str, shell: _Shell) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(expansion.resolve(path, each, self.workspace) for each in shell.directories)
        )

    def follow(self, words: Sequence[str], shell: _Shell) -> None:
        """Applies the effect of the builtin in `words` to `shell`."""
        match words:
            case ["cd", "-"] | ["popd", *_]:
                shell.directories, shell.previous = shell.previous, (expansion.UNKNOWN,)
            case ["cd" | "pushd", *rest]:
                target = self.resolve([*read(rest, in_order=True).operands, "~"][0], shell)
                if not (shell.errexit or target[0] in expansion.TEMPORARY or target[0] in self.made):
                    shell.if_failed = (*shell.if_failed, *shell.directories)[: _MOST_PLACES + 1]
                shell.directories, shell.previous = target, shell.directories
            case ["mkdir", *rest] | ["git", "init" | "clone", *rest]:
                self.made.update(self.resolve(path, shell)[0] for path in read(rest).operands)
            case ["set", *rest]:
                shell.errexit = "+e" not in rest and (
                    shell.errexit or read(rest).has("-e") or "errexit" in rest
                )
            case [name, *rest] if name in _DECLARES:
                for word in rest:
                    shell.assign([word])
