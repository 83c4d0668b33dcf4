"""The building blocks of a workflow. The default flow uses the same ones."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar, cast

from flower_ls.domain.goal import Check, Goal
from flower_ls.domain.options import Options
from flower_ls.domain.state import TaskState
from flower_ls.domain.verdict import CommandRun, Verdict
from flower_ls.runtime.checks.runner import runner_for
from flower_ls.runtime.sessions.session import Result, result_of
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.task.errors import StepAbort
from flower_ls.runtime.task.run import Run
from flower_ls.workspace.workbench import Workbench

T = TypeVar("T")
MaybeAsync: TypeAlias = T | Awaitable[T]


async def resolved(returned: MaybeAsync[T]) -> T:
    """The result of a user's function."""
    with stray_cancellation_as_error():
        return cast("T", await returned if inspect.isawaitable(returned) else returned)


@contextmanager
def stray_cancellation_as_error() -> Iterator[None]:
    """A cancellation that is not ours must not end the whole host."""
    try:
        yield
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError("A function of the workflow raised CancelledError") from error


@dataclass(frozen=True, kw_only=True)
class StepResult:
    """The result of a step's session."""

    step: str
    session_id: str
    text: str
    """The session's final message."""
    submission: Any
    """The typed input of its submit tool, if it has one. Internal."""
    attempts: int
    cost_usd: float
    """The cost of the whole step so far, including its workers and its gate."""


@dataclass(frozen=True)
class Reject:
    """A gate's rejection, with feedback for the same session. If `free`, it does not use up a retry."""

    feedback: str
    _: KW_ONLY
    free: bool = False


@dataclass(frozen=True)
class Step:
    """One agent with one assignment, or an `action`, and optionally a gate that its result must pass.

    A resumed task calls these functions again for every step that has not ended, so they should look at
    `ctx` rather than count their own calls.
    """

    name: str
    spec: AgentSpec | None = None
    prompt: "str | Callable[[Context], str]" = ""
    _: KW_ONLY
    action: "Callable[[Context], MaybeAsync[str | None]] | None" = None
    """Code to run instead of an agent. It returns the result's text, and runs again if interrupted."""
    gate: "Callable[[StepResult, Context], MaybeAsync[bool | Reject]] | None" = None
    """False starts over in a new session, unless `on_reject` returns feedback for the old one."""
    retries: "int | Callable[[Context], int]" = 0
    on_reject: "Callable[[StepResult, Context], MaybeAsync[str | None]] | None" = None
    on_fail: Literal["stop", "skip", "continue"] = "stop"
    """When no retry is left: stop the task, continue with no value, or continue with the rejected text."""
    when: "Callable[[Context], MaybeAsync[bool]] | None" = None
    """False skips the step. It is not called once this step or a later one has started."""
    reduce: "Callable[[StepResult, Context], object] | None" = None
    """Computes `ctx[name]` from the result. The default is the result's text."""
    resume_from: str | None = None
    """An earlier step whose session this step continues."""
    fork: bool = False
    """Continues a copy of that session, so that later steps which resume it do not see this step."""
    before: "Callable[[Context], MaybeAsync[None]] | None" = None
    """Prepares for the step. It is called each time the step is entered, including after a resume."""
    holds: "Callable[[Context], bool] | None" = None
    """False reopens the step after it has passed."""
    amendable: bool = False
    """Whether a message or an edit from the user reopens the step after it has ended."""
    stage: "Stage | None" = field(default=None, repr=False)
    """Internal: set by `clarify_step`, `goal_step` and `with_goal`."""

    def __post_init__(self) -> None:
        if (self.spec is None) == (self.action is None):
            raise ValueError(f"Give {self.name} either a `spec` with a `prompt`, or an `action`.")
        if self.action is not None and not callable(self.action):
            raise ValueError(f"The `action` of {self.name} must be a function. It can call `ctx.command`.")
        if self.action and (self.prompt or self.resume_from):
            raise ValueError(f"{self.name} is an `action`, so it has no `prompt` and no `resume_from`.")
        if self.on_fail not in ("stop", "skip", "continue"):
            raise ValueError(f'on_fail of {self.name} is {self.on_fail!r}, not "stop", "skip" or "continue".')


@dataclass(frozen=True)
class Stage:
    """A step's place in clarify, goal, work. The task's options can turn it on and off at any time."""

    is_wanted: "Callable[[Context], bool]"
    is_judged: bool = False
    sets_goal: bool = False
    allows_single_job: bool = False


def result_of_step(step: Step, state: TaskState, returned: str | None = None) -> StepResult | None:
    """`returned` comes from an action whose step has not ended yet."""
    own = state.step_state(step.name)
    session, text = state.sessions.get(state.lead_key(step.name)), own.text if returned is None else returned
    if step.spec is None:
        result = None if text is None else Result(text)
    else:
        result = result_of(step.spec, session) if session else None
    if result is None:
        return None
    return StepResult(
        step=step.name,
        session_id=session.started.session_id if session else "",
        text=result.text,
        submission=result.submission,
        attempts=own.attempt,
        cost_usd=state.cost_by("step").get(step.name, 0),
    )


async def ruling_of(step: Step, result: StepResult, ctx: "Context") -> bool | Reject:
    """Runs the step's gate. A returned string is an error, since a rejection reason would be truthy."""
    ruling: object = await resolved(step.gate(result, ctx)) if step.gate else True
    if not isinstance(ruling, bool | Reject):
        problem = f"The gate of {step.name} returned a value of type {type(ruling).__name__}."
        raise StepAbort(f"{problem} It must return True, False or Reject(feedback).")
    return ruling


@dataclass(frozen=True)
class Workflow:
    """Steps that run one after the other. A task is resumed with the workflow of the same `name`."""

    steps: Sequence[Step]
    name: str = "workflow"

    def __post_init__(self) -> None:
        names = [step.name for step in self.steps]
        if len(set(names)) < len(names):
            raise ValueError(f"The steps of a workflow need unique names, not {names}.")
        for index, step in enumerate(self.steps):
            if step.resume_from not in (None, *names[:index]):
                raise ValueError(f"{step.name} resumes from {step.resume_from!r}, not from an earlier step.")
            if step.fork and step.resume_from is None:
                raise ValueError(f"{step.name} is a fork, so it needs `resume_from`.")


class Context:
    """What a step's functions can see of the task. `ctx[name]` is the value of an earlier step."""

    def __init__(self, run: Run, workflow: Workflow) -> None:
        self.run = run
        """Internal: the runtime's own handle, for the built-in steps."""
        self._steps = {step.name: step for step in workflow.steps}

    @property
    def task_id(self) -> str:
        return self.run.task.id

    @property
    def prompt(self) -> str:
        """The user's request."""
        return self.run.state.prompt

    @property
    def options(self) -> Options:
        return self.run.state.options

    @property
    def status(self) -> str:
        return self.run.state.status.status

    @property
    def reason(self) -> str | None:
        return self.run.state.status.reason

    @property
    def cost_usd(self) -> float:
        return self.run.state.cost_usd

    @property
    def brief(self) -> str | None:
        return self.run.state.brief

    @property
    def goal(self) -> Goal | None:
        return self.run.state.goal

    @property
    def verdict(self) -> Verdict | None:
        return self.run.state.verdict

    @property
    def folder(self) -> Path:
        """Where the task works: the workspace, or its copy."""
        return self.run.task.tree.folder

    async def command(self, command: str, *, timeout_s: float | None = None) -> CommandRun:
        """Runs a bash command the same way as a check. Its `failure` is None if it exits with 0."""
        check = Check(id="command", text=command, line=0, run=command, timeout=timeout_s)
        async with self.run.writing(), runner_for(self.run) as runner:
            with self.run.working(writes=True):
                return (await runner.run(check)).run

    @property
    def workbench(self) -> Workbench:
        return self.run.task.workbench

    @property
    def results(self) -> Mapping[str, StepResult]:
        """The latest result of each step that has one."""
        found = {name: result_of_step(step, self.run.state) for name, step in self._steps.items()}
        return {name: result for name, result in found.items() if result}

    def __contains__(self, name: str) -> bool:
        phase = self.run.state.step_state(name).phase
        return phase == "passed" or (phase == "failed" and self._steps[name].on_fail == "continue")

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            why = "it has not passed" if name in self._steps else "the workflow has no such step"
            raise KeyError(f"The step {name!r} has no value: {why}")
        reduce, result = self._steps[name].reduce, self.results[name]
        return (
            reduce(result, self) if reduce and self.run.state.steps[name].phase == "passed" else result.text
        )


def is_amendable(workflow: Workflow) -> bool:
    """Whether a message can reopen it once it has finished."""
    return any(step.amendable for step in workflow.steps)
