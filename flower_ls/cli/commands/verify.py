"""flower-ls verify: runs a goal's commands, with no model and no cost."""

import tempfile
from dataclasses import replace
from functools import partial
from typing import Any

import anyio
import click

from flower_ls.cli import completing, flags
from flower_ls.cli.errand import errand, print_json
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.goal_file import read_goal_file
from flower_ls.cli.order import Order
from flower_ls.cli.report import folder
from flower_ls.cli.report.findings import of_commands
from flower_ls.cli.user import screen_for
from flower_ls.cli.views.checks import verification_table
from flower_ls.cli.views.summary import fact
from flower_ls.protocol.messages import VerifyParams, VerifyResult


@click.command(short_help="Run the goal's commands, without a model.")
@click.argument("check_ids", metavar="[CHECK_ID]...", nargs=-1, type=flags.text)
@click.option(
    "--goal",
    "goal_file",
    metavar="FILE",
    shell_complete=completing.files,
    help="Run this goal's commands; it needs no task.",
)
@flags.for_report
@flags.for_one_task
@flags.common
def verify(check_ids: tuple[str, ...], goal_file: str | None, report: str | None, **given: Any) -> Exit:
    """Run the commands of the current task's checks, or of those named. No judge rules, and nothing is paid.

    Exits 0 if a command ran and none failed. With --json the output is the result of flower/verify.
    """
    order = flags.order(given)
    if goal_file is not None and order.task_id:
        raise Failure("--goal and --task each name the checks to run. Drop one.")
    markdown = None if goal_file is None else read_goal_file(goal_file).markdown
    order = replace(order, report=folder.prepare(report))
    screen = screen_for(order)
    # The evidence waits outside the workspace, where a later check cannot come upon it.
    with tempfile.TemporaryDirectory(prefix="flower-evidence-") as saved:
        params = VerifyParams(
            task_id=order.task_id,
            check_ids=check_ids or None,
            markdown=markdown,
            evidence_path=saved if order.report else None,
        )
        with folder.reporting_failure(order.report, screen.warn):
            findings = of_commands(anyio.run(_run, order, params).checks)
        checks = folder.write(order.report, findings, screen.warn) if order.report else findings.checks
    print_json(order, VerifyResult(checks=checks))
    screen.show(verification_table(checks, findings.problem, verbose=order.verbose))
    if order.report:
        screen.show([fact("Report", str(order.report))])
    return Exit.OK if findings.passed else Exit.NOT_REACHED


async def _run(order: Order, params: VerifyParams) -> VerifyResult:
    async with errand(order) as server:
        if params.markdown is None and await server.client.current(order.task_id) is None:
            problem = f"There is no task in {order.place.workspace}."
            raise Failure(f"{problem} Name a goal: {order.program} verify --goal FILE")
        async with server.watching_checks("running the checks"):
            request = partial(server.client.verify, params)
            return await server.unless_interrupted(request, "Interrupted before the checks had run.")
