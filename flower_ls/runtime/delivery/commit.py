"""Commits a task's changes on the user's command. The user's files and own changes stay as they are."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from typing import NamedTuple

import anyio

from flower_ls.config.settings import Settings
from flower_ls.domain import commit_message
from flower_ls.domain import entries as e
from flower_ls.domain.endings import UNHEARD, status_in_words
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.goal import Check
from flower_ls.domain.text import one_line
from flower_ls.runtime.changes import undo, worktrees
from flower_ls.runtime.changes.uncommitted import Uncommitted, uncommitted
from flower_ls.runtime.checks.runner import run_checks
from flower_ls.runtime.delivery.report import mask_for
from flower_ls.runtime.task.guards import temporary_shell
from flower_ls.runtime.task.requests import quick_edits, requests
from flower_ls.runtime.task.task import Delta, Task
from flower_ls.workspace.processes.checks import check_runner
from flower_ls.workspace.repository import UserRepository, committing
from flower_ls.workspace.repository.versions import Versions
from flower_ls.workspace.snapshots import FileChange
from flower_ls.workspace.snapshots.paths import path_as_bytes, path_as_text
from flower_ls.workspace.throwaway import throwaway_copy


class Plan(NamedTuple):
    repository: UserRepository
    changes: Uncommitted
    branch: str
    is_new_branch: bool
    message: str
    warnings: tuple[str, ...]

    @property
    def files(self) -> list[FileChange]:
        return self.changes.files

    @property
    def content(self) -> object:
        return self.changes.head, frozenset(self.changes.committed.items())


async def repository_of(task: Task, settings: Settings) -> UserRepository:
    tree = await worktrees.enter(task, task.state.copy) if task.state.copy else task.tree
    return UserRepository(tree.folder, settings.environ)


async def prepare(
    task: Task, settings: Settings, branch: str | None, message: str | None, include: Sequence[str] = ()
) -> Plan:
    """Raises a Refusal for whatever would prevent the commit, except a hook. Nothing is changed."""
    if message is not None and (not message.strip() or "\0" in message):
        raise InvalidInput("The commit's `message` is empty or not text. Omit it to get a prepared one.")
    require_idle(task)
    repository = await repository_of(task, settings)
    await repository.require_idle()
    committer = await repository.committer()
    branch, is_new = await _branch(task, settings, repository, branch)
    changes = await uncommitted(task, repository, named := [task.tree.relative(path) for path in include])
    if unknown := [path for path in named if path_as_bytes(path) not in changes.committed]:
        raise InvalidInput(f"These are not files with uncommitted changes: {undo.names(unknown)}")
    if changes.overlaps:
        raise Refusal(
            "overlap",
            f"The task's changes overlap uncommitted changes of yours in: {undo.names(changes.overlaps)}. "
            "Nothing was committed. Commit your own changes first, or include such a file as it is, with "
            "your edits.",
            paths=changes.overlaps,
        )
    if not changes.committed and not (task.state.copy and is_new and await _has_own_commits(repository)):
        raise Refusal(
            "nothing_to_commit", " ".join(["The task has no uncommitted changes.", *changes.warnings])
        )
    note = shortfall(task, task.state.status)
    message = message or await prepared_message(task, settings, repository, changes, branch, committer, note)
    doubt = note or (UNHEARD if task.state.has_news else "")
    return Plan(repository, changes, branch, is_new, message, (*filter(None, [doubt]), *changes.warnings))


async def prepared_message(
    task: Task,
    settings: Settings,
    repository: UserRepository,
    changes: Uncommitted,
    branch: str,
    committer: str,
    note: str,
) -> str:
    history = commit_message.History(
        await repository.messages(changes.head),
        await repository.messages(changes.head, [repository.prefix + path for path in changes.committed]),
        branch,
        committer,
    )
    mask, (texts, statement) = mask_for(task, settings), _request(task)
    files = [each.path for each in changes.files]
    return commit_message.prepare([*map(mask, texts)], mask(statement), mask(note), files, history)


def require_idle(task: Task) -> None:
    running = [each.id for each in (task, *quick_edits(task)) if each.state.active]
    if busy := next(iter(running), task.tree.owner):
        raise Refusal("busy", f"Task {busy} is still running. Stop it or let it finish first.")


async def make(task: Task, plan: Plan) -> e.Committed:
    repository, changes, is_copy = plan.repository, plan.changes, task.state.copy is not None
    require_idle(task)
    workspace = UserRepository(task.workspace, repository.environ)
    # A copy lacks ignored hooks, and an agent may have edited the others.
    hooks = str(await workspace.path_of("hooks")) if is_copy else ""
    left, made = await workspace.branch(), committing.Made(changes.head, [])
    if changes.committed:
        committed, staged = [
            await changes.versions.entries(rows) for rows in (changes.committed, changes.staged)
        ]
        async with AsyncExitStack() as stack:
            if plan.is_new_branch or is_copy:
                await stack.enter_async_context(
                    committing.on_branch(repository, plan.branch, stay=not is_copy)
                )
            try:
                made = await committing.commit(
                    repository, changes.head, plan.message, committed, staged, hooks
                )
            except Refusal as refusal:
                raise Refusal(refusal.code, f"{refusal}{await _rewritten(task, changes)}") from None
    else:
        await repository.git("branch", "--", plan.branch, changes.head)
    earlier = next((each.base for each in task.entries(e.Committed) if each.branch == plan.branch), None)
    names = undo.names([*map(path_as_text, made.changed_by_hooks)])
    of_hooks = [f"A hook has changed these files in the commit: {names}"] if made.changed_by_hooks else []
    entry = e.Committed(
        branch=plan.branch,
        commit=made.commit,
        tree=changes.after,
        files=tuple(each.path for each in plan.files),
        base=(left or None) if plan.is_new_branch else earlier,
        warnings=(*changes.warnings, *task.commit_failures.get(plan.content, ()), *of_hooks),
    )
    with anyio.CancelScope(shield=True):
        head = await task.tree.head.read()
        task.record(entry, *([e.HeadSeen(head=head)] if head else []))
        for text in of_hooks:
            task.record(e.Warned(code="hook", text=text))
    return entry


async def _rewritten(task: Task, changes: Uncommitted) -> str:
    """A formatting hook fixes files and then fails. Its edits count as the user's, so a retry omits them."""
    edits = await task.tree.snapshots.changes(changes.after, await task.snapshot())
    paths = [each.path for each in edits if path_as_bytes(each.path) in changes.committed]
    if not paths or task.state.copy:
        return ""
    flags = " ".join(f"--include={shlex.quote(path)}" for path in paths)
    return (
        f"\nA hook has changed these files: {undo.names(paths)}. To commit them as they are now, with any "
        f"edits of yours, run the command again with `{flags}`."
    )


async def _branch(
    task: Task, settings: Settings, repository: UserRepository, wanted: str | None
) -> tuple[str, bool]:
    """The branch to commit on, and whether it is new."""
    own = [each.branch for each in task.entries(e.Committed)]
    current = await repository.branch()
    if (
        task.state.copy
        and own
        and wanted in (None, own[-1])
        and await repository.commit_of(ref := f"refs/heads/{own[-1]}")
    ):
        in_use = await repository.ask("for-each-ref", "--format=%(worktreepath)", ref)
        if await repository.commit_of(ref) != await repository.commit_of("HEAD") or (in_use and not current):
            problem = f"The task's branch {own[-1]} is checked out elsewhere, or has moved."
            raise Refusal("git", f"{problem} Name a new one: `flower-ls commit --branch NAME`.")
        return own[-1], False
    if task.state.copy and wanted is None:
        name = commit_message.branch_name(mask_for(task, settings)(task.state.prompt))
        wanted = commit_message.unused_name(name, await repository.branches())
    if wanted is None and not current:
        advice = "Switch to one, or create one: `flower-ls commit --branch NAME`."
        raise Refusal("git", f"HEAD is detached, so the commit would be on no branch. {advice}")
    if wanted is None or (wanted == current and wanted in own):
        return current, False
    await repository.require_new_branch(wanted)
    return wanted, True


async def _has_own_commits(repository: UserRepository) -> bool:
    """Whether agents have committed in a copy."""
    return not await repository.branches("--contains=HEAD") and await repository.has("HEAD~", "HEAD")


def _request(task: Task) -> tuple[list[str], str]:
    """What the user has asked for since the last commit, and the goal's statement if this is the first."""
    since = max((each.seq for each in task.stamped(e.Committed, task.state.tree_seq)), default=0)
    texts = [text for each in requests(task) if each.seqs.stop > since for text in each.texts]
    later = {each.task_id for each in task.entries(e.QuickEditStarted, since)}
    texts += [each.state.prompt for each in quick_edits(task) if each.id in later]
    reverts, goal = task.entries(e.Reverted, since), task.state.goal
    if since and not texts and reverts and not reverts[-1].redo:
        paths = sorted({path for each in reverts for path in each.files})
        texts = [f"Revert the changes to {undo.names(paths)}"]
    return texts or [task.state.prompt], goal.statement if goal and not since else ""


def shortfall(task: Task, status: e.StatusChanged) -> str:
    state = task.state
    if status.status == "done":
        return ""
    failing = (
        [each.text for each in state.verdict.checks if each.state != "achieved"] if state.verdict else []
    )
    unfinished = f"Follow-up {state.follow_up} is" if state.follow_up else "This work is"
    checks = f" Not achieved: {one_line('; '.join(failing), 600).rstrip('.')}." if failing else ""
    return f"{unfinished} not finished ({status_in_words(status.status, status.reason)}).{checks}"


async def failures_alone(
    task: Task, settings: Settings, plan: Plan, show: Callable[[Delta], None]
) -> list[str]:
    """Warns of the checks that pass only together with the user's uncommitted work."""
    goal = task.state.approved_goal
    checks = [check for check in goal.checks if check.command] if goal else []
    if not checks or not (others := await _others(task, plan)):
        return []
    snapshots, now = task.tree.snapshots, bytes.fromhex(plan.changes.after)
    versions = Versions(plan.repository, snapshots, plan.changes.head, others)
    await versions.read()
    rows = versions.committed | {path: row for path, row in plan.changes.committed.items() if path in others}

    def tree() -> str:
        blocked = snapshots.trees.blocked(now, rows)
        return snapshots.trees.edit(now, {path: rows[path] for path in rows.keys() - blocked}, [now]).hex()

    async def failing(snapshot: str) -> list[Check]:
        folders = (task.tree.folder, task.workspace)
        with temporary_shell(folders, settings, task.state.options, task.secrets) as shell:
            async with (
                throwaway_copy(shell, snapshots, snapshot, ()) as inside,
                check_runner(inside, settings.check_timeout_s, lists_tests=False) as runner,
            ):
                runs = await run_checks(runner, checks, show=show)
        return [check for check in checks if runs[check.id].run.failure]

    try:
        alone = await failing(await snapshots.work(tree))
        anyway = await failing(plan.changes.after) if alone else []
    except (OSError, Refusal) as problem:
        return [f"The checks could not be run on the commit alone: {problem}"]
    names = undo.names(sorted(map(path_as_text, others)))
    groups = {
        f"The commit alone fails checks that pass with your uncommitted work ({names})": [
            check for check in alone if check not in anyway
        ],
        "In a copy, these checks fail with and without your uncommitted work": anyway,
    }
    failures = [
        f"{text}: {'; '.join(f'{check.id} {one_line(check.text, 200)}' for check in found)}"
        for text, found in groups.items()
        if found
    ]
    task.commit_failures = {plan.content: failures}
    return failures


async def _others(task: Task, plan: Plan) -> set[bytes]:
    """The workspace's files that will still differ from the commit."""
    repository, options = (
        plan.repository,
        ("--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules"),
    )
    status = await repository.git("status", *options, "--", repository.prefix or ".", GIT_OPTIONAL_LOCKS="0")
    paths = {line[3 + len(repository.prefix) :] for line in status.split(b"\0") if line}
    return {path for path in paths - plan.changes.whole if not path.endswith(b"/")}
