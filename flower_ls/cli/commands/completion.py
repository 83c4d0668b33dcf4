"""flower-ls completion: prints the shell script that completes commands and flags."""

import sys

import click

from flower_ls.cli.arguments import SHELLS, completer
from flower_ls.cli.exits import Exit


@click.command(short_help="Print the completion script for a shell.")
@click.argument("shell", type=click.Choice(SHELLS))
@click.pass_context
def completion(context: click.Context, shell: str) -> Exit:
    """Print the script that completes commands and flags. Load it when the shell starts:

    \b
    bash  eval "$(flower-ls completion bash)"   in ~/.bashrc
    zsh   eval "$(flower-ls completion zsh)"    in ~/.zshrc, after compinit
    fish  flower-ls completion fish | source    in ~/.config/fish/config.fish
    """
    sys.stdout.write(completer(shell, context.find_root().command).source())
    return Exit.OK
