"""flower-ls undo: reverts a task's changes and keeps the user's."""

import sys
from pathlib import Path
from typing import Any

import anyio
import click
from msgspec.structs import replace

from flower_ls.cli import arguments, flags
from flower_ls.cli.console import open_console, screen_for
from flower_ls.cli.dialogue import Dialogue
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.one_shot import OneShot, open_server, print_json
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.values import within
from flower_ls.cli.views import files
from flower_ls.cli.views.next_steps import calling
from flower_ls.protocol.messages import RevertParams, RevertResult


@click.command(short_help="Revert the task's changes, and keep yours.")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=flags.text, shell_complete=arguments.files)
@click.option(
    "--to-round", type=click.IntRange(min=0), metavar="N", help="Restore the files to the end of round N."
)
@click.option("--redo", is_flag=True, help="Revert the last undo instead.")
@click.option("--dry-run", is_flag=True, help="List the files, and change nothing.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
@flags.for_one_task
@flags.common
def undo(
    paths: tuple[str, ...], to_round: int | None, redo: bool, dry_run: bool, yes: bool, **given: Any
) -> Exit:
    """Revert the task's changes, or only those in each PATH. A PATH is relative to the workspace.

    The files are listed first, and on a terminal you confirm. A file in which you changed the same lines
    is skipped, and the exit code is 1. A change that may be yours, as after a crash, is reverted only if
    you name its file. With --json the output is the result of flower/revert.
    """
    invocation = flags.invocation(given)
    params = revert_params(invocation.place.workspace, paths, to_round, redo, dry_run)
    result = anyio.run(_undo, invocation, params, yes)
    print_json(invocation, result)
    return Exit.NOT_REACHED if result.conflicts else Exit.OK


def revert_params(
    workspace: Path, paths: tuple[str, ...], to_round: int | None, redo: bool, dry_run: bool
) -> RevertParams:
    if redo and (paths or to_round is not None):
        raise Failure("--redo reverts the whole last undo, so it takes no path and no round.")
    return RevertParams(paths=within(workspace, paths), to_round=to_round, redo=redo, dry_run=dry_run)


async def _undo(invocation: Invocation, params: RevertParams, yes: bool) -> RevertResult:
    screen = screen_for(invocation)
    async with open_server(invocation) as server:
        task = await server.task()
        params = replace(params, task_id=task.task_id)
        plan = await server.client.revert(replace(params, dry_run=True))
        screen.show(files.to_revert(plan, redo=params.redo))
        if params.dry_run or not plan.reverted:
            return plan
        asks = sys.stdin.isatty() and not yes
        if server.signals.pending or (asks and not await _agreed(server, screen, redo=params.redo)):
            raise Failure("Nothing was changed.", Exit.INTERRUPTED)
        result = await server.client.revert(params)
    screen.show(files.reverted(result, plan, calling(task, invocation.program), redo=params.redo))
    return result


async def _agreed(server: OneShot, screen: Screen, *, redo: bool) -> bool:
    async with open_console(server.invocation, screen, server.signals, status=False) as user:
        return await Dialogue(user).confirm("Redo this?" if redo else "Undo this?")
