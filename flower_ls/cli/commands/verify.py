"""flower-ls verify: runs a goal's commands, with no model and no cost."""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from typing import Any

import anyio
import click

from flower_ls.cli import arguments, ci_report, flags
from flower_ls.cli.ci_report import of_commands
from flower_ls.cli.console import screen_for
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.invocation import Invocation
from flower_ls.cli.one_shot import open_server, print_json
from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.values import read_goal_file
from flower_ls.cli.views.checks import verification_table
from flower_ls.cli.views.summary import fact
from flower_ls.protocol.messages import VerifyParams, VerifyResult


@click.command(short_help="Run the goal's commands, without a model.")
@click.argument("check_ids", metavar="[CHECK_ID]...", nargs=-1, type=flags.text)
@click.option(
    "--goal",
    "goal_file",
    metavar="FILE",
    shell_complete=arguments.files,
    help="Run this goal's commands; no task is needed.",
)
@flags.for_report
@flags.for_one_task
@flags.common
def verify(check_ids: tuple[str, ...], goal_file: str | None, report: str | None, **given: Any) -> Exit:
    """Run the commands of the current task's checks, or of the named checks. No judge runs, so it is free.

    Exits 0 if a command ran and none failed. With --json the output is the result of flower/verify.
    """
    invocation = flags.invocation(given)
    if goal_file is not None and invocation.task_id:
        raise Failure("--goal and --task each name the checks to run. Remove one.")
    markdown = None if goal_file is None else read_goal_file(goal_file, Screen(sys.stderr).warn).markdown
    invocation = replace(invocation, report=ci_report.prepare(report))
    screen = screen_for(invocation)
    # Evidence is stored outside the workspace, so that a later check cannot see it.
    with tempfile.TemporaryDirectory(prefix="flower-evidence-") as saved:
        params = VerifyParams(
            task_id=invocation.task_id,
            check_ids=check_ids or None,
            markdown=markdown,
            evidence_path=saved if invocation.report else None,
        )
        with ci_report.reporting_failure(invocation.report, screen.warn):
            verified = anyio.run(_run, invocation, params)
            results = of_commands(verified.checks)
        checks = (
            ci_report.write(invocation.report, results, screen.warn) if invocation.report else results.checks
        )
    print_json(invocation, VerifyResult(checks=checks, warnings=verified.warnings))
    for warning in verified.warnings:
        Screen(sys.stderr).warn(warning)
    screen.show(verification_table(checks, results.problem, verbose=invocation.verbose))
    if invocation.report:
        screen.show([fact("Report", str(invocation.report))])
    return Exit.OK if results.passed else Exit.NOT_REACHED


async def _run(invocation: Invocation, params: VerifyParams) -> VerifyResult:
    async with open_server(invocation) as server:
        if params.markdown is None and await server.client.current(invocation.task_id) is None:
            problem = f"There is no task in {invocation.place.workspace}."
            raise Failure(f"{problem} Name a goal: {invocation.program} verify --goal FILE")
        async with server.watching_checks("running the checks"):
            request = partial(server.client.verify, params)
            return await server.unless_interrupted(request, "Interrupted before the checks had run.")
