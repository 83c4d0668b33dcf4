"""The six roles of the default flow. `instructions` are appended to a role's own prompt."""

from collections.abc import Mapping, Sequence

from flower_ls.domain.tools import READ_TOOLS, WEB_TOOLS, WORKER_TOOLS
from flower_ls.prompts import prompt as role_prompt
from flower_ls.runtime.sessions import tool_inputs as our
from flower_ls.runtime.sessions.spec import AgentSpec


def clarify(name: str = "clarifier", *, instructions: str = "", model: str | None = None) -> AgentSpec:
    """Asks the user clarifying questions and submits a brief. For `clarify_step`."""
    return AgentSpec(
        name,
        _prompt_with("clarifier", instructions),
        allowed_tools=(*READ_TOOLS, *WEB_TOOLS),
        model=model,
        can_ask=True,
        can_try=True,
        submits=our.SUBMIT_BRIEF,
        hands_off=False,
        sees_goal=False,
    )


def goal_setter(instructions: str = "") -> AgentSpec:
    return AgentSpec(
        "goal_setter",
        _prompt_with("goal_setter", instructions),
        allowed_tools=(*READ_TOOLS, "Skill"),
        effort="high",
        can_try=True,
        submits=our.SUBMIT_GOAL,
        hands_off=False,
        gets_files=True,
    )


def worker(
    description: str = "edits files, runs commands and searches the web",
    prompt: str = "",
    *,
    tools: Sequence[str] | None = None,
    model: str | None = None,
    isolate: bool = False,
) -> AgentSpec:
    """A kind of worker. The coordinator chooses it by `description`; `prompt` extends its prompt."""
    return AgentSpec(
        "worker",
        _prompt_with("worker", prompt),
        allowed_tools=WORKER_TOOLS if tools is None else tools,
        model=model,
        description=description,
        isolate=isolate,
    )


def coordinator(
    name: str = "coordinator",
    instructions: str = "",
    workers: Mapping[str, AgentSpec] | None = None,
    *,
    model: str | None = None,
) -> AgentSpec:
    """Directs `workers`, of which the first is the default. It cannot write or run anything itself."""
    return AgentSpec(
        name,
        _prompt_with("coordinator", instructions),
        model=model,
        workers=workers or {"worker": worker()},
        can_ask=True,
        plans=True,
        gets_files=True,
    )


def judge(
    name: str = "judge", *, instructions: str = "", can_run: bool = True, model: str | None = None
) -> AgentSpec:
    """Rules on each check of the goal. For `with_goal`."""
    return AgentSpec(
        name,
        _prompt_with("judge", instructions),
        allowed_tools=(*READ_TOOLS, *(["Bash"] if can_run else []), "Skill"),
        model=model,
        effort="high",
        hands_off=False,
        sees_goal=False,  # its message has each check with its id and its evidence
    )


def oracle(name: str = "oracle", *, max_turns: int = 12, max_budget_usd: float = 0.5) -> AgentSpec:
    """Answers a question from the files, and can change nothing."""
    return AgentSpec(
        name, _prompt_with("oracle", ""), max_turns=max_turns, max_budget_usd=max_budget_usd, hands_off=False
    )


def _prompt_with(role: str, instructions: str) -> str:
    return f"{role_prompt(role)}\n{instructions}"
