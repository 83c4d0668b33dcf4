"""The options of a task. They persist, and those given later override them."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.record import Record, doc
from flower_ls.domain.window import SMALLEST

# An upper bound also keeps out infinity and NaN, which would lift a limit without a word.
Dollars = Annotated[float, Meta(gt=0, le=1e9)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
GitRight = Literal["commit", "switch"]


class Options(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a task is run. Unlike everywhere else, an unknown field here is an error."""

    budget_usd: Annotated[Dollars | None, doc("The cap on the task's cost; null lifts it.")] = 25.0
    rounds: Annotated[int, Meta(ge=1), doc("How often the work may be judged, in all.")] = 3
    model: Annotated[
        Annotated[str, Meta(max_length=500)] | None,
        doc("The model of every role. Without it the settings decide."),
    ] = None
    effort: Annotated[
        Effort | None,
        doc("The effort of every role, on models that have it. Without it the settings decide."),
    ] = None
    fallback_model: Annotated[
        Annotated[str, Meta(max_length=500)] | None,
        doc("Takes over while a role's model is overloaded or out of quota."),
    ] = None
    wait_for_quota: Annotated[bool, doc("Wait for a used-up quota to reset, instead of stopping.")] = False
    timeout_s: Annotated[
        Seconds | None, doc("How long a question waits. 0 is unattended; null waits for ever.")
    ] = None
    max_asks: Annotated[
        Annotated[int, Meta(ge=-1)] | None, doc("How many questions the agents may ask; null or -1: any.")
    ] = None
    approve: Annotated[bool, doc("false approves the goal unseen, as --yes does.")] = True
    clarify_only: Annotated[bool, doc("Stop once the brief is written. The next resume goes on.")] = False
    goal: Annotated[bool, doc("false: no goal and no judge; the task ends unjudged.")] = True
    instructions: Annotated[str, doc("Further instructions, given to every role.")] = ""
    judge_can_run: Annotated[bool, doc("Whether the judge may run commands of its own.")] = True
    window: Annotated[
        Annotated[int, Meta(ge=SMALLEST, le=10**9)] | None, doc("The model's context window, in tokens.")
    ] = None
    handoff: Annotated[bool, doc("false leaves a full context to the SDK's compaction.")] = True
    trim: Annotated[
        bool | None,
        doc(
            "Trim a session's old results at every load, never, or (null) when its cache is cold "
            "and it holds no signed thinking."
        ),
    ] = None
    remember: Annotated[bool, doc("Also write the closing summary into AGENTS.md and CLAUDE.md.")] = False
    workflow: Annotated[
        str,
        Meta(pattern=r"^(default|quick|once|.+:.+)$"),
        doc(
            "`default`; `quick` (one worker) or `once` (one agent with `tools`), both unjudged and beside "
            "the current task; or one of your own, as `FILE.py:NAME` or `module:NAME`."
        ),
    ] = "default"
    tools: Annotated[tuple[str, ...], doc("For `once`: the SDK's tools that its agent has.")] = (
        "Read",
        "Glob",
        "Grep",
    )
    fork_of: Annotated[str | None, doc("For `once`: the id of an earlier one, whose session it copies.")] = (
        None
    )
    permissions: Annotated[
        Literal["auto", "ask"], doc("`auto`: commands run unasked, within the guards. `ask`: each is asked.")
    ] = "auto"
    allow_git: Annotated[
        tuple[GitRight, ...], doc("What agents may do in git, which by default is neither.")
    ] = ()
    project_tools: Annotated[bool, doc("Load the project's MCP servers and skills for workers.")] = False
    isolate: Annotated[bool, doc("Each worker works in a git worktree, which is merged back.")] = False
    worktree: Annotated[bool, doc("The whole task works in a git worktree, until `flower/apply`.")] = False
    setup_command: Annotated[str | None, doc("A bash command that prepares each new worktree.")] = None
    copy_files: Annotated[
        tuple[str, ...], doc("Ignored files that each worktree gets, as paths or glob patterns.")
    ] = ()
    goal_markdown: Annotated[
        str | None, doc("A goal.md that pins what is judged. The task gets no clarifier and no goal setter.")
    ] = None
    max_time_s: Annotated[
        Annotated[float, Meta(gt=0, le=1e9)] | None,
        doc("The task stops this long after each start or resume."),
    ] = None
    consent: Annotated[
        bool, doc("Agree that the endpoint which the workspace names now gets a credential from elsewhere.")
    ] = False

    @property
    def unattended(self) -> bool:
        return self.timeout_s == 0

    @property
    def is_errand(self) -> bool:
        """Whether the task is never the current one: it runs beside that, and is born in the archive."""
        return self.workflow in ("quick", "once")

    def updated(self, given: Mapping[str, object]) -> "Options":
        """These options with `given`, which uses the protocol's names, laid over them."""
        known = [field.encode_name for field in msgspec.structs.fields(self)]
        for name in given:
            if name not in known:
                close = difflib.get_close_matches(name, known, n=1)
                advice = f"Did you mean {close[0]}?" if close else f"The options are {', '.join(known)}."
                raise InvalidInput(f"options.{name} is not an option. {advice}")
        try:
            return msgspec.convert({**msgspec.to_builtins(self), **given}, Options)
        except msgspec.ValidationError as error:
            raise InvalidInput(str(error).replace("`$.", "`$.options.")) from None
