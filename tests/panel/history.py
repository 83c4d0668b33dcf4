"""Writes hours of work directly into a real task's journal, without running a model."""

import random

from flower_ls.domain import entries as e
from flower_ls.domain.plan import Milestone
from flower_ls.domain.prices import Tokens
from flower_ls.domain.verdict import CheckResult, Verdict

PROMPT = "Move the billing service to the new ledger API"
GOAL = """# Goal
Billing writes to the new ledger.

## Checks
- Invoices reach the ledger
  - run: `test -d .`
- Refunds are idempotent
- No call of the old API is left
"""
OPTIONS = {"goalMarkdown": GOAL, "approve": False}
PARTS = ["invoices", "refunds", "credits", "taxes", "dunning"]
WINDOW = {"window": 200_000, "window_source": "known"}


class History:
    """`passes` is told how many seconds each step would have taken."""

    def __init__(self, task, passes=lambda _seconds: None):
        self._task, self._passes = task, passes
        self._random = random.Random(0)
        self._context = 20_000
        self._total = task.state.cost_usd

    def job(self, calls=10, *, ends=True):
        number = len(self._task.state.jobs) + 1
        job_id, part = f"j{number}", PARTS[number % len(PARTS)]
        who = {"key": job_id, "role": "worker", "job_id": job_id}
        text = f"Port `{part}` to the ledger client, with its tests"
        entries = [
            e.Said(key="work#1", role="coordinator", text=f"Next is **{part}**, the last of batch {number}."),
            e.JobStarted(
                job_id=job_id, call_id=job_id, key=job_id, attempt=1,
                worker_kind="worker", worker="worker", text=text, tree=self._tree,
            ),
        ]  # fmt: skip
        path = f"billing/{part}.py"
        for index in range(calls):
            tool, call = ("Read", "Edit", "Bash")[index % 3], {**who, "call_id": f"{job_id}:{index}"}
            given = {"summary": f"pytest -q -k {part}"} if tool == "Bash" else {"summary": path, "path": path}
            entries += [
                e.ToolCalled(**call, tool=tool, **given),
                e.ToolReturned(**call, text="12 passed in 0.41s", is_error=False),
                self._spent(job_id, "worker", self._context),
            ]
            self._context += self._random.randrange(1000, 5000)
            if self._context > 150_000:
                file = f"/handoffs/worker-{number}.md"
                entries.append(
                    e.HandoffChanged(**who, **WINDOW, phase="done", context=self._context, path=file)
                )
                self._context = 20_000
            yield from self._flush(entries, self._random.randrange(20, 70))
        if ends:
            report = f"`{path}` now posts through the ledger client.\n\n- 12 tests pass\n- No schema change"
            entries.append(e.JobEnded(job_id=job_id, report=report, files=(path,), tree=self._tree))
            entries.append(self._spent("work#1", "coordinator", min(30_000 + 2000 * number, 140_000)))
        yield from self._flush(entries, 5)

    def verdict(self, passing):
        state = self._task.state
        checks = tuple(
            CheckResult(id=check.id, text=check.text, state="achieved", reason="It holds.")
            if index < passing
            else CheckResult(
                id=check.id, text=check.text, state="not_achieved", path="billing/dunning.py", line=88,
                reason="`send_reminder` still calls the old API.",
            )
            for index, check in enumerate(state.goal.checks)
        )  # fmt: skip
        number = state.step_state("work").attempt
        verdict = Verdict(
            round=number, goal_revision=state.goal.revision, tree=self._tree, stale=False, checks=checks,
            state="achieved" if passing == len(checks) else "not_achieved",
        )  # fmt: skip
        plan = tuple(
            Milestone(text=f"Port {part}", done=index < 2 * passing) for index, part in enumerate(PARTS)
        )
        entries = [
            self._spent("judge", "judge", 60_000, 20),
            e.PlanChanged(milestones=plan, tree=self._tree),
            e.VerdictChanged(verdict=verdict),
        ]
        if verdict.state != "achieved":
            entries.append(e.AttemptStarted(step="work", attempt=number + 1, message="", is_work=True))
        yield from self._flush(entries, 60)

    def at_least(self, count):
        """Rounds of work until the journal has grown by `count` entries."""
        end = self._task.seq + count
        while self._task.seq < end:
            yield from self.job()
            if len(self._task.state.jobs) % 20 == 0:
                yield from self.verdict(2)

    @property
    def _tree(self):
        return self._task.state.tree or ""

    def _spent(self, key, role, context, weight=1):
        cost = weight * (0.01 + context * 3e-7)
        self._total += cost
        return e.Spent(
            key=key, role=role, step="work", round=1, model="claude-sonnet-4-6",
            tokens=Tokens(input=3000, cache_read=context - 3000, output=400),
            cost_usd=cost, estimated=False, total_usd=self._total, total_estimated=False,
        )  # fmt: skip

    def _flush(self, entries, seconds):
        """Yields after each write, so that the caller can let the server run."""
        self._passes(seconds)
        self._task.record(*entries)
        entries.clear()
        yield


def write(*pieces):
    for piece in pieces:
        for _ in piece:
            pass
