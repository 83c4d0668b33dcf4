"""Adds tasks to the queue and removes them. A request that is refused changes nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from flower_ls.config.settings import Settings
from flower_ls.domain import commit_message
from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.options import Options
from flower_ls.domain.queue import BLOCKED, QUEUED, has_failed, is_pending
from flower_ls.domain.secrets import Secrets
from flower_ls.domain.state import TaskState
from flower_ls.domain.task_file import Described
from flower_ls.runtime.changes import worktrees
from flower_ls.runtime.changes.apply import Outcome
from flower_ls.runtime.delivery.branch import has_uncommitted_work
from flower_ls.runtime.flow.loader import require_stages, workflow_for
from flower_ls.runtime.scheduling.queue import Queue, require_queue_options
from flower_ls.runtime.scheduling.supervisor import StartRequest
from flower_ls.runtime.task import user_edits, validation
from flower_ls.runtime.task.guards import require_sandbox
from flower_ls.runtime.task.predecessor import base_of, needs_base, predecessor_of
from flower_ls.runtime.task.store import require_folder
from flower_ls.runtime.task.task import Task
from flower_ls.runtime.workflow.driver import STOPPED
from flower_ls.workspace.repository import UserRepository

MOST_TASKS = 1000
_MOST_NAME_BYTES = 200
"""A branch is a file, and its lock file has a longer name."""
_PREFIX = "flower/"


class Added(NamedTuple):
    tasks: list[Task]
    warnings: list[str]


async def add(
    queue: Queue, wanted: Sequence[Described], request: StartRequest, name: str | None, after: str | None
) -> Added:
    """Needs no credentials, since nothing runs yet."""
    supervisor = queue.supervisor
    for each in wanted:
        validation.require_words(each.prompt, "prompt")
    user_edits.require_size("".join(each.prompt for each in wanted), "task list")
    require_queue_options(validation.options_with(Options(), request.given), request.given)
    require_folder(supervisor.workspace)
    settings = supervisor.settings(request.settings)
    repository = UserRepository(supervisor.workspace, settings.environ, unattended=True)
    head = await _head(repository)
    pinned = {"goalMarkdown": goal} if (goal := wanted[0].goal_markdown) else {}
    given = {**settings.defaults, **request.defaults, **queue.options, **request.given, **pinned}
    options = validation.options_with(Options(), given := {**given, "worktree": True})
    require_queue_options(options, given)
    require_stages(workflow := workflow_for(options, settings, supervisor.workspace), options)
    await require_sandbox(options, settings, supervisor.workspace)
    warnings = [] if after else await _uncommitted_warning(repository, head)
    async with queue.changing:
        await supervisor.open(create=False)
        if len(queue.tasks) + len(wanted) > MOST_TASKS:
            advice = "Remove some, or add fewer."
            raise Refusal("too_large", f"The queue holds at most {MOST_TASKS:,} tasks. {advice}")
        titles = [supervisor.secrets.mask(TaskState(prompt=each.prompt).title) for each in wanted]
        branches = await _branches(queue, repository, supervisor.secrets, titles, name)
        earlier = None if after is None else _predecessor(queue, after, branches)
        await supervisor.open(create=True)
        queue.reset_budget_if_finished()
        first = 1 + max((task.state.queued.number for task in queue.tasks if task.state.queued), default=0)
        agreed = validation.agreement(supervisor.workspace, settings.editor_servers, given)
        known = {task.state.prompt: branch_of(task) for task in reversed(queue.tasks)}
        tasks = [
            supervisor.create_idle(
                e.TaskCreated(prompt=each.prompt, workflow=workflow.name, options=given),
                e.Enqueued(number=number, branch=branch, head=head, after=earlier.id if earlier else None),
                *agreed,
                BLOCKED if earlier and has_failed(earlier.state) else QUEUED,
            )
            for number, (each, branch) in enumerate(zip(wanted, branches, strict=True), first)
        ]
    for task in tasks:
        if twin := known.get(task.state.prompt):
            warnings.append(f"{branch_of(task)} repeats {twin}, which is in the queue already.")
    return Added(tasks, warnings)


async def _head(repository: UserRepository) -> e.Head:
    if not (commit := await repository.commit_of("HEAD")):
        raise Refusal("git", f"A queued task starts from a commit, and {repository.top} has none. Make one.")
    return e.Head(branch=await repository.branch() or None, commit=commit)


async def _uncommitted_warning(repository: UserRepository, head: e.Head) -> list[str]:
    options = ("--porcelain", "--ignore-submodules", "--", repository.prefix or ".")
    if not await repository.git("status", *options, GIT_OPTIONAL_LOCKS="0"):
        return []
    start = head.branch or "HEAD"
    return [f"A queued task starts from the last commit of {start}, without your uncommitted changes."]


async def _branches(
    queue: Queue, repository: UserRepository, secrets: Secrets, titles: list[str], name: str | None
) -> list[str]:
    taken = [*await repository.branches(), *map(branch_of, queue.tasks)]
    if name is None:
        chosen: list[str] = []
        for title in titles:
            chosen.append(commit_message.unused_name(commit_message.branch_name(title), [*taken, *chosen]))
    elif len(titles) > 1:
        raise InvalidInput(f"`name` is for one task, and the list has {len(titles)}. Omit it.")
    else:
        chosen = [_PREFIX + name.removeprefix(_PREFIX)]
        is_plain = name.isprintable() and secrets.mask(name) == name
        is_short = is_plain and len(name.encode()) <= _MOST_NAME_BYTES
        if not (is_short and await repository.is_branch_name(chosen[0])):
            raise InvalidInput(f"{chosen[0]!r} is not a valid branch name. Use a name such as csv-export.")
    if other := commit_message.clash(chosen[0], taken):
        advice = "Choose another name." if name else "Rename it."
        raise InvalidInput(
            f"The branch {chosen[0]} cannot be made, because {other} exists or is queued. {advice}"
        )
    return chosen


def _predecessor(queue: Queue, after: str, own: list[str]) -> Task:
    """It must be in the queue already, so the only possible cycle is a task that follows itself."""
    if _PREFIX + after.removeprefix(_PREFIX) in own:
        raise InvalidInput(f"`after` makes a cycle: {after} would wait for itself. Name an earlier task.")
    return find(queue, after)


def branch_of(task: Task) -> str:
    assert task.state.queued is not None
    return task.state.queued.branch


def find(queue: Queue, named: str) -> Task:
    """The queue's task with this id, name or branch."""
    for task in queue.tasks:
        if named in (task.id, branch_of(task), branch_of(task).removeprefix(_PREFIX)):
            return task
    raise Refusal(
        "no_task", f"The queue has no task {named!r}. `flower-ls queue list` shows the ids and names."
    )


async def remove(queue: Queue, named: str, settings: Settings) -> tuple[Task, list[str]]:
    """Stops and archives the task. Its branch stays, and so does a copy with work that the branch lacks."""
    async with queue.changing:
        await queue.supervisor.open(create=False)
        task = find(queue, named)
        _require_no_successor(queue, task)
        with queue.holding_back(task):
            await queue.supervisor.stop(task.id)
            seq, is_removed = task.seq, await _remove_copy(task, settings)
            queue.count_as_removed(task)
            task.record(
                *user_edits.withdrawals(task),
                e.Dequeued(is_copy_removed=is_removed),
                *([STOPPED] if task.state.status.status == "queued" else []),
                *([e.ArchiveChanged(archived=True)] if task.state.in_copy else []),
            )
    warnings = task.warnings_after(seq)
    if task.state.copy and not is_removed:
        warnings.append(
            f"Its copy is kept, since it may have work that no branch has: {task.state.copy.path}"
        )
    return task, warnings


async def apply(queue: Queue, task: Task, settings: Settings) -> Outcome:
    """An applied task works in the user's tree from then on, so it leaves the queue."""
    async with queue.changing:
        _require_no_successor(queue, task)
        if task.state.status.status == "queued" or is_pending(task.state.status):
            advice = f"Let it finish, or remove it first: flower-ls queue remove {task.id}"
            raise Refusal("busy", f"Task {task.id} is waiting for its turn in the queue. {advice}")
        missing = await _missing_branch(task, settings)
        with queue.holding_back(task):
            outcome = await queue.supervisor.apply(task, update=False)
            if task.state.applied:
                queue.count_as_removed(task)
    if missing and task.state.applied:
        task.warn("copy", f"The task builds on {missing}, which was not merged. Merge or apply that too.")
    return outcome


async def _missing_branch(task: Task, settings: Settings) -> str | None:
    """The predecessor's branch, unless the workspace has its work."""
    after, copy = task.state.queued and task.state.queued.after, task.state.copy
    earlier, repository = predecessor_of(task), UserRepository(task.workspace, settings.environ)
    if not (after and copy and copy.commit) or (earlier and earlier.state.applied):
        return None
    if await repository.has(copy.commit, "HEAD"):
        return None
    return base_of(task).branch if earlier else f"task {after}"


def _require_no_successor(queue: Queue, task: Task) -> None:
    if later := [each for each in queue.tasks if predecessor_of(each) is task and needs_base(each)]:
        problem = f"{branch_of(later[0])} builds on {branch_of(task)} and has not begun."
        advice = f"Run it, or remove it first: flower-ls queue remove {later[0].id}"
        raise Refusal("busy", f"{problem} {advice}")


async def _remove_copy(task: Task, settings: Settings) -> bool:
    if (copy := task.state.copy) is None:
        return False
    if task.tree.folder.is_dir():
        try:
            repository = UserRepository(task.workspace, settings.environ, unattended=True)
            if task.state.unmerged or await has_uncommitted_work(task, repository):
                return False
        except Refusal as refusal:
            task.warn("copy", str(refusal))
            return False
    await worktrees.remove(task, copy)
    return not task.store.home_of(copy).exists()
