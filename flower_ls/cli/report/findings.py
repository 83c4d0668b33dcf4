"""What a report says: how each check stands, and whatever else keeps the run from being a pass."""

from dataclasses import dataclass

from flower_ls.cli.views.summary import status
from flower_ls.domain.verdict import CheckResult
from flower_ls.protocol.messages import CostResult, StateResult


@dataclass(frozen=True, kw_only=True)
class Findings:
    checks: tuple[CheckResult, ...] = ()
    problem: str | None = None
    """Why the run is no pass, whatever its checks say."""
    task: StateResult | None = None
    cost: CostResult | None = None
    patch: bytes | None = None

    @property
    def passed(self) -> bool:
        return self.problem is None and all(check.state != "not_achieved" for check in self.checks)


def of_commands(checks: tuple[CheckResult, ...]) -> Findings:
    ran = any(check.state != "not_run" for check in checks)
    return Findings(checks=checks, problem=None if ran else "No command ran, so nothing was verified.")


def of_task(task: StateResult, cost: CostResult, patch: bytes | None) -> Findings:
    judged = {result.id: result for result in task.verdict.checks} if task.verdict else {}
    checks = tuple(
        judged.get(check.id)
        or CheckResult(id=check.id, state="not_run", text=check.text, run=check.run, reason="Not judged.")
        for check in task.checks
    )
    return Findings(checks=checks, problem=_problem(task), task=task, cost=cost, patch=patch)


def _problem(task: StateResult) -> str | None:
    if task.status != "done":
        return f"The task is not done ({status(task)}).\n{task.message or ''}".strip()
    if task.verdict is None or task.reason == "unjudged":
        return "The task ended without a verdict."
    if task.verdict.stale:
        return "The verdict is stale: the goal or the files have changed since."
    return None
