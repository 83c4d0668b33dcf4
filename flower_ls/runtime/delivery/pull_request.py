"""Pushes a task's branch and opens a draft pull request with `gh` or `glab`, on the user's command only."""

import re
import shutil
from typing import NamedTuple

from flower_ls.config.places import user_home
from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.runtime.changes import undo
from flower_ls.runtime.changes.uncommitted import uncommitted
from flower_ls.runtime.delivery import report
from flower_ls.runtime.delivery.commit import repository_of, require_idle
from flower_ls.runtime.task.requests import quick_edits
from flower_ls.runtime.task.task import Task
from flower_ls.workspace.repository import UserRepository

_LONGEST_BODY = 60_000
"""In bytes. GitHub accepts 65,536 characters."""
_DROPPED_FIRST = ("Dead ends", "What was built", "Checks", "Changed files", "Decisions and assumptions")
_URL = re.compile(r"https?://\S+/(?:pull|merge_requests)/\d+")
_HOST = re.compile(r"(?:[\w+]+://)?(?:[^/@]*@)?([^/:]+)[/:]")
_NEW_BRANCH = "`flower-ls commit --branch NAME`"


class Proposal(NamedTuple):
    repository: UserRepository
    branch: str
    remote: str
    base: str | None
    commits: tuple[str, ...]
    title: str
    body: str
    tool: str | None


async def prepare(task: Task, settings: Settings, remote: str | None, base: str | None) -> Proposal:
    """Contacts no remote."""
    require_idle(task)
    repository = UserRepository(task.workspace, settings.environ)
    branch, left = await _branch(task, settings)
    remote = await _remote(repository, branch, remote)
    if base is None and left and await repository.commit_of(f"refs/remotes/{remote}/{left}"):
        base = left
    default = await repository.ask("symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD")
    _require_own_branch(branch, "main", "master", base, default.removeprefix(f"refs/remotes/{remote}/"))
    tip, options = f"refs/heads/{branch}", ("--format=%s", "--no-show-signature", "-100")
    commits = (await repository.ask("log", *options, tip, "--not", f"--remotes={remote}", "--")).splitlines()
    first = next((each for each in task.entries(e.Committed) if each.branch == branch), None)
    titled = first and await repository.version_of(first.commit, tip, first.files)
    title = await repository.ask("log", *options, "-1", titled or tip, "--")
    host = found[1].lower() if (found := _HOST.match(await _url(repository, remote))) else ""
    tools = ("glab",) if "gitlab" in host else ("gh",) if "github" in host else ("gh", "glab")
    tool = next((name for name in tools if shutil.which(name, path=settings.environ.get("PATH"))), None)
    last = task.state.committed
    body = await _body(
        task, settings, of_commit=bool(last and last.commit == await repository.commit_of(tip))
    )
    return Proposal(repository, branch, remote, base, tuple(commits), title, body, tool)


async def publish(task: Task, proposal: Proposal) -> tuple[str, str | None]:
    """Returns what happened, and the pull request's URL."""
    repository, branch, remote = proposal.repository, proposal.branch, proposal.remote
    address = await repository.ask("remote", "get-url", "--push", "--", remote)
    heads = await repository.run("git", "ls-remote", "--symref", "--", address, "HEAD")
    _require_own_branch(branch, *re.findall(r"ref: refs/heads/(\S+)", heads.words))
    ref = f"refs/heads/{branch}"
    pushed = await repository.run(
        "git", "push", "--set-upstream", "--no-follow-tags", "--", remote, f"{ref}:{ref}"
    )
    if pushed.code:
        raise Refusal(
            "git", f"{branch} could not be pushed to {remote}. Nothing was changed.\n{pushed.words}"
        )
    done = f"Pushed {branch} to {remote}"
    if proposal.tool is None:
        task.record(e.Published(branch=branch, remote=remote))
        advice = "Open a pull request for it with this title and body, or install `gh` (`glab` for GitLab)."
        return f"{done}. {advice}", None
    ran = await repository.run(
        proposal.tool,
        *await _arguments(proposal),
        feed=proposal.body.encode(),
        GH_PROMPT_DISABLED="1",
        GH_NO_UPDATE_NOTIFIER="1",
        GLAB_CHECK_UPDATE="false",
    )
    exists = ran.code and "already exists" in ran.words
    url = found[0] if (found := _URL.search(ran.words)) and (exists or not ran.code) else None
    task.record(e.Published(branch=branch, remote=remote, url=url))
    if exists:
        return f"{done}. It already has a pull request, whose body is unchanged.", url
    if ran.code:
        advice = "Fix this and run `flower-ls pr` again, or get the body with `flower-ls pr --dry-run`."
        raise Refusal("git", f"{done}, but `{proposal.tool}` opened no pull request. {advice}\n{ran.words}")
    return f"{done}, and opened a draft pull request.", url


async def _arguments(proposal: Proposal) -> list[str]:
    repository, head, base = proposal.repository, proposal.branch, proposal.base
    # Both tools open the request at the first of these remotes, and must be told of a fork.
    remotes = (await repository.ask("remote")).split()
    preferred = ("upstream", "github" if proposal.tool == "gh" else "gitlab", "origin")
    is_fork = next((name for name in preferred if name in remotes), proposal.remote) != proposal.remote
    url = await _url(repository, proposal.remote)
    owner = re.search(r"([^/:]+)/[^/]+/?$", url) if is_fork else None
    common = ["create", "--draft", f"--title={proposal.title}"]
    if proposal.tool == "gh":
        head = f"{owner[1]}:{head}" if owner else head
        return ["pr", *common, "--body-file=-", f"--head={head}", *[f"--base={base}"] * bool(base)]
    optional = [f"--target-branch={base}"] * bool(base) + [f"--head={url}"] * bool(owner)
    return ["mr", *common, "--yes", f"--description={proposal.body}", f"--source-branch={head}", *optional]


async def _url(repository: UserRepository, remote: str) -> str:
    """As the user wrote it, unless that is an abbreviation. It omits the password, which `ps` would show."""
    url = await repository.ask("config", f"remote.{remote}.url")
    if not re.search("://|@", url):
        url = await repository.ask("remote", "get-url", "--", remote)
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


async def _branch(task: Task, settings: Settings) -> tuple[str, str | None]:
    """The branch that has all of the task's work, and the branch that it was made from."""
    repository, last = await repository_of(task, settings), next(reversed(task.entries(e.Committed)), None)
    current = await repository.branch()
    exists = last and await repository.commit_of(f"refs/heads/{last.branch}")
    is_here = last and await repository.version_of(last.commit, "HEAD", last.files)
    is_there = last and exists and await repository.version_of(last.commit, exists, last.files)
    if last and is_there and task.state.committed and not is_here:
        return last.branch, last.base  # the user has switched to other work
    changes = await uncommitted(task, repository)
    if paths := [*(each.path for each in changes.files), *changes.overlaps]:
        problem = f"The task has uncommitted changes, which the pull request would lack: {undo.names(paths)}."
        raise Refusal(
            "git", f"{problem} Commit them first: {'`flower-ls commit`' if exists else _NEW_BRANCH}."
        )
    if not is_here and not (await undo.with_edits(task, quick_edits(task), changes.after)).files:
        advice = "Switch to the branch that has them, then try again."
        raise Refusal("git", f"{current or 'HEAD'} has none of the task's changes. {advice}")
    if last and (current == last.branch or (is_there and not current)):
        return last.branch, last.base
    if not current:
        raise Refusal(
            "git", f"The task's work is on no branch. Create one: {_NEW_BRANCH}, or `git switch -c NAME`."
        )
    return current, None


def _require_own_branch(branch: str, *bases: str | None) -> None:
    if branch in bases:
        advice = "A pull request needs a branch of its own: run `git switch -c NAME`, then try again."
        raise Refusal("git", f"The work is on {branch}, which is not pushed for you. {advice}")


async def _remote(repository: UserRepository, branch: str, wanted: str | None) -> str:
    remotes = (await repository.ask("remote")).split()
    settings = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    usual = [
        *[await repository.ask("config", name) for name in settings],
        "origin",
        *remotes[: len(remotes) == 1],
    ]
    if remote := next((name for name in (usual if wanted is None else [wanted]) if name in remotes), None):
        return remote
    if not remotes:
        raise Refusal("git", "The repository has no remote. Add one: `git remote add origin URL`.")
    raise Refusal("git", f"Name one of the repository's remotes with --remote: {', '.join(remotes)}.")


async def _body(task: Task, settings: Settings, *, of_commit: bool) -> str:
    """The report without this machine's paths and commands. If it is too long, whole sections are dropped."""
    mask = report.mask_for(task, settings)
    places = {task.tree.folder: ".", task.workspace: ".", user_home(settings.environ): "~"}

    def anonymous(text: str) -> str:
        text = mask(text)
        for folder, short in places.items():
            if folder and folder.name:  # /app is not in src/app or /apple
                text = re.sub(rf"(?<![\w.~-]){re.escape(str(folder))}(?![\w-]|\.\w)", short, text)
        return text

    built = await report.build(task, anonymous, of_commit=of_commit, with_delivery=False)
    for number in range(len(_DROPPED_FIRST) + 1):
        dropped = _DROPPED_FIRST[:number]
        body = built.part(lambda name: name not in ("Next", "Scripts", *dropped))  # noqa: B023
        if len(body.encode()) <= _LONGEST_BODY:
            break
    omitted = f"\nOmitted for length: {', '.join(dropped)}.\n" if dropped else ""
    return body.encode()[:_LONGEST_BODY].decode(errors="ignore") + omitted
