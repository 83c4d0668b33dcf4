"""Runs one turn, and records its start and its outcome."""

import dataclasses
import hashlib
import importlib
from contextlib import nullcontext
from pathlib import Path

import anyio
from msgspec.structs import replace

from flower_ls.agent.extras import Extras
from flower_ls.agent.listener import Ended, Outcome, Paused
from flower_ls.config.claude_code import also_in
from flower_ls.config.names import EFFORT
from flower_ls.config.project_tools import read_project_tools
from flower_ls.domain import entries as e
from flower_ls.domain.record import encode
from flower_ls.domain.sessions import LONG_CACHE_S, SHORT_CACHE_S
from flower_ls.domain.window import tokens_in
from flower_ls.prompts import message, prompt
from flower_ls.runtime.sessions import permissions
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.listener import TurnListener
from flower_ls.runtime.sessions.messages import News, deliveries, news_for
from flower_ls.runtime.sessions.recovery import Recovery
from flower_ls.runtime.sessions.repeats import Repeats
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.sessions.toolbox import Toolbox
from flower_ls.runtime.sessions.trimming import loaded, trim_if_due
from flower_ls.runtime.task.head import require_same_head
from flower_ls.task_groups import in_background
from flower_ls.version import __version__

_FLOOR_ESTIMATE = 6_000
"""Tokens for a system prompt and tools, assumed on the first request if a gateway reports no usage."""


async def take_turn(lineage: Lineage, text: str, attempt: int, recovery: Recovery, repeats: Repeats) -> bool:
    """Returns whether the user interrupted the turn. Every other outcome is recorded in the state."""
    run = lineage.run
    await require_same_head(run)
    _end_fallback_if_due(lineage)
    prompt_hash = _prompt_hash(lineage, toolbox := Toolbox(lineage))
    trim_if_due(lineage, prompt_hash)
    text = _begin(lineage, text, attempt, repeats.take_warning(), prompt_hash)
    listener = TurnListener(lineage, (lineage.state.level or _FLOOR_ESTIMATE) + tokens_in(text), repeats)
    with run.interruptible() as scope:
        try:
            # An isolated worker takes the lock too, since its commands can still reach the tree.
            async with listener.write_lock or nullcontext(), toolbox:
                with run.working(writes=lineage.spec.writes):
                    async with in_background(listener.show_silence):
                        outcome = await _run(lineage, text, listener, toolbox)
            if listener.responses:
                recovery.answered()
            if isinstance(outcome, Ended):
                # A gateway may reuse an id across sessions, but call ids must be unique within a task.
                turn = lineage.state.turn_seq
                intents = tuple(replace(each, call_id=f"{turn}:{each.call_id}") for each in outcome.intents)
                run.task.record(e.TurnEnded(key=lineage.key, text=outcome.text, intents=intents))
            elif isinstance(outcome, Paused):
                run.task.record(e.TurnPaused(key=lineage.key, level=outcome.level))
            else:
                await recovery.handle(outcome, listener)
        finally:
            permissions.withdraw(lineage)
            run.end_wait(listener)
    return scope.cancelled_caught


def _system_prompt(spec: AgentSpec) -> str:
    return f"Role: {spec.name}\n\n{spec.instructions.strip()}\n\n{prompt('common')}"


def _prompt_hash(lineage: Lineage, toolbox: Toolbox) -> str:
    """The version stands for the pinned SDK, which describes its own tools."""
    # The binary keeps a session's first system prompt, unless the session continues another role's.
    system = _system_prompt(lineage.spec) if lineage.state.started.joined else ""
    tools = [(tool.name, tool.description, tool.schema) for tool in toolbox.tools]
    return hashlib.sha256(encode([__version__, system, lineage.spec.tools, tools])).hexdigest()[:16]


def _end_fallback_if_due(lineage: Lineage) -> None:
    run, own = lineage.run, lineage.own_model
    if own in run.fallbacks and run.task.clock.now() >= run.fallbacks[own]:
        del run.fallbacks[own]
        text = f"Switched back from the fallback model to {own or 'the default model'}."
        run.task.record(e.Warned(code="model_changed", text=text))


def _begin(lineage: Lineage, text: str, attempt: int, warning: str, prompt_hash: str) -> str:
    """Records the turn's start, and returns its full message: `text` plus any updates."""
    state, session = lineage.task.state, lineage.state
    hears = lineage.gets_updates and not session.handoff
    news = news_for(lineage.task, lineage.key, lineage.spec) if hears else News()
    delivered = deliveries(lineage.key, lineage.spec, news)
    if hears and session.turn and not session.ended:
        # Messages delivered mid-turn may have been truncated from the transcript.
        news = news._replace(messages=state.messages[session.turn.messages_heard :])
    text = "\n\n".join(filter(None, [text or message("go_on"), news.text, warning]))
    window = lineage.window
    started = e.TurnStarted(
        key=lineage.key,
        message=text,
        mark=len(lineage.transcript),
        window=window.size,
        window_source=window.source,
        hands_off=lineage.hands_off,
        attempt=attempt,
        messages_heard=session.messages_heard if session.handoff else len(state.messages),
        goal_seen=state.goal.revision if state.goal else 0,
        brief_edits_seen=state.brief_edits,
        file_news_heard=len(state.file_news),
        model=lineage.model or "",
        prompt_hash=prompt_hash,
    )
    lineage.task.record(started, *delivered)
    return text


async def load_sdk() -> None:
    """Importing it takes a second, and the server must stay responsive meanwhile."""
    await anyio.to_thread.run_sync(importlib.import_module, "flower_ls.agent.turn", abandon_on_cancel=True)


async def _run(lineage: Lineage, text: str, listener: TurnListener, toolbox: Toolbox) -> Outcome:
    await load_sdk()
    from flower_ls.agent.launch import Launch
    from flower_ls.agent.turn import run_turn

    spec, run, model = lineage.spec, lineage.run, listener.model
    effort = run.state.options.effort or run.settings.role_efforts.get(spec.name)
    sandbox, environ, extras = lineage.shell.sandbox, run.settings.command_environ(), extras_for(lineage)
    if sandbox:
        needed = (*sandbox.readable, *run.settings.cloud_places, *run.settings.plugins)
        sandbox, environ = dataclasses.replace(sandbox, readable=needed), await sandbox.variables(environ)
    launch = Launch(
        transcript=lineage.transcript,
        history=loaded(lineage),
        system_prompt=_system_prompt(spec),
        sdk_tools=spec.tools,
        our_tools=toolbox.tools,
        workspace=lineage.tree.folder,
        joined=lineage.state.started.joined,
        scratch=run.task.store.scratch,
        environ=run.settings.agent_environ(model) | ({EFFORT: effort} if effort else {}),
        command_environ=environ,
        spill=run.spill,
        window=lineage.window,
        compacts=not run.state.options.handoff,
        model=model,
        effort=spec.effort,
        max_turns=spec.max_turns,
        long_cache=_expects_long_waits(lineage),
        extras=extras,
        sandbox=sandbox,
        deny_rules=also_in(lineage.tree.folder, run.task.workspace, run.settings.deny_rules),
    )
    return await run_turn(launch, text, listener)


def _expects_long_waits(lineage: Lineage) -> bool:
    """Whether the 1-hour cache pays. A write costs 60% more, so one likely wait is not reason enough."""
    spec, waits = lineage.spec, list[float]()
    if spec.can_ask and not lineage.options.unattended:
        waits.append(lineage.idle_s)
    if {"Bash", "Edit"} <= set(spec.allowed_tools):  # a worker runs the goal's commands again and again
        waits += lineage.task.state.durations.values()
    needs_long_cache = any(SHORT_CACHE_S < wait < LONG_CACHE_S for wait in waits)
    return bool(spec.workers) or lineage.state.cache_s == LONG_CACHE_S or needs_long_cache


_PACKAGE = Path(__file__).parents[2]
PLUGIN = _PACKAGE / "plugin" if (_PACKAGE / "plugin").is_dir() else _PACKAGE.parent / "plugin"
"""Inside the package when it is installed, and beside it in a checkout."""


def extras_for(lineage: Lineage) -> Extras:
    run, has_skills = lineage.run, "Skill" in lineage.spec.allowed_tools
    plugins = [PLUGIN, *run.settings.plugins] if has_skills else []
    if not run.state.options.project_tools or not (
        lineage.job_id or lineage.spec.name in ("worker", "agent")
    ):
        return Extras(plugins=plugins)
    tools = read_project_tools(run.task.workspace, run.task.editor_servers)
    for problem in tools.problems:
        run.task.warn("project_tools", problem)
    if tools.digest != run.state.tools_agreed:
        run.task.warn(
            "project_tools",
            "The project's MCP servers or skills have changed since you opted in, so they are not loaded. "
            "Review them, then resume with --project-tools.",
        )
        return Extras(plugins=plugins)
    servers = tools.servers(run.settings.command_environ())
    return Extras(plugins=plugins, skills=tools.skills if has_skills else (), servers=servers)
