"""flower-ls go: starts, resumes or attaches to the workspace's task, and follows it."""

import sys
from dataclasses import replace
from typing import Any

import anyio
import click

from flower_ls.cli import arguments, ci_report, flags, task_flags
from flower_ls.cli.attach import Launcher, WantsCommit
from flower_ls.cli.ci_report import Results, of_task
from flower_ls.cli.client import Client
from flower_ls.cli.commands.commit import commit_task
from flower_ls.cli.connection import Refused, connect
from flower_ls.cli.console import open_console, screen_for
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.follow import Following
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.signals import catch_signals
from flower_ls.cli.values import read_goal_file
from flower_ls.cli.views.summary import fact, settings
from flower_ls.protocol.messages import ChangesParams, CommitParams, StateResult


@click.command(short_help="Start, resume or attach to a task (the default).")
@click.argument("prompt", required=False, type=flags.prompt)
@click.option("--new", is_flag=True, help="Archive the current task and start another.")
@flags.for_one_task
@flags.for_attaching
@flags.for_detaching
@click.option(
    "--goal",
    "goal_file",
    metavar="FILE",
    shell_complete=arguments.files,
    help="Judge the task by this goal, which no agent can change.",
)
@flags.for_report
@task_flags.for_default_flow
@task_flags.for_task
@flags.common
def go(
    prompt: str | None, new: bool, detach: bool, goal_file: str | None, report: str | None, **given: Any
) -> Exit:
    """Run the task that PROMPT describes: clarify, agree on a goal, then work until a judge passes it.

    If the workspace has a task, PROMPT amends it. Without PROMPT, that task is resumed.
    """
    invocation = replace(
        flags.invocation(given), prompt=prompt, new=new, detach=detach, options=task_flags.options(given)
    )
    refuse_conflicts(invocation, pinned=goal_file is not None, reported=report is not None)
    if goal_file is not None:
        goal = read_goal_file(goal_file, Screen(sys.stderr).warn)
        invocation = replace(
            invocation,
            default_prompt=goal.prompt,
            options={**invocation.options, "goalMarkdown": goal.markdown},
        )
    return anyio.run(run_task, replace(invocation, report=ci_report.prepare(report)), screen_for(invocation))


def refuse_conflicts(invocation: Invocation, *, pinned: bool, reported: bool) -> None:
    if invocation.detach and not invocation.place.daemon:
        raise Failure(
            "--detach needs the daemon: with --no-daemon, in CI or on Windows, a task stops on exit."
        )
    if invocation.detach and reported:
        raise Failure("--report waits for the task to end, and --detach does not. Remove one.")
    for flag, starts in {
        "--new": invocation.new,
        "--quick": invocation.quick,
        "--worktree": invocation.in_a_copy,
    }.items():
        if starts and invocation.task_id:
            raise Failure(f"--task continues a task, and {flag} starts one. Remove one.")
    if invocation.quick and invocation.new:
        raise Failure("--quick keeps the current task, and --new archives it. Remove one.")
    if pinned and (invocation.quick or invocation.options.get("goal") is False):
        flag = "--quick" if invocation.quick else "--no-goal"
        raise Failure(f"--goal needs a judge, and {flag} runs without one. Remove one.")
    if invocation.quick and invocation.prompt is None:
        raise Failure(f'--quick needs a prompt. Say what should be done: {invocation.program} go --quick "…"')


async def run_task(invocation: Invocation, screen: Screen) -> Exit:
    with ci_report.reporting_failure(invocation.report, screen.warn):
        try:
            exit_code, results = await _follow(invocation, screen)
        except WantsCommit as wish:
            return await commit_task(invocation, CommitParams(task_id=wish.task_id), yes=False)
    if invocation.report and results:
        ci_report.write(invocation.report, results, screen.warn)
        screen.show([fact("Report", str(invocation.report))])
    return exit_code


async def _follow(invocation: Invocation, screen: Screen) -> tuple[Exit, Results | None]:
    # The keyboard is innermost: what is typed after the last line of output belongs to the shell.
    async with (
        catch_signals() as signals,
        connect(invocation.place, screen.warn) as connection,
        open_console(invocation, screen, signals) as user,
    ):
        client = Client(connection)
        if invocation.verbose:
            screen.show(settings(await client.describe()))
        feed = await Launcher(client, user, invocation).run()
        following = Following(client, user, invocation, feed)
        exit_code = await following.run()
        if not invocation.report:
            return exit_code, None
        return exit_code, await _results(
            client, following.reported or await client.state(feed.task_id), screen
        )


async def _results(client: Client, task: StateResult, screen: Screen) -> Results:
    """Fetches everything before the report is written, since its folder may be inside the workspace."""
    try:
        patch = (await client.changes(ChangesParams(task_id=task.task_id, patch=True))).patch
    except Refused as refusal:
        screen.warn(f"The report has no patch. {refusal}")
        patch = None
    return of_task(task, await client.cost(task.task_id), patch)
