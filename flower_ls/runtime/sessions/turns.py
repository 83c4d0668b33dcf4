"""Takes one turn: records that it begins, runs it, and records how it ended."""

from contextlib import nullcontext
from typing import Final, Literal

from msgspec.structs import replace

from flower_ls.agent.listener import Ended, Outcome, Paused
from flower_ls.agent.loading import load_sdk
from flower_ls.config.claude_code import also_in
from flower_ls.domain import entries as e
from flower_ls.domain.faults import Fault
from flower_ls.domain.window import tokens_in
from flower_ls.runtime.concurrency import meanwhile
from flower_ls.runtime.sessions import permissions
from flower_ls.runtime.sessions.decider import Decider
from flower_ls.runtime.sessions.extensions import extras_for
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.news import News, deliveries, news_for
from flower_ls.runtime.sessions.outages import Outage
from flower_ls.runtime.sessions.toolbox import Toolbox
from flower_ls.runtime.sessions.trimming import as_loaded, trim_if_due
from flower_ls.runtime.wording import message, prompt

INTERRUPTED: Final = "interrupted"
_FLOOR_ESTIMATE = 6_000
"""A system prompt and its tools, for the first request to a gateway that reports no usage."""


async def take_turn(
    lineage: Lineage, text: str, attempt: int, outage: Outage
) -> Fault | Literal["interrupted"] | None:
    """Returns the fault that the session is lost to, if any. Whatever else happened is in the state."""
    run = lineage.run
    trim_if_due(lineage)
    text = _begin(lineage, text, attempt)
    recorder = Decider(lineage, (lineage.state.level or _FLOOR_ESTIMATE) + tokens_in(text))
    with run.interruptible() as scope:
        try:
            # Also for an isolated worker, whose commands can reach the tree all the same.
            async with recorder.stretch or nullcontext():
                with run.working(writes=lineage.spec.writes):
                    async with meanwhile(recorder.show_silence):
                        outcome = await _run(lineage, text, recorder)
            if recorder.responses:
                outage.end()
            if isinstance(outcome, Ended):
                # A gateway may number calls anew in each response, and a task must tell them all apart.
                turn = lineage.state.turn_seq
                intents = tuple(replace(each, call_id=f"{turn}:{each.call_id}") for each in outcome.intents)
                run.task.record(e.TurnEnded(key=lineage.key, text=outcome.text, intents=intents))
            elif isinstance(outcome, Paused):
                run.task.record(e.TurnPaused(key=lineage.key, level=outcome.level))
            else:
                if outcome.kind in ("overflow", "transcript") or (
                    outcome.kind == "fatal" and lineage.state.handoff
                ):
                    recorder.faulted(outcome, None)
                    return outcome
                await outage.ride_out(outcome, recorder)
        finally:
            permissions.withdraw(lineage)
            run.go_on(recorder)
    return INTERRUPTED if scope.cancelled_caught else None


def _begin(lineage: Lineage, text: str, attempt: int) -> str:
    """Records the turn, and returns its whole message: `text` and the news."""
    state, session = lineage.run.state, lineage.state
    hears = lineage.hears_news and not session.handoff
    news = news_for(lineage.run.task, lineage.key, lineage.spec) if hears else News()
    delivered = deliveries(lineage.key, lineage.spec, news)
    if hears and session.turn and not session.ended:
        # What was passed on in mid-turn may have been cut from the transcript with the rest.
        news = news._replace(messages=state.messages[session.turn.messages_heard :])
    text = "\n\n".join(filter(None, [text or message("go_on"), news.text]))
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
    )
    lineage.run.task.record(started, *delivered)
    return text


async def _run(lineage: Lineage, text: str, recorder: Decider) -> Outcome:
    await load_sdk()
    from flower_ls.agent.launch import Launch
    from flower_ls.agent.turn import run_turn

    spec, run, model = lineage.spec, lineage.run, lineage.model
    launch = Launch(
        transcript=lineage.transcript,
        as_loaded=as_loaded(lineage),
        system_prompt=f"Role: {spec.name}\n\n{spec.instructions.strip()}\n\n{prompt('common')}",
        sdk_tools=spec.allowed_tools,
        our_tools=Toolbox(lineage).tools,
        workspace=lineage.tree.folder,
        joined=lineage.state.started.joined,
        scratch=run.task.site.scratch,
        environ=run.settings.agent_environ(model),
        spill=run.spill,
        window=lineage.window,
        compacts=not run.state.options.handoff,
        model=model,
        effort=spec.effort,
        max_turns=spec.max_turns,
        extras=extras_for(lineage),
        deny_rules=also_in(lineage.tree.folder, run.task.site.workspace, run.settings.deny_rules),
    )
    return await run_turn(launch, text, recorder)
