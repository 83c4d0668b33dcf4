"""Makes a task of any length: one job is really done, and then stored over and over."""

import uuid
from dataclasses import replace as changed

from msgspec.structs import replace

from benchmark.plan import Plan
from benchmark.rig.flower import JOB, Editor
from benchmark.rig.stage import Stage
from flower_ls.domain import entries as e
from flower_ls.runtime.scheduling.supervisor import Supervisor
from flower_ls.runtime.task.task import Task
from flower_ls.store.transcripts import Transcript
from flower_ls.testing import call, say, together

_ROUNDS_OF_A_JOB = 24


async def prepare(stage: Stage, plan: Plan, entries: int) -> None:
    """Leaves a stopped task with at least so many entries, whose coordinator is the next to ask."""
    api, editor = stage.api, await Editor.open(stage, plan)
    (await editor.begin()).answer(JOB)
    for number in range(_ROUNDS_OF_A_JOB):
        step = call("Bash", command=f"seq {number} 200")
        remark = say("That is as I thought, so I go on with the next part of the work. " * 3)
        (await api.asked("worker")).answer(step if number % 3 else together(remark, step))
    (await api.asked("worker")).answer(say("The job is done, and its tests pass. " * 20))
    await api.asked("coordinator")
    await editor.flower("stop")
    await stage.clear()
    async with Supervisor(stage.workspace, stage.environ) as supervisor:
        _repeat_the_job(await supervisor.task(), entries)

    # A resume reads what has happened since the coordinator's last turn, which must not be all the copies.
    editor = await Editor.open(stage, plan)
    await editor.flower("resume")
    (await api.asked("coordinator")).answer(JOB)
    (await api.asked("worker")).answer(say("There was nothing left to do."))
    await api.asked("coordinator")
    await editor.flower("stop")
    await stage.clear()


def _repeat_the_job(task: Task, entries: int) -> None:
    journal = [stamped.entry for stamped in task.store.journal.after(task.id, 0, task.seq)]
    job = [each for each in journal if "j1" in (getattr(each, "key", None), getattr(each, "job_id", None))]
    session = next(each for each in job if isinstance(each, e.SessionStarted))
    transcript = Transcript(task.store.database, task.id, session.session_id)
    lines, total, number = transcript.read(), task.state.cost_usd, 1
    while task.seq < entries:
        number += 1
        names = {"key": f"j{number}", "job_id": f"j{number}", "session_id": str(uuid.uuid4())}
        copies = []
        for entry in job:
            fields: dict[str, object] = {name: new for name, new in names.items() if hasattr(entry, name)}
            if isinstance(entry, e.JobStarted):
                fields["call_id"] = f"{entry.call_id}-{number}"
            elif isinstance(entry, e.Spent):
                fields["total_usd"] = total = total + entry.cost_usd
            copies.append(replace(entry, **fields))
        task.record(*copies)
        changed(transcript, session=names["session_id"]).append(lines)
