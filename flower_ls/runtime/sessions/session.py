"""The session runner: a loop that reads the state and sends the next message.

Everything that a resume needs is stored rather than kept in memory, so resuming is just calling it again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flower_ls.domain import entries as e
from flower_ls.domain.faults import Fault
from flower_ls.domain.prices import dollars
from flower_ls.domain.sessions import SessionState
from flower_ls.domain.text import one_line
from flower_ls.domain.tools import OUR_PREFIX
from flower_ls.domain.transcript import blocks, is_call_in_text
from flower_ls.domain.window import tokens_in
from flower_ls.prompts import message
from flower_ls.runtime.changes.worktrees import conflicts_folder
from flower_ls.runtime.sessions import budget, handoffs
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.messages import is_outdated, opening
from flower_ls.runtime.sessions.recovery import Recovery
from flower_ls.runtime.sessions.repeats import Repeats
from flower_ls.runtime.sessions.resumption import pick_up
from flower_ls.runtime.sessions.spec import AgentSpec
from flower_ls.runtime.sessions.stalls import ask_to_continue, remind_of_milestones
from flower_ls.runtime.sessions.toolbox import Toolbox
from flower_ls.runtime.sessions.turns import take_turn
from flower_ls.runtime.task.errors import SessionFailed
from flower_ls.runtime.task.user_edits import adopt_edits

REMINDERS = 2
Intents = tuple[e.Intent, ...]


@dataclass(frozen=True)
class Result:
    text: str
    submission: Any = None


def result_of(spec: AgentSpec, session: SessionState) -> Result | None:
    """An idle session's result, if any. A reply in prose keeps the earlier submission."""
    if (ended := session.ended) is None:
        return None
    if spec.submits is None:
        return None if ended.intents else Result(ended.text)
    call = session.submission
    is_current = call and call.tool == spec.submits.name and (call in ended.intents or not ended.intents)
    return Result(ended.text, spec.submits.read(call.input)) if call and is_current else None


class Session:
    """The first message contains the rules, the brief, the goal and then the `assignment`."""

    def __init__(self, lineage: Lineage, assignment: Callable[[], str]) -> None:
        self._lineage, self._assignment = lineage, assignment
        self._recovery, self._repeats = Recovery(lineage), Repeats()
        self._reminders = 0
        self._interrupted = False

    async def advance(
        self, attempt: int = 1, told: str | None = None, outcome: str | None = None
    ) -> Result | Intents:
        """Runs the lineage to its result, or until it has called tools that the caller must act on.

        The next call passes on their `outcome`. `told` starts `attempt`, unless it is the session's first.
        """
        lineage, task = self._lineage, self._lineage.task
        if lineage.key not in task.state.sessions:
            task.record(lineage.new_session())
        if outcome is not None:
            await self._check_for_loop(outcome)
        while True:
            adopt_edits(task)
            if lineage.state.handoff and await handoffs.finish_if_written(lineage):
                continue
            due = await self._what_is_due(attempt, told)
            if isinstance(due, tuple) and outcome is not None:
                due, outcome = outcome, None
            if not isinstance(due, str):
                return due
            session = lineage.state
            if session.turn and len(lineage.transcript) < session.turn.mark + (session.ended is not None):
                await handoffs.replace_session(lineage, Fault("transcript", "its transcript is gone"), due)
            elif (
                not session.handoff
                and session.floor
                and handoffs.is_full(lineage, session.level + tokens_in(due))
            ):
                handoffs.begin(lineage, session.level, pending=due)
            else:
                await self._send(due, attempt)

    async def _check_for_loop(self, outcome: str) -> None:
        """Detects a session that repeats turn-ending calls, such as delegating the same job."""
        lineage, repeats = self._lineage, self._repeats
        repeats.acted_on(outcome, lineage.task.state.tree)
        if loop := repeats.loop:
            repeats.reset()
            call = one_line(loop.call.removeprefix(OUR_PREFIX), 300)
            text = (
                f"The {lineage.spec.name} has made this call {loop.times} times, and nothing changed: {call}"
            )
            await ask_to_continue(lineage.run, f"loop:{lineage.state.turn_seq}", text)

    async def _what_is_due(self, attempt: int, told: str | None) -> str | Result | Intents:
        """The next message, or the result. An empty message means that the turn just continues."""
        lineage, spec = self._lineage, self._lineage.spec
        turn, ended = lineage.state.turn, lineage.state.ended
        is_idle = turn and turn.attempt == attempt and not lineage.state.handoff
        if is_idle and ended and not ended.intents and self._objects_to_call_in_text(ended.text):
            return self._remind(message("call_in_text"), "wrote its tool calls as text")
        if is_idle and (result := result_of(spec, lineage.state)):
            follows = lineage.gets_updates and not lineage.job_id
            if follows and is_outdated(lineage.task.state, lineage.key, spec):
                return message("again", submits=spec.submits)
            if spec.workers and (reminder := self._conflict_reminder()):
                return reminder
            is_unfinished = spec.plans and not all(milestone.done for milestone in lineage.task.state.plan)
            return await remind_of_milestones(lineage) if is_unfinished else result
        handoffs.stop_if_futile(lineage)
        if turn is None:
            return await opening(lineage, self._assignment(), told)
        picked_up = "" if ended else await self._pick_up(told)
        if lineage.state.handoff:
            return handoffs.request(lineage, picked_up)
        if ended is None:
            return f"{picked_up}\n\n{told}".lstrip() if turn.attempt < attempt and told else picked_up
        if turn.attempt < attempt:
            return told or message("again", submits=spec.submits)
        if ended.intents:
            self._reminders = 0
            return ended.intents
        return self._remind(
            message("reminder", submits=spec.submits, can_ask=spec.can_ask), "answered in prose"
        )

    def _objects_to_call_in_text(self, text: str) -> bool:
        """After the reminders, a report that quotes a call only gets a warning, if real calls were made."""
        lineage = self._lineage
        ours = (tool.name for tool in Toolbox(lineage).tools)
        if not is_call_in_text(text, [*lineage.spec.allowed_tools, *ours]):
            return False
        if self._reminders < REMINDERS or not any(blocks(lineage.transcript.read(), "tool_use")):
            return True
        problem = f"The {lineage.spec.name}'s last message has what looks like a tool call. It did not run."
        lineage.task.warn("call_in_text", problem)
        return False

    def _remind(self, reminder: str, mistake: str) -> str:
        """Only consecutive reminders count: a real call shows that the model can use tools."""
        task, session = self._lineage.task, self._lineage.state
        calls = task.entries(e.ToolReturned, session.turn_seq)
        has_worked = self._lineage.spec.submits is None and any(
            call.key == self._lineage.key for call in calls
        )
        self._reminders = 1 if has_worked else self._reminders + 1
        if self._reminders <= REMINDERS:
            return reminder
        problem = f"The {self._lineage.spec.name} {mistake}, even after {REMINDERS} reminders."
        task.record(e.Warned(code="no_submission", text=problem))
        raise SessionFailed(
            f"{problem} Resume to try again, or choose another model.", reason="no_submission"
        )

    def _conflict_reminder(self) -> str | None:
        """Reminds once per finish, since the work may be unwanted and the judge sees the conflict."""
        task, turn = self._lineage.task, self._lineage.state.turn
        if not task.state.unmerged:
            return None
        reminder = message("unmerged", unmerged=task.state.unmerged, folder=conflicts_folder(task))
        return None if turn and reminder in turn.message else reminder

    async def _pick_up(self, told: str | None) -> str:
        session = self._lineage.state
        assert session.turn is not None
        # A successor that never responded restarts from the handoff file's current content.
        anew = session.predecessor and session.turn.mark == 0
        unanswered = await opening(self._lineage, self._assignment(), told) if anew else session.turn.message
        return pick_up(self._lineage, unanswered, interrupted=self._interrupted)

    async def _send(self, text: str, attempt: int) -> None:
        lineage = self._lineage
        if lineage.is_over_its_cap:
            cap = dollars(lineage.spec.max_budget_usd or 0)
            problem = f"The {lineage.spec.name} has spent {cap}, the `max_budget_usd` of its role."
            raise SessionFailed(problem, reason="budget")
        if not lineage.run.aside:
            await budget.require_budget(lineage.run)
        self._interrupted = await take_turn(lineage, text, attempt, self._recovery, self._repeats)
