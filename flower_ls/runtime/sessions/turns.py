"""Takes one turn: records that it begins, runs it, and records how it ended."""

from contextlib import nullcontext

from msgspec.structs import replace

from flower_ls.agent.listener import Ended, Outcome, Paused
from flower_ls.agent.loading import load_sdk
from flower_ls.config.claude_code import also_in
from flower_ls.config.names import EFFORT
from flower_ls.domain import entries as e
from flower_ls.domain.window import tokens_in
from flower_ls.runtime.sessions import permissions
from flower_ls.runtime.sessions.decider import Decider
from flower_ls.runtime.sessions.extensions import extras_for
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.news import News, deliveries, news_for
from flower_ls.runtime.sessions.recovery import Recovery
from flower_ls.runtime.sessions.repeats import Repeats
from flower_ls.runtime.sessions.toolbox import Toolbox
from flower_ls.runtime.sessions.trimming import loaded, trim_if_due
from flower_ls.runtime.wording import message, prompt
from flower_ls.task_groups import meanwhile

_FLOOR_ESTIMATE = 6_000
"""A system prompt and its tools, for the first request to a gateway that reports no usage."""


async def take_turn(lineage: Lineage, text: str, attempt: int, recovery: Recovery, repeats: Repeats) -> bool:
    """Returns whether the user interrupted it. Whatever else happened is in the state."""
    run = lineage.run
    _end_fallback_if_due(lineage)
    trim_if_due(lineage)
    text = _begin(lineage, text, attempt, repeats.take_warning())
    recorder = Decider(lineage, (lineage.state.level or _FLOOR_ESTIMATE) + tokens_in(text), repeats)
    with run.interruptible() as scope:
        try:
            # Also for an isolated worker, whose commands can reach the tree all the same.
            async with recorder.stretch or nullcontext():
                with run.working(writes=lineage.spec.writes):
                    async with meanwhile(recorder.show_silence):
                        outcome = await _run(lineage, text, recorder)
            if recorder.responses:
                recovery.answered()
            if isinstance(outcome, Ended):
                repeats.reset()
                # A gateway may give the same id in several sessions, and a task must tell all calls apart.
                turn = lineage.state.turn_seq
                intents = tuple(replace(each, call_id=f"{turn}:{each.call_id}") for each in outcome.intents)
                run.task.record(e.TurnEnded(key=lineage.key, text=outcome.text, intents=intents))
            elif isinstance(outcome, Paused):
                run.task.record(e.TurnPaused(key=lineage.key, level=outcome.level))
            else:
                await recovery.handle(outcome, recorder)
        finally:
            permissions.withdraw(lineage)
            run.go_on(recorder)
    return scope.cancelled_caught


def _end_fallback_if_due(lineage: Lineage) -> None:
    run, own = lineage.run, lineage.own_model
    if own in run.fallbacks and run.task.clock.now() >= run.fallbacks[own]:
        del run.fallbacks[own]
        text = f"Switched back from the fallback model to {own or 'the default model'}."
        run.task.record(e.Warned(code="model_changed", text=text))


def _begin(lineage: Lineage, text: str, attempt: int, warning: str) -> str:
    """Records the turn, and returns its whole message: `text` and the news."""
    state, session = lineage.run.state, lineage.state
    hears = lineage.hears_news and not session.handoff
    news = news_for(lineage.run.task, lineage.key, lineage.spec) if hears else News()
    delivered = deliveries(lineage.key, lineage.spec, news)
    if hears and session.turn and not session.ended:
        # What was passed on in mid-turn may have been cut from the transcript with the rest.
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
    )
    lineage.run.task.record(started, *delivered)
    return text


async def _run(lineage: Lineage, text: str, recorder: Decider) -> Outcome:
    await load_sdk()
    from flower_ls.agent.launch import Launch
    from flower_ls.agent.turn import run_turn

    spec, run, model = lineage.spec, lineage.run, recorder.model
    effort = run.state.options.effort or run.settings.role_efforts.get(spec.name)
    launch = Launch(
        transcript=lineage.transcript,
        history=loaded(lineage),
        system_prompt=f"Role: {spec.name}\n\n{spec.instructions.strip()}\n\n{prompt('common')}",
        sdk_tools=spec.tools,
        our_tools=Toolbox(lineage).tools,
        workspace=lineage.tree.folder,
        joined=lineage.state.started.joined,
        scratch=run.task.site.scratch,
        environ=run.settings.agent_environ(model) | ({EFFORT: effort} if effort else {}),
        command_environ=run.settings.command_environ(),
        spill=run.spill,
        window=lineage.window,
        compacts=not run.state.options.handoff,
        model=model,
        effort=spec.effort,
        max_turns=spec.max_turns,
        long_cache=bool(spec.workers) or (spec.can_ask and not run.state.options.unattended),
        extras=extras_for(lineage),
        deny_rules=also_in(lineage.tree.folder, run.task.site.workspace, run.settings.deny_rules),
    )
    return await run_turn(launch, text, recorder)
