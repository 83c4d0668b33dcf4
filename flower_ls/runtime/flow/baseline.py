"""Runs each new command once before the work, so that an old failure is not blamed on the task."""

from msgspec.structs import replace

from flower_ls.domain import entries as e
from flower_ls.runtime.evidence import gather_evidence, goal_of
from flower_ls.runtime.run import Run


async def run_before_the_work(run: Run) -> None:
    """A command that is added in mid-work has no such run: the files are neither old nor new."""
    before, work = run.state.baseline, run.state.step_state(run.state.work_step or "").phase
    known = {(ran.id, ran.run) for ran in before.runs} if before else set()
    checks = goal_of(run).checks
    new = [check for check in checks if check.is_run and (check.id, check.run or check.serve) not in known]
    if before and (not new or work in ("working", "rejected")):
        return
    evidence = await gather_evidence(run, new)
    passing = {ran.id for ran in evidence.runs if ran.failure is None}
    flags = [
        e.Warned(
            code="already_passes",
            text=f"{check.id} ({check.text}) already passes, so it cannot show that the work was done.",
            check_ids=(check.id,),
        )
        for check in new
        if check.id in passing and check.run
    ]
    runs = {ran.id: ran for ran in (*(before.runs if before else ()), *evidence.runs)}
    evidence = replace(evidence, runs=tuple(runs[check.id] for check in checks if check.id in runs))
    run.task.record(e.ChecksRan(round=0, evidence=evidence), *flags)
