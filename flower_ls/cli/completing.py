"""Shell completion, which knows that `go` is implied and that flags may stand before the command."""

from collections.abc import Sequence

import click
from click.shell_completion import CompletionItem, ShellComplete, get_completion_class

from flower_ls.cli.arguments import wants_value, words_in
from flower_ls.cli.exits import Failure

VARIABLE = "_FLOWER_LS_COMPLETE"
SHELLS = ("bash", "zsh", "fish")


def completer(shell: str, program: click.Command) -> ShellComplete:
    if (kind := get_completion_class(shell)) is None:
        raise Failure(f"{VARIABLE} names no shell. It is for `flower-ls completion` to set.")
    return kind(program, {}, "flower-ls", VARIABLE)


def complete(instruction: str, program: click.Group) -> str:
    """The reply to a shell, whose words are in the environment."""
    shell = completer(instruction.removesuffix("_complete"), program)
    typed, begun = shell.get_completion_args()
    items = shell.get_completions(_command_first(typed, begun, program), begun)
    return "\n".join(map(shell.format_completion, items))


def files(_context: click.Context, _parameter: click.Parameter, begun: str) -> list[CompletionItem]:
    return [CompletionItem(begun, type="file")]


def folders(_context: click.Context, _parameter: click.Parameter, begun: str) -> list[CompletionItem]:
    return [CompletionItem(begun, type="dir")]


def _command_first(typed: Sequence[str], begun: str, program: click.Group) -> list[str]:
    at = next(words_in(typed), None)
    if at is None and not begun.startswith("-") and not (typed and wants_value(typed[-1])):
        return []  # the command itself is being typed
    if at is not None and typed[at] in program.list_commands(click.Context(program)):
        return [typed[at], *typed[:at], *typed[at + 1 :]]
    return ["go", *typed]
