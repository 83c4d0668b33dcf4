"""The six roles of the default flow."""

from collections.abc import Mapping

from flower_ls.domain.goal import Goal
from flower_ls.domain.tools import READ_TOOLS, WEB_TOOLS
from flower_ls.runtime import tools
from flower_ls.runtime.spec import AgentSpec
from flower_ls.runtime.wording import prompt


def clarifier() -> AgentSpec:
    return AgentSpec(
        "clarifier",
        prompt("clarifier"),
        allowed_tools=(*READ_TOOLS, *WEB_TOOLS),
        can_ask=True,
        submits=tools.SUBMIT_BRIEF,
        hands_off=False,
        sees_goal=False,
    )


def goal_setter() -> AgentSpec:
    return AgentSpec(
        "goal_setter",
        prompt("goal_setter"),
        allowed_tools=(*READ_TOOLS, "Skill"),
        submits=tools.SUBMIT_GOAL,
        hands_off=False,
    )


def worker() -> AgentSpec:
    return AgentSpec(
        "worker",
        prompt("worker"),
        allowed_tools=(*READ_TOOLS, "Write", "Edit", "Bash", *WEB_TOOLS, "Skill"),
        description="edits files, runs commands and searches the web",
        sees_goal=False,
    )


def coordinator(workers: Mapping[str, AgentSpec] | None = None) -> AgentSpec:
    return AgentSpec(
        "coordinator",
        prompt("coordinator"),
        workers=workers or {"worker": worker()},
        can_ask=True,
        plans=True,
    )


def judge(goal: Goal, *, can_run: bool) -> AgentSpec:
    return AgentSpec(
        "judge",
        prompt("judge"),
        allowed_tools=(*READ_TOOLS, *(["Bash"] if can_run else []), "Skill"),
        submits=tools.submit_verdict(goal),
        hands_off=False,
        sees_goal=False,  # its message has each check with its id and its evidence
    )


def oracle() -> AgentSpec:
    return AgentSpec("oracle", prompt("oracle"), max_turns=12, max_budget_usd=0.5, hands_off=False)
