"""The one session runner. It looks at the state, sends the message that is due, and looks again.

Nothing about a session is kept in memory that a resume would need, so resuming is simply calling it again.
"""

import importlib
import sys
import uuid
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio

from flower_ls.agent.listener import Ended, GoOn, Outcome, Paused
from flower_ls.domain import entries as e
from flower_ls.domain.faults import Fault
from flower_ls.domain.state import SessionState
from flower_ls.runtime import budget
from flower_ls.runtime.concurrency import meanwhile
from flower_ls.runtime.endings import SessionFailed
from flower_ls.runtime.news import News, is_outdated, news_for
from flower_ls.runtime.outages import Outage
from flower_ls.runtime.recorder import Recorder
from flower_ls.runtime.resumption import pick_up, recap
from flower_ls.runtime.revisions import adopt_edits
from flower_ls.runtime.run import Run
from flower_ls.runtime.spec import AgentSpec
from flower_ls.runtime.tools import tools_of
from flower_ls.runtime.wording import message, prompt
from flower_ls.store.transcripts import Transcript
from flower_ls.workspace.rules import read_rules

REMINDERS = 2
_PACKAGE = Path(__file__).parent.parent
PLUGIN = _PACKAGE / "plugin" if (_PACKAGE / "plugin").is_dir() else _PACKAGE.parent / "plugin"


@dataclass(frozen=True)
class Result:
    text: str
    submission: Any = None
    call_id: str | None = None


def result_of(spec: AgentSpec, ended: e.TurnEnded) -> Result | None:
    """What a session has handed in with this turn, if it has."""
    if spec.submits is None:
        return None if ended.intents else Result(ended.text)
    call = next((intent for intent in ended.intents if intent.tool == spec.submits.name), None)
    return Result(ended.text, spec.submits.read(call.input), call.call_id) if call else None


@dataclass(kw_only=True)
class Session:
    run: Run
    spec: AgentSpec
    key: str
    step: str
    assignment: Callable[[], str]
    """What it is to do. Its first message has this after the rules, the brief and the goal."""
    act: Callable[["Session", Sequence[e.Intent]], Awaitable[str]] | None = None
    """Answers its questions and runs its jobs, and returns the message that tells it so."""
    job_id: str | None = None
    hears_news: bool = True
    may_go_on: Callable[[], bool] = lambda: True
    _interrupted: bool = field(default=False, init=False)

    @property
    def state(self) -> SessionState:
        return self.run.state.sessions[self.key]

    @property
    def _transcript(self) -> Transcript:
        return Transcript(self.run.task.site.database, self.run.task.id, self.state.started.session_id)

    async def converse(self, attempt: int = 1, told: str | None = None) -> Result:
        """Runs the session to its result. `told` opens `attempt`, where that is not the session's first."""
        if self.key not in self.run.state.sessions:
            self.run.task.record(self._new_session())
        outage, reminders, restarted = Outage(self.run), 0, False
        while True:
            adopt_edits(self.run.task)
            turn, ended = self.state.turn, self.state.ended
            if turn is None or ended is None:
                text = None
            elif turn.attempt < attempt:
                text = told or ""
            elif result := result_of(self.spec, ended):
                if self.job_id or not self.hears_news or not is_outdated(self.run.state, self.key, self.spec):
                    return result
                text = message("again", submits=self.spec.submits)
            elif ended.intents and self.act:
                text = await self.act(self, ended.intents)
            elif (reminders := reminders + 1) <= REMINDERS:
                text = message("reminder", submits=self.spec.submits, can_ask=self.spec.can_ask)
            else:
                problem = f"The {self.spec.name} answered in prose, also after {REMINDERS} reminders."
                raise SessionFailed(
                    f"{problem} Resume to try again, or choose another model.", reason="no_submission"
                )
            if not self.run.aside:
                await budget.require_budget(self.run)
            if not self.may_go_on():
                raise SessionFailed(f"The {self.spec.name} has reached its cap on cost.", reason="budget")
            if lost := await self._take_turn(self._turn_with(text, attempt), outage):
                if restarted:
                    raise SessionFailed(f"{lost.text} A new session failed in the same way.")
                restarted = True
                self._start_over(lost.text, attempt)

    def _new_session(self) -> e.SessionStarted:
        return e.SessionStarted(
            key=self.key,
            session_id=str(uuid.uuid4()),
            role=self.spec.name,
            step=self.step,
            writes=self.spec.writes,
            job_id=self.job_id,
        )

    def _opening(self) -> str:
        task = self.run.task
        rules, problems = read_rules(task.site.workspace)
        for problem in problems:
            task.warn("rules", problem)
        return message(
            "opening",
            rules=rules,
            instructions=task.state.options.instructions,
            brief=task.state.brief,
            goal=task.state.goal if self.spec.sees_goal else None,
            assignment=self.assignment(),
        )

    def _start_over(self, why: str, attempt: int) -> None:
        """Replaces a session that cannot be resumed with one that goes on from the notes, and says so."""
        task, last = self.run.task, self.state.turn
        pending = last.message if last and last.mark else None
        text = message("taking_over", opening=self._opening(), recap=recap(task, self.key), pending=pending)
        notice = (
            f"The {self.spec.name}'s session cannot be resumed ({why}). A new one goes on from the notes."
        )
        task.record(
            e.Warned(code="session_lost", text=notice),
            self._new_session(),
            self._turn_started(text, 0, attempt),
        )

    def _turn_with(self, text: str | None, attempt: int) -> str:
        """Records that a turn begins, and returns its message. Without `text` it is the first, or was cut."""
        session = self.state
        if session.turn and len(self._transcript) < session.turn.mark + (session.ended is not None):
            if text is not None:
                self.run.task.record(self._turn_started(text, 1, attempt))
            self._start_over("its transcript is gone", attempt)
            session, text = self.state, None
        news = news_for(self.run.state, self.key, self.spec) if self.hears_news else News()
        if session.turn is None:
            text = self._opening()
        elif text is None:
            text = pick_up(self.run.task, session, self._transcript, interrupted=self._interrupted)
            # What was passed on in mid-turn may have been cut from the transcript with the rest.
            news = news._replace(
                messages=self.run.state.messages[session.turn.messages_heard :] if self.hears_news else ()
            )
            attempt = session.turn.attempt
        self._interrupted = False
        text = "\n\n".join(filter(None, [text, news.text])) or message("again", submits=self.spec.submits)
        self.run.task.record(
            self._turn_started(text, len(self._transcript), attempt), *self._deliveries(news)
        )
        return text

    def _turn_started(self, text: str, mark: int, attempt: int) -> e.TurnStarted:
        state = self.run.state
        return e.TurnStarted(
            key=self.key,
            message=text,
            mark=mark,
            attempt=attempt,
            messages_heard=len(state.messages),
            goal_seen=state.goal.revision if state.goal else 0,
            brief_edits_seen=state.brief_edits,
        )

    def _deliveries(self, news: News) -> list[e.Entry]:
        new = [each for each in news.messages if each in self.run.state.messages[self.state.messages_heard :]]
        return [
            e.MessageDelivered(key=self.key, role=self.spec.name, message_id=each.message_id) for each in new
        ]

    async def _take_turn(self, text: str, outage: Outage) -> Fault | None:
        """Returns the fault if the session is lost to it."""
        run, recorder = self.run, Recorder(self.run, self.state.started, self._between_rounds)
        with anyio.CancelScope() as scope:
            run.turns.add(scope)
            try:
                with run.writing(self.spec.writes):
                    async with meanwhile(recorder.show_silence):
                        outcome = await self._run_turn(text, recorder)
                if recorder.responses:
                    outage.end()
                if isinstance(outcome, Ended):
                    run.task.record(e.TurnEnded(key=self.key, text=outcome.text, intents=outcome.intents))
                elif isinstance(outcome, Fault) and outcome.kind == "transcript":
                    recorder.faulted(outcome, None)
                    return outcome
                elif isinstance(outcome, Fault):
                    await outage.ride_out(outcome, recorder)
            finally:
                run.turns.discard(scope)
                run.go_on(recorder)
        self._interrupted = scope.cancelled_caught
        return None

    async def _run_turn(self, text: str, recorder: Recorder) -> Outcome:
        await load_sdk()
        from flower_ls.agent.launch import Launch
        from flower_ls.agent.turn import run_turn

        spec, site, settings = self.spec, self.run.task.site, self.run.settings
        model = spec.model or self.run.state.options.model or settings.model
        launch = Launch(
            transcript=self._transcript,
            system_prompt=f"Role: {spec.name}\n\n{spec.instructions.strip()}\n\n{prompt('common')}",
            sdk_tools=spec.allowed_tools,
            our_tools=tools_of(spec, lambda: self.run.state),
            workspace=site.workspace,
            scratch=site.scratch,
            environ=settings.agent_environ(model),
            model=model,
            effort=spec.effort,
            max_turns=spec.max_turns,
            plugins=[PLUGIN] if "Skill" in spec.allowed_tools else [],
        )
        return await run_turn(launch, text, recorder)

    def _between_rounds(self) -> GoOn | Paused:
        if not self.may_go_on() or (not self.run.aside and budget.is_spent(self.run.state)):
            return Paused()
        if not self.hears_news:
            return GoOn()
        news = News(messages=self.run.state.messages[self.state.messages_heard :])
        self.run.task.record(*self._deliveries(news))
        return GoOn(news.text)


async def load_sdk() -> None:
    """The import takes a second, in which the server must go on answering."""
    if not hasattr(sys.modules.get("flower_ls.agent.turn"), "run_turn"):
        await anyio.to_thread.run_sync(
            importlib.import_module, "flower_ls.agent.turn", abandon_on_cancel=True
        )
