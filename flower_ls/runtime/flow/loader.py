"""Loads the workflow named in a task's options: built in, or from the user's file or module."""

import importlib.util
import runpy
import sys
import traceback
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from flower_ls.config.settings import Settings
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.options import Options
from flower_ls.prompts import prompt
from flower_ls.runtime.flow import starter_flow
from flower_ls.runtime.flow.quick_edit import quick_edit
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.workflow import roles
from flower_ls.runtime.workflow.steps import Step, Workflow


def workflow_for(options: Options, settings: Settings, workspace: Path) -> Workflow:
    match options.workflow:
        case "default":
            return starter_flow(workers=_workers(options, settings))
        case "quick":
            return quick_edit()
        case "once":
            return once(AgentSpec("agent", prompt("once"), allowed_tools=options.tools))
        case reference:
            return _load(reference, workspace)


def require_stages(workflow: Workflow, options: Options) -> None:
    """Rejects options that no step of the workflow would act on."""
    if options.goal_markdown is not None and not any(
        step.stage and step.stage.is_judged for step in workflow.steps
    ):
        raise InvalidInput(
            f"options.goalMarkdown needs a step from with_goal, and {workflow.name!r} has none."
        )
    if options.clarify_only and not all(step.stage for step in workflow.steps):
        raise InvalidInput(f"options.clarifyOnly cannot skip the steps of {workflow.name!r}.")


def once(spec: AgentSpec) -> Workflow:
    return Workflow([Step("once", spec, lambda ctx: ctx.prompt, amendable=True)], name="once")


def _workers(options: Options, settings: Settings) -> dict[str, AgentSpec]:
    workers = {"worker": roles.worker()}
    for name, kind in settings.worker_kinds.items():
        spec = roles.worker(kind.description, kind.instructions, tools=kind.tools, isolate=kind.isolate)
        workers[name] = replace(spec, model=None if options.model else kind.model)
    return workers


def _load(reference: str, workspace: Path) -> Workflow:
    """Runs the user's code on every load, so that edits take effect at the next start or resume."""
    place, _, name = reference.rpartition(":")
    try:
        names = _run(place, workspace)
        outermost, *inner = name.split(".")
        if outermost not in names:
            found = ", ".join(each for each, value in names.items() if isinstance(value, Workflow))
            raise Refusal("invalid_workflow", f"{place} has no {name}. Its workflows are: {found or 'none'}.")
        named = reduce(getattr, inner, names[outermost])
        workflow = named() if callable(named) else named
    except Refusal:
        raise
    except (Exception, SystemExit) as error:
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if each.name in ("<module>", name)
        ]
        where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        raise Refusal(
            "invalid_workflow", f"{place} failed: {type(error).__name__}: {error}{where}"
        ) from error
    if not isinstance(workflow, Workflow):
        problem = f"{reference} has type {type(workflow).__name__}."
        raise Refusal("invalid_workflow", f"{problem} Name a Workflow, or a function that returns one.")
    return workflow


def _run(place: str, workspace: Path) -> dict[str, Any]:
    is_file = place.endswith(".py")
    folder = (workspace / place).parent if is_file else workspace
    if is_file and not (workspace / place).is_file():
        raise Refusal("invalid_workflow", f"There is no file {workspace / place}.")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that project files cannot shadow our modules
    importlib.invalidate_caches()
    return (
        runpy.run_path(str(workspace / place), run_name="flower_workflow")
        if is_file
        else runpy.run_module(place)
    )
