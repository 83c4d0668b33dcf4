"""Handles stalls: asks the user whether to continue, and reminds a coordinator of open milestones."""

from flower_ls.domain import entries as e
from flower_ls.domain import plan
from flower_ls.domain.questions import options
from flower_ls.prompts import message
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.task.errors import StepAbort
from flower_ls.runtime.task.questions import ask, draft
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.user_edits import add_message

_STALL_CHOICES = options(**{"continue": "Continue", "stop": "Stop"})


async def ask_to_continue(run: Run, key: str, text: str) -> None:
    question = await ask(run, key, lambda: draft("stuck", text, _STALL_CHOICES))
    if question.answer is not None:
        add_message(run.task, question.answer, question.question_id)
    if question.stops_the_task:
        raise StepAbort(f"{text}\n\nResume with a message that gives it guidance.", reason="no_progress")


async def remind_of_milestones(lineage: Lineage) -> str:
    """The message for a session that stopped with open milestones. It does not use up a round."""
    run, turn_seq = lineage.run, lineage.state.turn_seq
    if run.state.nudged is None or run.state.nudged.turn_seq != turn_seq:
        tree, done = await run.task.snapshot(), sum(milestone.done for milestone in run.state.plan)
        run.task.record(e.Nudged(turn_seq=turn_seq, tree=tree, done=done))
    left = plan.render([milestone for milestone in run.state.plan if not milestone.done])
    if run.state.idle_nudges and run.state.idle_nudges % 2 == 0:
        await ask_to_continue(run, f"stuck:{turn_seq}", message("stalled", left=left))
    return message("press_on", left=left)
