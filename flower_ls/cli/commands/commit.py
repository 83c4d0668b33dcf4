"""flower-ls commit: commits a task's changes, and none of the user's."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import anyio
import click
from msgspec.structs import replace

from flower_ls.cli import arguments, flags
from flower_ls.cli.connection import Refused
from flower_ls.cli.console import open_console, screen_for
from flower_ls.cli.dialogue import NO, YES, Dialogue
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.one_shot import OneShot, open_server, print_json
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.text import GAP, Line, line
from flower_ls.cli.values import within
from flower_ls.cli.views import files
from flower_ls.cli.views.next_steps import calling, listed
from flower_ls.domain.text import count
from flower_ls.protocol.messages import CommitParams, CommitResult

_BY_WORD = dict.fromkeys(YES, 1) | {"e": 2, "b": 3} | dict.fromkeys(NO, 4)


@click.command(short_help="Commit the task's changes, and none of yours.")
@click.option("--branch", type=flags.text, metavar="NAME", help="Create this branch, and switch to it.")
@click.option(
    "-m", "--message", "paragraphs", multiple=True, type=flags.text, metavar="TEXT",
    help="The message, instead of the prepared one.",
)  # fmt: skip
@click.option(
    "--include", multiple=True, type=flags.text, metavar="FILE", shell_complete=arguments.files,
    help="Commit this file as it is, with your edits. Can be repeated.",
)  # fmt: skip
@click.option("--no-check", is_flag=True, help="Do not test whether the commit needs your uncommitted work.")
@click.option("--dry-run", is_flag=True, help="Show the files and the message, and change nothing.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
@flags.for_one_task
@flags.common
def commit(
    branch: str | None,
    paragraphs: tuple[str, ...],
    include: tuple[str, ...],
    no_check: bool,
    dry_run: bool,
    yes: bool,
    **given: Any,
) -> Exit:
    """Commit the task's changes by hunk, with your hooks and signing. Your own changes stay as they are.

    On a terminal you confirm, and can edit the message. A task in a copy gets a new branch, and the workspace
    is not touched. With --json the output is the result of flower/commit.
    """
    invocation = flags.invocation(given)
    params = CommitParams(
        task_id=invocation.task_id,
        branch=branch,
        message="\n\n".join(paragraphs) if paragraphs else None,
        include=within(invocation.place.workspace, include) or (),
        check=not no_check,
        dry_run=dry_run,
    )
    return anyio.run(partial(commit_task, invocation, params, yes=yes))


async def commit_task(invocation: Invocation, params: CommitParams, *, yes: bool) -> Exit:
    screen = screen_for(invocation)
    async with open_server(invocation) as server:
        task = await server.client.state(params.task_id) if params.task_id else await server.task()
        params, shown = replace(params, task_id=task.task_id), None
        if sys.stdin.isatty() and not (yes or params.dry_run):
            params, shown = await _reviewed(server, screen, params)
        result = await _request(server, params)
    print_json(invocation, result)
    screen.show(
        files.warnings([each for each in result.warnings if each not in shown.warnings])
        if shown
        else _plan(result)
    )
    if result.commit:
        screen.show(
            [line(f"Committed {result.commit[:9]} on {result.branch}", lead="✓ ", style="bold green")]
        )
        suggestions = {" pr": "pushes the branch and opens a draft pull request"}
        screen.show(
            listed(calling(task, invocation.program), suggestions)
            if result.branch not in ("main", "master")
            else []
        )
    return Exit.OK


async def _request(server: OneShot, params: CommitParams) -> CommitResult:
    async with server.watching_checks("preparing the commit" if params.dry_run else "committing"):
        return await server.unless_interrupted(
            partial(server.client.commit, params), "Interrupted. `git log -1` shows whether it was committed."
        )


async def _reviewed(
    server: OneShot, screen: Screen, params: CommitParams
) -> tuple[CommitParams, CommitResult]:
    plan = await _request(server, replace(params, dry_run=True))
    while True:
        screen.show(_plan(plan))
        async with open_console(server.invocation, screen, server.signals, status=False) as user:
            labels = ["Commit", "Edit the message", "Use a new branch", "Cancel"]
            choice = await Dialogue(user).choose("Commit this?", labels, _BY_WORD)
            branch = await Dialogue(user).read("the branch's name") if choice == 3 else None
        if choice == 1:
            return replace(params, message=plan.message, check=False), plan
        if choice == 4:
            raise Failure("Nothing was committed.", Exit.INTERRUPTED)
        if branch:
            try:
                named = await _request(server, replace(params, branch=branch, check=False, dry_run=True))
            except Refused as refusal:  # an edited message must survive a typo
                screen.show([*files.warnings([str(refusal)]), GAP])
            else:
                params = replace(params, branch=branch)
                plan = replace(plan, branch=branch, is_new_branch=named.is_new_branch)
        elif choice == 2:
            plan = replace(plan, message=_edited(server.invocation, plan.message))


def _edited(invocation: Invocation, message: str) -> str:
    asked = subprocess.run(
        ["git", "var", "GIT_EDITOR"],
        cwd=invocation.place.workspace,
        capture_output=True,
        text=True,
        check=False,
    )
    try:
        edited = click.edit(
            message, editor=asked.stdout.strip() or None, extension=".gitcommit", require_save=False
        )
    except click.ClickException as error:
        raise Failure(f"{error.message}. Nothing was committed. Give the message with -m.") from None
    if not (edited or "").strip():
        raise Failure("The message is empty, so nothing was committed.", Exit.INTERRUPTED)
    return str(edited)


def _plan(plan: CommitResult) -> Iterator[Line]:
    where = f"{'the new branch ' * plan.is_new_branch}{plan.branch}"
    yield line(f"To commit on {where}: {count(len(plan.files), 'file')}", style="bold")
    yield from (
        line(files.name(each.path), lead=(f"{each.change:<9}", "dim"), indent=2) for each in plan.files
    )
    yield from (GAP, line(plan.message.rstrip(), indent=4), GAP, *files.warnings(plan.warnings), GAP)
