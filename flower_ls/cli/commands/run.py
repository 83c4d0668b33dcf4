"""flower-ls run: runs a user-defined workflow."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio
import click

from flower_ls.cli import arguments, ci_report, flags, task_flags
from flower_ls.cli.commands.go import refuse_conflicts, run_task
from flower_ls.cli.console import screen_for
from flower_ls.cli.exits import Exit, Failure


@click.command(short_help="Run a workflow of your own.")
@click.argument("target", metavar="FILE.py:ATTR", type=flags.text, shell_complete=arguments.files)
@click.argument("prompt", required=False, type=flags.prompt)
@click.option("--new", is_flag=True, help="Start a new task, even if this workflow's task is unfinished.")
@flags.for_detaching
@flags.for_report
@task_flags.for_task
@flags.common
def run(target: str, prompt: str | None, new: bool, detach: bool, report: str | None, **given: Any) -> Exit:
    """Run the Workflow, or the function that returns one, at FILE.py:ATTR or MODULE:ATTR.

    An unfinished task of this workflow is resumed, unless PROMPT differs from its own. Any other current
    task is archived. FILE is relative to the current folder.
    """
    workflow = _absolute(target)
    invocation = replace(
        flags.invocation(given),
        prompt=prompt,
        default_prompt=f"Run the workflow {Path(workflow).name}",
        options={**task_flags.options(given), "workflow": workflow},
        new=new,
        detach=detach,
    )
    refuse_conflicts(invocation, pinned=False, reported=report is not None)
    return anyio.run(run_task, replace(invocation, report=ci_report.prepare(report)), screen_for(invocation))


def _absolute(target: str) -> str:
    """Makes the path absolute, because the server has a different working directory."""
    source, _, attribute = target.rpartition(":")
    if not source or not all(part.isidentifier() for part in attribute.split(".")):
        raise Failure(
            f"{target!r} is not a workflow. Write FILE.py:ATTR or MODULE:ATTR, as in flows.py:main."
        )
    if not source.endswith(".py") and all(part.isidentifier() for part in source.split(".")):
        return target
    if not (file := Path(source).expanduser()).is_file():
        raise Failure(f"The workflow file {source} does not exist in {Path.cwd()}.")
    return f"{file.resolve()}:{attribute}"
