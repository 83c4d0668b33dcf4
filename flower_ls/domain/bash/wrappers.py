"""Finds the inner command in the arguments of programs that run another command."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flower_ls.domain.bash.arguments import read

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"})

# Maps each wrapper to its options that take a value.
_WRAPPERS = {
    "builtin": "",
    "bundle exec": "",
    "bunx": "-p --package",
    "busybox": "",
    "caffeinate": "-t -w",
    "command": "",
    "conda run": "-n --name -p --prefix",
    "coproc": "",
    "corepack": "",
    "doas": "-u -C",
    "env": "-u --unset -C --chdir -S --split-string",
    "exec": "-a",
    "flock": "-w --timeout -E",
    "hatch run": "",
    "ionice": "-c -n",
    "nice": "-n --adjustment",
    "nohup": "",
    "npm exec": "-p --package -w --workspace",
    "npx": "-p --package",
    "parallel": "-j --jobs -n -I",
    "pdm run": "",
    "pipenv run": "",
    "pipx run": "--spec",
    "pnpm dlx": "",
    "pnpm exec": "",
    "poetry run": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u --user -g --group -h -p -C -D --chdir -R -T -U",
    "time": "-f --format -o --output",
    "timeout": "-s --signal -k --kill-after",
    "unbuffer": "",
    "uv run": "--with --python -p --project --directory --extra --group --package --env-file",
    "uvx": "--from --with --python -p",
    "watch": "-n --interval",
    "xargs": "-I -n -P -L -d -E -s -a --max-args --max-procs --delimiter --arg-file",
    "xvfb-run": "-s -n -f -e --server-args",
    "yarn dlx": "",
    "yarn exec": "",
}
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


@dataclass(frozen=True)
class Inner:
    """A command within another: its words, or a script."""

    command: Sequence[str] | str
    directory: str | None = None


def program(word: str) -> str:
    return word.rpartition("/")[2].lower().removesuffix(".exe")


def is_wrapper(words: Sequence[str]) -> bool:
    name = program(words[0])
    return name in _WRAPPERS or " ".join([name, *words[1:2]]) in _WRAPPERS


def inner_commands(words: Sequence[str], stdin: str | None) -> Iterator[Inner]:
    name, rest = program(words[0]), words[1:]
    if name in SHELLS or name in ("source", "."):
        given = read(
            [each.replace("+o", "-o", 1) if each == "+o" else each for each in rest],
            "-o -O --rcfile",
            in_order=True,
        )
        if given.has("-n"):
            return
        if given.has("-c"):
            yield from map(Inner, given.operands[:1])
        elif stdin and (given.has("-s") or given.operands[:1] in ([], ["-"], ["/dev/stdin"])):
            yield Inner(stdin)
    elif name == "eval":
        yield Inner(" ".join(rest))
    elif name == "trap":
        yield from map(Inner, read(rest, in_order=True).operands[:1])
    elif name == "alias":
        yield from (Inner(each.partition("=")[2]) for each in rest)
    elif name in ("su", "script"):
        yield from map(Inner, read(rest, "-c --command").values("-c --command"))
    elif name == "find":
        yield from _found(rest)
    elif name.startswith("python") and rest and rest[0] == "-m":
        yield Inner(rest[1:])
    elif name in _WRAPPERS:
        yield from _wrapped(name, rest, stdin)
    elif is_wrapper(words):
        yield from _wrapped(f"{name} {rest[0]}", rest[1:], stdin)


def _found(arguments: Sequence[str]) -> Iterator[Inner]:
    rest = iter(arguments)
    for word in rest:
        if word in _FIND_RUNS:
            command = []
            while (each := next(rest, ";")) not in (";", "+"):
                command.append(each)
            yield Inner(command)


def _wrapped(name: str, arguments: Sequence[str], stdin: str | None) -> Iterator[Inner]:
    given = read(arguments, _WRAPPERS[name], in_order=True)
    command = given.operands[1:] if name in ("timeout", "flock") else given.operands
    if name == "command" and given.has("-v -V"):
        return
    if name == "flock" and command[:1] == ["-c"]:
        yield Inner(" ".join(command[1:]))
    elif name in ("watch", "parallel") or (name == "env" and given.has("-S --split-string")):
        yield Inner(" ".join([*given.values("-S --split-string"), *command]))
    elif name == "xargs" and command:
        yield Inner([*command, *([] if given.has("-I -i") else (stdin or "$INPUT").split())])
    else:
        moves = {"env": "-C --chdir", "sudo": "-D --chdir", "uv run": "--directory"}.get(name, "")
        yield Inner(command[1:] if command[:1] == ["-"] else command, next(iter(given.values(moves)), None))
