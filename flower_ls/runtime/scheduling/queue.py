"""Starts the queue's tasks in turn, within its limits, and pauses it."""

import logging
import math
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import anyio
from msgspec.structs import replace

from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain import queue
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.options import Options
from flower_ls.domain.prices import dollars
from flower_ls.domain.queue import Pause, QueueState
from flower_ls.runtime.scheduling.supervisor import StartRequest, Supervisor
from flower_ls.runtime.task import validation
from flower_ls.runtime.task.guards import require_sandbox
from flower_ls.runtime.task.predecessor import lacks_predecessor, needs_base, predecessor_of
from flower_ls.runtime.task.run import Run
from flower_ls.runtime.task.task import Delta, Task
from flower_ls.store import queue as stored

log = logging.getLogger(__name__)

INTERRUPTED = Pause(reason="interrupted", message="The process that ran the queue ended.")
BY_THE_USER = Pause(reason="user", message="You stopped the queue.")


@dataclass
class _Pass:
    """The queue from a start until it ends or pauses."""

    settings: Settings
    """Read once, since an agent may edit their files."""
    options: dict[str, object]
    only_prepares: bool
    pause: Pause | None = None
    over: anyio.Event = field(default_factory=anyio.Event)


def require_queue_options(options: Options, given: Mapping[str, object]) -> None:
    if options.clarify_only:
        raise InvalidInput("options.clarifyOnly is not for the queue. Use `flower-ls queue prepare`.")
    if options.runs_beside or options.edit_of or options.fork_of or given.get("worktree") is False:
        raise InvalidInput("A queued task is a full task in a worktree, and not a quick edit or a `once`.")


class Queue:
    """Everything that a restart needs is in the tasks' journals and the stored `QueueState`."""

    def __init__(self, supervisor: Supervisor) -> None:
        self.supervisor = supervisor
        self.changing = anyio.Lock()
        """Held while tasks are added or removed."""
        self.revision = 0
        self._pass: _Pass | None = None
        self._live: list[Run] = []
        self._starting: Task | None = None
        self._held_back: Task | None = None
        self._is_marking = False
        self._recent_usd: deque[float] = deque(maxlen=50)
        """The costs of the last responses."""
        self._changed = anyio.Event()
        supervisor.on_launch = self._admit

    @property
    def tasks(self) -> list[Task]:
        """In the order in which they were added. The workspace must be open."""
        numbered = {task.state.queued.number: task for task in self.supervisor.loaded if task.state.queued}
        return [numbered[number] for number in sorted(numbered)]

    @property
    def state(self) -> QueueState:
        return stored.read(store.database) if (store := self.supervisor.store) else QueueState()

    @property
    def is_running(self) -> bool:
        return self._pass is not None

    @property
    def is_preparing(self) -> bool:
        return self._pass is not None and self._pass.only_prepares

    @property
    def options(self) -> Mapping[str, object]:
        """Those given to the running queue, which a task that is added now gets too."""
        return self._pass.options if self._pass else {}

    @property
    def spent_usd(self) -> float:
        return self.state.spent(self._costs())

    @property
    def is_finished(self) -> bool:
        return not any(task.state.active or queue.is_pending(task.state.status) for task in self.tasks)

    async def start(
        self, request: StartRequest, limits: Mapping[str, object], *, only_prepares: bool
    ) -> None:
        """Returns at once. The options go to every unfinished task. A running queue takes the new values."""
        given = request.given
        require_queue_options(validation.options_with(Options(), given), given)
        await self.supervisor.open(create=False)
        settings = self.supervisor.settings(request.settings)
        async with self.changing:
            if not self.tasks:
                raise Refusal("no_task", 'The queue is empty. Add a task: flower-ls queue add "…"')
            if only_prepares and self.is_running and not self.is_preparing:
                raise Refusal("busy", "The queue is running. Stop it first: flower-ls queue stop")
            unfinished = [
                task
                for task in self.tasks
                if task.state.active
                or task.state.status.status == "queued"
                or queue.is_pending(task.state.status)
            ]
            # The probe takes time, and its result depends on these two options only.
            changed = [validation.changed_options(task, given) for task in unfinished]
            for options in {(each.sandbox, each.allow_git): each for each in changed}.values():
                await require_sandbox(options, settings, self.supervisor.workspace)
            if self._pass and self._pass.pause:
                await self._pass.over.wait()
            consents = [validation.access(settings, given, task.state) for task in unfinished]
            self._store(**limits, pause=INTERRUPTED)  # until it is replaced at the end
            self._mark_blocked()  # a crash may have come between an ending and its marks
            for task, consent in zip(unfinished, consents, strict=True):
                task.record(*validation.options_change(task, given), *consent)
            if self._pass:
                self._pass.settings, self._pass.only_prepares = settings, only_prepares
                self._pass.options |= given
            else:
                self._pass = _Pass(settings, dict(given), only_prepares)
                self.supervisor.start_soon(partial(self._run, self._pass))
            self._announce()

    async def stop(self, pause: Pause = BY_THE_USER) -> None:
        """Returns once the queue's tasks have stopped. They continue when it is started again."""
        if this := self._pass:
            this.pause = pause
            self._announce()
            await this.over.wait()
        elif pause is BY_THE_USER:  # a task that the user resumed by its id
            for run in self._live:
                _put_back(run)
            while self._live:
                await self._changed.wait()

    async def until_changed(self, revision: int) -> None:
        while self.revision == revision:
            await self._changed.wait()

    def watch(self, task: Task, what: e.Stamped | Delta) -> None:
        match what.entry if isinstance(what, e.Stamped) else None:
            case e.Spent(cost_usd=cost_usd, aside=False) if task.state.queued:
                self._recent_usd.append(cost_usd)
            case e.StatusChanged() if task.state.queued:
                if task.state.status != queue.QUEUED:  # a new task blocks no other
                    self._mark_blocked()
                self._announce()
            case e.QuestionChanged() | e.Committed() if task.state.queued:
                self._announce()
            case _:
                pass

    def reset_budget_if_finished(self) -> None:
        """The budget counts from the first task that is added to a queue with nothing left to do."""
        if self.is_finished:
            self._store(earlier_usd=self._costs(), removed_usd=0, pause=INTERRUPTED if self._pass else None)

    def count_as_removed(self, task: Task) -> None:
        """Removing a task gives no money back."""
        self._store(removed_usd=self.state.spent({task.id: task.state.cost_usd}))

    @contextmanager
    def holding_back(self, task: Task) -> Iterator[None]:
        """The queue does not start `task` within this block."""
        self._held_back = task
        try:
            yield
        finally:
            self._held_back = None
            self._announce()

    def out_of_budget(self) -> str | None:
        if (budget := self.state.budget_usd) is None or (spent := self.spent_usd) < budget:
            return None
        return (
            f"The queue has cost {dollars(spent)} of its budget of {dollars(budget)}. "
            "Raise it to continue: flower-ls queue run --queue-budget DOLLARS"
        )

    def has_slot(self, run: Run) -> bool:
        return self._taken_slots(but=run) < self._slots()

    async def until_slot(self, run: Run, waiter: object) -> None:
        while not self.has_slot(run):
            changed = self._changed
            run.wait(waiter, "slot", "Other tasks of the queue are running. This one continues next.")
            await changed.wait()

    async def _run(self, this: _Pass) -> None:
        try:
            try:
                await self._start_tasks(this)
            except Exception as error:
                log.exception("the queue failed")
                this.pause = Pause(reason="error", message=f"The queue failed: {error}")
            await self._wind_down(this)
            with suppress(Refusal):  # the disk is full, so it stays marked as interrupted
                self._store(pause=None if self.is_finished else this.pause)
        finally:
            self._pass = None
            this.over.set()
            self._announce()

    async def _start_tasks(self, this: _Pass) -> None:
        while this.pause is None:
            changed = self._changed
            due = next((task for task in self.tasks if self._is_due(task, this)), None)
            waiting = sum(run.state.status.reason == "slot" for run in self._live)
            if not (due or self._live or self._held_back):
                return
            if problem := self.out_of_budget():
                this.pause = Pause(reason="queue_budget", message=problem)
            elif due and self._taken_slots() + waiting < self._slots():
                await self._launch(due, this)
            else:
                await changed.wait()

    def _is_due(self, task: Task, this: _Pass) -> bool:
        state = task.state
        if not queue.is_pending(state.status) or task is self._held_back:
            return False
        if any(run.task is task for run in self._live):
            return False
        if this.only_prepares:
            return not state.round and state.status.reason != queue.READY.reason
        return not lacks_predecessor(task)

    async def _launch(self, task: Task, this: _Pass) -> None:
        self._starting = task
        consent = {"consent": True} if this.options.get("consent") and not task.state.consented else {}
        try:
            await self.supervisor.resume(task.id, None, StartRequest(dict(consent), lambda: this.settings))
        except (Refusal, InvalidInput) as problem:
            reason = problem.code if isinstance(problem, Refusal) else "error"
            if reason == "storage":
                this.pause = Pause(reason=reason, message=str(problem))
            else:
                task.record(e.StatusChanged(status="stopped", reason=reason, message=str(problem)))
        finally:
            self._starting = None
            self._announce()

    async def _wind_down(self, this: _Pass) -> None:
        """Out of budget, a request that is under way is paid for, so its task ends by itself."""
        while self._live and this.pause is not INTERRUPTED:  # a host that exits ends the runs itself
            changed = self._changed
            for run in self._live:
                if (
                    not this.pause
                    or this.pause.reason != "queue_budget"
                    or run.state.status.status == "waiting"
                ):
                    _put_back(run)
            await changed.wait()

    def _admit(self, run: Run) -> None:
        if run.state.queued:
            run.queue, run.only_prepares = self, self.is_preparing and not run.state.round
            self._live.append(run)
            self.supervisor.start_soon(partial(self._await_end, run))

    async def _await_end(self, run: Run) -> None:
        await run.over.wait()
        self._live.remove(run)
        status = run.state.status
        if self._pass and status.status == "stopped" and status.reason in queue.PAUSING:
            self._pass.pause = self._pass.pause or Pause(reason=status.reason, message=status.message or "")
        self._announce()

    def _slots(self) -> int:
        """Near the end of the budget fewer tasks work at once, so that only one response can exceed it."""
        state, largest = self.state, max(self._recent_usd, default=0)
        if state.budget_usd is None or not largest:
            return state.parallel
        return max(1, min(state.parallel, math.ceil((state.budget_usd - self.spent_usd) / largest)))

    def _taken_slots(self, but: Run | None = None) -> int:
        """A task that waits for the user, or for a slot afterwards, has none."""
        working = (run for run in self._live if run.state.status.reason not in ("question", "slot"))
        return len({run.task for run in working if run is not but} | {self._starting} - {None})

    def _mark_blocked(self) -> None:
        """Marks the tasks whose predecessor has failed, and unmarks those whose predecessor runs again."""
        if self._is_marking:
            return
        self._is_marking = True
        try:
            for task in self.tasks:  # a predecessor comes before its successors
                earlier, status = predecessor_of(task), task.state.status
                if earlier and status.status == "queued" and needs_base(task):
                    is_blocked = queue.has_failed(earlier.state)
                    if is_blocked != (status == queue.BLOCKED):
                        task.record(queue.BLOCKED if is_blocked else queue.QUEUED)
        finally:
            self._is_marking = False

    def _costs(self) -> dict[str, float]:
        return {task.id: task.state.cost_usd for task in self.tasks}

    def _store(self, **changes: object) -> None:
        assert self.supervisor.store is not None
        stored.write(self.supervisor.store.database, replace(self.state, **changes))

    def _announce(self) -> None:
        self.revision += 1
        self._changed.set()
        self._changed = anyio.Event()


def _put_back(run: Run) -> None:
    if not run.scope.cancel_called:
        run.ending = queue.PAUSED
        run.scope.cancel()
