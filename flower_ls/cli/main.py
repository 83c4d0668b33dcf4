"""The entry point: runs a subcommand, and turns every outcome into a message and an exit code."""

import os
import sys
import tempfile
import traceback
from pathlib import Path

import click

from flower_ls.cli.arguments import VARIABLE, complete, route
from flower_ls.cli.commands import NAMES, load
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.text import line


class _Program(click.Group):
    """The top-level command. Its help also lists the flags of `go`, the default subcommand."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load(cmd_name) if cmd_name in NAMES else None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        load("go").format_options(ctx, formatter)

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage(ctx.command_path, "[go] [PROMPT] [OPTIONS]")
        formatter.write_usage(ctx.command_path, "COMMAND [OPTIONS]", prefix=" " * len("Usage: "))


program = _Program(
    help="Run a long coding task: clarify, agree on a goal, then work until a judge passes it.",
    epilog="Exit codes: 0 done or detached, 1 goal not reached, 2 usage or configuration, "
    "3 the model's service, 130 interrupted.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def main() -> None:
    _open_missing_streams()
    try:
        if instruction := os.environ.get(VARIABLE):
            click.echo(complete(instruction, program))
            sys.exit(Exit.OK)
        sys.exit(program.main(route(sys.argv[1:]), "flower-ls", standalone_mode=False))
    except (KeyboardInterrupt, click.Abort):
        sys.exit(Exit.INTERRUPTED)
    except click.UsageError as error:
        failure = Failure(f"{error.format_message()}\n{_advice(error)}")
    except Failure as error:
        failure = error
    except Exception as error:  # noqa: BLE001  (the last resort before a traceback)
        failure = Failure(_unexpected(error), Exit.NOT_REACHED)
    if failure.exit_code is Exit.USAGE and _has_dashed_text(sys.argv[1:]):
        failure = Failure(
            f'{failure}\nText that starts with a dash goes last, after --: flower-ls COMMAND -- "…"'
        )
    lead = "" if failure.exit_code is Exit.INTERRUPTED else ("error: ", "bold red")
    Screen(sys.stderr).show([line(str(failure), lead=lead)])
    sys.exit(failure.exit_code)


def _open_missing_streams() -> None:
    """Python leaves None for a stream that the caller closed."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115  (open until exit)


def _advice(error: click.UsageError) -> str:
    command = error.ctx.command_path if error.ctx else "flower-ls"
    if command.endswith(" go") and "unexpected extra argument" in error.message:
        return 'Put the whole prompt in quotes: flower-ls go "…"'
    return f"`{command} --help` lists the options."


def _has_dashed_text(arguments: list[str]) -> bool:
    return "--" not in arguments and any(each.startswith("-") and " " in each for each in arguments)


def _unexpected(error: Exception) -> str:
    problem = f"flower-ls failed unexpectedly: {type(error).__name__}: {error}"
    try:
        with tempfile.NamedTemporaryFile("w", prefix="flower-ls-", suffix=".log", delete=False) as log:
            traceback.print_exception(error, file=log)
    except OSError as unwritable:
        return f"{problem}\nThe details could not be saved: {unwritable.strerror}."
    return f"{problem}\nThe task's progress is saved. If you report this, please include {log.name}."
