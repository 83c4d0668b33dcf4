"""Finds the subcommand among the arguments, wherever it stands, and implies `go` where that is safe."""

import difflib
import shlex
from collections.abc import Iterator, Sequence

import click

from flower_ls.cli.exits import Failure

_HELP = ("-h", "--help")


def route(arguments: Sequence[str], group: click.Group) -> list[str]:
    """`arguments` with the subcommand first."""
    positions = list(_positions(arguments, group))
    if not positions:
        return ["--help"] if any(flag in arguments for flag in _HELP) else ["go", *arguments]
    at = positions[0]
    word, others = arguments[at], [*arguments[:at], *arguments[at + 1 :]]
    if word in group.commands:
        return [word, *others]
    if word == "help":
        return [*others, "--help"]
    if word.isascii() and len(word.split()) == 1:
        raise Failure(_not_a_command(word, [arguments[each] for each in positions], group))
    return ["go", *arguments]


def _positions(arguments: Sequence[str], group: click.Group) -> Iterator[int]:
    """Where the arguments are that are neither a flag nor a flag's value."""
    flags = (flag for command in group.commands.values() for flag in command.params)
    valued = {
        name: not flag.is_flag
        for flag in flags
        if isinstance(flag, click.Option)
        for name in (*flag.opts, *flag.secondary_opts)
    } | dict.fromkeys(_HELP, False)
    numbered = enumerate(arguments)
    for index, argument in numbered:
        if argument == "--":
            yield from (later for later, _ in numbered)
        elif argument == "-" or not argument.startswith("-"):
            yield index
        elif _wants_value(argument, valued):
            next(numbered, None)


def _wants_value(argument: str, valued: dict[str, bool]) -> bool:
    if argument.startswith("--"):
        # What follows a mistyped flag is passed over, so that the error is about the flag.
        return valued.get(argument, "=" not in argument)
    # In -vw the value is the next argument; in -wapp it is the rest of this one.
    takers = [index for index, letter in enumerate(argument) if valued.get(f"-{letter}")]
    return takers[:1] == [len(argument) - 1]


def _not_a_command(word: str, words: list[str], group: click.Group) -> str:
    near = difflib.get_close_matches(word.lower(), group.commands, n=1, cutoff=0.65)
    advice = f"Did you mean {near[0]}?" if near else f"The commands are {', '.join(group.commands)}."
    as_prompt = shlex.join(["flower-ls", "go", " ".join(words)])
    return f"{word!r} is not a command. {advice}\nTo start a task with this as its prompt: {as_prompt}"
