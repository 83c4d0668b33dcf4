"""Takes one turn: records that it begins, runs it, and decides between its tool rounds whether it goes on."""

import importlib
import sys
from pathlib import Path
from typing import Final, Literal

import anyio
from msgspec.structs import replace

from flower_ls.agent.listener import Ended, GoOn, Outcome, Paused
from flower_ls.domain import entries as e
from flower_ls.domain.faults import Fault
from flower_ls.domain.text import head_and_tail, one_line
from flower_ls.domain.window import tokens_in
from flower_ls.runtime import budget, handoffs, repeats
from flower_ls.runtime.concurrency import meanwhile
from flower_ls.runtime.endings import StepAbort
from flower_ls.runtime.lineage import Lineage
from flower_ls.runtime.news import News, news_for
from flower_ls.runtime.outages import Outage
from flower_ls.runtime.recorder import Recorder
from flower_ls.runtime.toolbox import Toolbox
from flower_ls.runtime.trimming import as_loaded, trim_if_due
from flower_ls.runtime.wording import message, prompt

INTERRUPTED: Final = "interrupted"
_WRITING_ROUNDS = 2
_FLOOR_ESTIMATE = 6_000
"""A system prompt and its tools, for the first request to a gateway that reports no usage."""
_PACKAGE = Path(__file__).parent.parent
PLUGIN = _PACKAGE / "plugin" if (_PACKAGE / "plugin").is_dir() else _PACKAGE.parent / "plugin"


async def take_turn(
    lineage: Lineage, text: str, attempt: int, outage: Outage
) -> Fault | Literal["interrupted"] | None:
    """Returns the fault that the session is lost to, if any. Whatever else happened is in the state."""
    run = lineage.run
    trim_if_due(lineage)
    text = _begin(lineage, text, attempt)
    recorder = _Decider(lineage, (lineage.state.level or _FLOOR_ESTIMATE) + tokens_in(text))
    with anyio.CancelScope() as scope:
        run.turns.add(scope)
        try:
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
            run.turns.discard(scope)
            run.go_on(recorder)
    return INTERRUPTED if scope.cancelled_caught else None


def _begin(lineage: Lineage, text: str, attempt: int) -> str:
    """Records the turn, and returns its whole message: `text` and the news."""
    state, session = lineage.run.state, lineage.state
    hears = lineage.hears_news and not session.handoff
    news = news_for(state, lineage.key, lineage.spec) if hears else News()
    deliveries = _deliveries(lineage, news)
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
    )
    lineage.run.task.record(started, *deliveries)
    return text


def _deliveries(lineage: Lineage, news: News) -> list[e.Entry]:
    role = lineage.spec.name
    return [
        e.MessageDelivered(key=lineage.key, role=role, message_id=each.message_id) for each in news.messages
    ]


class _Decider(Recorder):
    _rounds = 0

    def pause(self) -> Paused | None:
        lineage, level = self.lineage, self.gauge.level
        out_of_money = lineage.is_over_its_cap or (
            not lineage.run.aside and budget.is_spent(lineage.run.state)
        )
        return (
            Paused(level)
            if out_of_money or (not lineage.state.handoff and handoffs.is_full(lineage, level))
            else None
        )

    def between_rounds(self) -> GoOn | Paused | Ended:
        lineage, run, level = self.lineage, self.lineage.run, self.gauge.level
        self.gauge.next_round()
        self._rounds += 1
        times, call, failure = self.repeats.worst()
        if times >= repeats.END_AT and not lineage.state.handoff:
            return self._end_the_repeating(times, call, failure)
        if paused := self.pause():
            return paused
        if lineage.state.handoff:
            return GoOn() if self._rounds < _WRITING_ROUNDS else Ended("", ())
        handoffs.note_level(lineage, level)
        news = News(messages=run.state.messages[lineage.state.messages_heard :] if lineage.hears_news else ())
        run.task.record(*_deliveries(lineage, news))
        nudge = message("repeated", times=times) if times == repeats.WARN_AT else ""
        return GoOn("\n\n".join(filter(None, [news.text, nudge])))

    def _end_the_repeating(self, times: int, call: str, failure: str) -> Ended:
        lineage, spec = self.lineage, self.lineage.spec
        report = message(
            "repeating", times=times, call=one_line(call, 500), failure=head_and_tail(failure, 1500)
        )
        if not (lineage.job_id or spec.submits or spec.plans):  # nobody would look at its report
            raise StepAbort(report, reason="no_progress")
        lineage.run.task.record(
            e.Warned(code="repeating", text=f"The {spec.name} was stopped: it kept repeating a failing call.")
        )
        return Ended(report, ())


async def _run(lineage: Lineage, text: str, recorder: _Decider) -> Outcome:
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
        workspace=run.task.site.workspace,
        scratch=run.task.site.scratch,
        environ=run.settings.agent_environ(model),
        spill=run.spill,
        window=lineage.window,
        compacts=not run.state.options.handoff,
        model=model,
        effort=spec.effort,
        max_turns=spec.max_turns,
        plugins=[PLUGIN] if "Skill" in spec.allowed_tools else [],
    )
    return await run_turn(launch, text, recorder)


async def load_sdk() -> None:
    """The import takes a second, in which the server must go on answering."""
    if not hasattr(sys.modules.get("flower_ls.agent.turn"), "run_turn"):
        await anyio.to_thread.run_sync(
            importlib.import_module, "flower_ls.agent.turn", abandon_on_cancel=True
        )
