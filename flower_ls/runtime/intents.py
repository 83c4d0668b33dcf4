"""Acts on what a turn asked for: its question, its jobs, its appeals and its trial of the checks."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import anyio
import msgspec

from flower_ls.domain import entries as e
from flower_ls.domain.goal import Command
from flower_ls.domain.questions import Option
from flower_ls.runtime import appeals
from flower_ls.runtime.endings import Outdated
from flower_ls.runtime.evidence import gather_evidence
from flower_ls.runtime.jobs import Batch
from flower_ls.runtime.questions import ask, draft
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.tools import AppealCheck, Ask, RunChecks
from flower_ls.runtime.wording import message
from flower_ls.task_groups import gather
from flower_ls.workspace.index import refresh_index


async def act(lineage: Lineage, intents: Sequence[e.Intent]) -> str:
    """Each intent is acted on once, however often this is called. The checks run last, on the jobs' work."""
    task = lineage.run.task
    batch = Batch(lineage, [intent for intent in intents if intent.tool == "delegate"], act)
    at_once: dict[str, Callable[[e.Intent], Awaitable[str]]] = {
        "ask": partial(_ask, lineage),
        "delegate": batch.run,
    }
    outcomes = await gather(
        [partial(at_once[intent.tool], intent) for intent in intents if intent.tool in at_once]
    )
    for tool, action in {"appeal_check": _appeal, "run_checks": _run_checks}.items():
        outcomes += [await action(lineage, intent) for intent in intents if intent.tool == tool]
    await anyio.to_thread.run_sync(refresh_index, task.site.workbench, task.id)
    return "\n\n".join(outcomes)


async def _ask(lineage: Lineage, intent: e.Intent) -> str:
    call = msgspec.convert(intent.input, Ask, strict=False)
    labels = [label for label in call.options if label.strip()]
    options = tuple(Option(id=f"o{number}", label=label) for number, label in enumerate(labels, start=1))
    question = draft("clarify", call.question, options, lineage.spec.name)
    question = await ask(lineage.run, intent.call_id, lambda: question)
    return message("answer", question=question, unattended=lineage.run.state.options.unattended)


async def _appeal(lineage: Lineage, intent: e.Intent) -> str:
    call = msgspec.convert(intent.input, AppealCheck, strict=False)
    proposed = Command(run=call.run, expect=call.expect or None)
    appeal = await appeals.hear(
        lineage.run, intent.call_id, lineage.spec.name, lineage.step, call.id, call.reason, proposed
    )
    return message("appealed", appeal=appeal)


async def _run_checks(lineage: Lineage, intent: e.Intent) -> str:
    ids = msgspec.convert(intent.input, RunChecks, strict=False).ids
    goal = lineage.run.state.approved_goal  # it may have changed since the call
    checks = [check for check in (goal.checks if goal else ()) if not ids or check.id in ids]
    try:
        evidence = await gather_evidence(lineage.run, checks, defer=not ids)
    except Outdated:
        return message("checks_interrupted")
    return message("tried", runs=evidence.runs)
