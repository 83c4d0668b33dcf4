"""No role is told of a tool that it lacks: a model would call it, fail, and pay for the round."""

import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from flower_ls import prompts
from flower_ls.domain.tools import SDK_TOOLS
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.sessions.tool_inputs import submit_verdict
from flower_ls.runtime.sessions.toolbox import Toolbox
from flower_ls.runtime.task.user_edits import parse_goal
from flower_ls.runtime.workflow import roles

MESSAGES = Path(prompts.__file__).with_name("messages")
ROLES = {
    "clarifier": roles.clarify(),
    "goal_setter": roles.goal_setter(),
    "coordinator": roles.coordinator(),
    "worker": roles.worker(),
    "judge": replace(roles.judge(can_run=False), submits=submit_verdict(parse_goal("## Checks\n- It", None))),
    "oracle": roles.oracle(),
    "agent": AgentSpec("agent", prompts.prompt("once"), allowed_tools=()),
}
ADDRESSED = {
    "clarifier": "answer clarify predecessor",
    "goal_setter": "appeal predecessor repair review_appeal set_goal",
    "coordinator": "answer appealed checks_interrupted conflicts escalation handoff not_achieved "
    "press_on repeating report tried try_again unmerged work",
    "worker": "conflicts edited_tests editor_errors handoff job not_achieved quick single_job try_again work",
    "judge": "claims judge",
    "oracle": "oracle",
    "agent": "handoff",
    "user": "approval approve_repairs budget edit permission permissions stalled "
    "stuck unachievable users_checks",
}
"""Any other message is taken to reach every role."""


def our_tools(spec):
    state = SimpleNamespace(started=spec)  # for its `can_try`
    return {tool.name for tool in Toolbox(SimpleNamespace(run=None, spec=spec, state=state)).tools}


def tools_named(text):
    """A name that is also an English word counts only in backticks."""
    known = {*SDK_TOOLS, "Agent", "Task", "TodoWrite", "AskUserQuestion"}.union(
        *map(our_tools, ROLES.values())
    )
    english = {"Read", "Write", "Edit", "Skill", "Agent", "Task", "ask", "delegate"}
    quoted, words = set(re.findall(r"`(\w+)`", text)), set(re.findall(r"\w+", text))
    return known & (quoted | (words - english))


def texts_for(role):
    spec = ROLES[role]
    addressed = " ".join(ADDRESSED.values()).split()
    names = {*ADDRESSED[role].split(), *(p.stem for p in MESSAGES.glob("*.md") if p.stem not in addressed)}
    texts = {name: (MESSAGES / f"{name}.md").read_text() for name in names - {"reminder"}}
    if spec.submits:  # this one chooses its tools by the role
        texts["reminder"] = prompts.message("reminder", submits=spec.submits, can_ask=spec.can_ask)
    return {"the prompt": spec.instructions, "the common prompt": prompts.prompt("common"), **texts}


@pytest.mark.parametrize("role", ROLES)
def test_a_role_is_told_only_of_its_own_tools(role):
    own = {*ROLES[role].allowed_tools, *our_tools(ROLES[role])}
    foreign = {name: tools_named(text) - own for name, text in texts_for(role).items()}
    assert {name: tools for name, tools in foreign.items() if tools} == {}


def test_a_tool_is_known_in_a_text():
    assert tools_named("Read it with `Edit` or Bash, then ask and run_checks.") == {
        "Edit",
        "Bash",
        "run_checks",
    }
