"""flower-ls apply: merges the work from a task's copy into the workspace."""

from functools import partial
from typing import Any

import anyio
import click

from flower_ls.cli import flags
from flower_ls.cli.console import screen_for
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.one_shot import OneShot, open_server, print_json
from flower_ls.cli.views import files
from flower_ls.cli.views.checks import verification_table
from flower_ls.protocol.messages import ApplyParams


@click.command(short_help="Merge a task's copy into the workspace.")
@click.option("--update", is_flag=True, help="Merge the workspace into the copy instead.")
@flags.for_one_task
@flags.common
def apply(update: bool, **given: Any) -> Exit:
    """Merge the work of a task that was started with --worktree, and run its checks in the workspace.

    A conflict leaves every file unchanged. The exit code is 1 for a conflict or a failed check. With --json
    the output is the result of flower/apply.
    """
    return anyio.run(_apply, flags.invocation(given), update)


async def _apply(invocation: Invocation, update: bool) -> Exit:
    async with open_server(invocation) as server:
        task_id = invocation.task_id or await _the_one_in_a_copy(server)
        request = partial(server.client.apply, ApplyParams(task_id=task_id, update=update))
        async with server.watching_checks("merging"):
            result = await server.unless_interrupted(
                request,
                f"Interrupted. `{invocation.program} status --all` shows whether the copy was merged.",
            )
    print_json(invocation, result)
    screen = screen_for(invocation)
    screen.show(files.applied(result, f"{invocation.program} --task {task_id}", update=update))
    if any(check.state != "not_run" for check in result.checks):
        screen.show(verification_table(result.checks, None, verbose=invocation.verbose))
    failed = any(check.state == "not_achieved" for check in result.checks)
    return Exit.NOT_REACHED if result.conflicts or failed else Exit.OK


async def _the_one_in_a_copy(server: OneShot) -> str:
    match [task for task in await server.client.tasks() if task.copy]:
        case []:
            return (await server.task()).task_id  # the server reports that the task has no copy
        case [task]:
            return task.task_id
        case several:
            listed = (f"  --task {task.task_id}  {task.title}" for task in several)
            raise Failure("\n".join(["Several tasks work in a copy. Name one:", *listed]))
