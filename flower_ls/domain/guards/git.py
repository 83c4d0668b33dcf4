"""Detects git commands that lose, move or publish the user's work, and suggests alternatives."""

from collections.abc import Collection, Sequence

from flower_ls.domain.bash.arguments import Arguments, read

_INSTEAD = (
    "A worker reverts its own changes with the tool `restore_files`, and gets a copy of the project from "
    "before the task, to read or to run, with `original_files`. `git show HEAD:path` prints a committed file."
)
_DISCARDS = f"it discards uncommitted changes, which may be the user's. {_INSTEAD}"
_CLEANS = (
    "it deletes untracked files, which may be the user's. List them with `git clean -n`, "
    f"and remove those that you made by name, with `rm`. {_INSTEAD}"
)
_STASHES = f"it moves the user's uncommitted work, or changes their stash. {_INSTEAD}"
PUBLISHES = (
    "it publishes or changes something outside this machine, which only the user may do. "
    "Leave the work here, and give the command in your report. For a pull request it is: flower-ls pr"
)
_REWRITES = (
    "it deletes or rewrites branches, tags or history, which may hold the only copy of the user's work. "
    "Leave them as they are, and say in your report what should change."
)
_WORKTREES = f"a worktree may hold work that is not merged. Leave it, and say so in your report. {_INSTEAD}"
_FORCES_REMOVAL = (
    "it deletes files together with their uncommitted changes. Use `git rm` without `-f`, or `rm` by name."
)
_COMMITS = (
    "making or moving commits and tags is not allowed for this task. Leave the work uncommitted, and say "
    "in your report that the user can run `flower-ls commit`, or pass `--allow-git commit`. To unstage a "
    "file, use `git restore --staged path`; to apply a commit's changes, `git show COMMIT | git apply`."
)
_SWITCHES = (
    "switching branches is not allowed for this task. The user can run `flower-ls commit --branch NAME`, "
    "or pass `--allow-git switch`. Stay on this branch: read another with "
    '`git show BRANCH:path`, or try it in a clone: `git clone . "$TMPDIR/clone" && cd "$TMPDIR/clone" && …`.'
)
_AMBIGUOUS = (
    "its argument may be a path, whose uncommitted changes it would discard. For a branch, use `git switch`. "
    f"{_INSTEAD}"
)
_NEEDS = {_COMMITS: "commit", _SWITCHES: "switch"}

_VALUED = {
    "branch": "-u --contains --merged --no-merged --points-at --sort --format",
    "checkout": "-b -B --orphan",
    "clean": "-e --exclude",
    "commit": "-m --message -F --file -C -c --author --date",
    "merge": "-m -F -s -X",
    "restore": "-s --source",
    "stash": "-m --message",
    "switch": "-c -C --create --orphan",
    "tag": "-m --message -F --file -u --sort --format",
}
_BARE_FILES = (
    "Makefile",
    "Dockerfile",
    "Gemfile",
    "README",
    "LICENSE",
    "src",
    "lib",
    "tests",
    "test",
    "docs",
    "app",
)


def is_publishing(subcommand: str, words: Sequence[str]) -> bool:
    if subcommand in ("subtree", "lfs", "svn"):
        return "push" in words or "dcommit" in words
    return subcommand in ("push", "send-pack", "send-email") and not read(words, "-o").has("--help -h")


def harm(subcommand: str, words: Sequence[str], allowed: Collection[str]) -> str | None:
    """Why `git subcommand words…` must not run in the user's repository."""
    given = read(words, _VALUED.get(subcommand, ""))
    reason = None if given.has("--help -h") else _harm(subcommand, given)
    return None if reason in _NEEDS and _NEEDS[reason] in allowed else reason


def _harm(subcommand: str, given: Arguments) -> str | None:
    action = given.operands[0] if given.operands else ""
    is_dry = given.has("-n --dry-run")
    match subcommand:
        case "reset":
            return _reset(given)
        case "checkout" | "switch":
            return _checkout(given, takes_paths=subcommand == "checkout")
        case "restore" if given.has("-W --worktree") or not given.has("-S --staged"):
            return _DISCARDS
        case "checkout-index" if given.has("-f --force") and not given.has("--prefix"):
            return _DISCARDS
        case "read-tree" if given.has("-u") and not is_dry:
            return _DISCARDS
        case "submodule" if action in ("update", "deinit") and given.has("-f --force"):
            return _DISCARDS
        case "clean" if not is_dry:
            return _CLEANS
        case "stash" if action not in ("list", "show", "create"):
            return _STASHES
        case "rm" if given.has("-f --force") and not (is_dry or given.has("--cached")):
            return _FORCES_REMOVAL
        case "worktree" if action in ("remove", "prune") and not is_dry:
            return _WORKTREES
        case "branch" if given.has("-D -M -C -f --force"):
            return _REWRITES
        case "branch" if given.has("-m --move"):
            return _SWITCHES
        case "filter-branch" | "filter-repo" | "update-ref":
            return _REWRITES
        case "reflog" if action in ("expire", "delete", "drop") and not is_dry:
            return _REWRITES
        case "prune" if not is_dry:
            return _REWRITES
        case "gc" if {"now", "all"} & {*given.values("--prune")}:
            return _REWRITES
        case "tag" if given.has("-d --delete -f --force"):
            return _REWRITES
        case "tag" if action and not given.has(
            "-l --list -n -v --verify --contains --no-contains --points-at --merged --no-merged"
        ):
            return _COMMITS
        case "commit" if not given.has("--dry-run"):
            return _COMMITS
        case "merge" | "rebase" | "cherry-pick" | "revert" | "am" | "pull" if not given.has(
            "--show-current-patch"
        ):
            return _COMMITS
        case "bisect" if action not in ("", "log", "view", "visualize", "terms", "help"):
            return _SWITCHES
        case "symbolic-ref" if len(given.operands) > 1:
            return _SWITCHES
        case _:
            return None


def _is_path(word: str) -> bool:
    """Whether `word` reads as a path rather than as a revision. Only the repository could tell for sure."""
    if ".." in word.strip("./") or "@{" in word:
        return False
    ending = word.rpartition("/")[2].partition(".")[2].rpartition(".")[2]
    return (
        word.startswith((".", "/", ":", "~/", "src/", "lib/", "tests/"))
        or word.endswith("/")
        or any(mark in word for mark in "*?[")
        or (ending[:1].isalpha() and ending != "x")
        or word in _BARE_FILES
    )


def _reset(given: Arguments) -> str | None:
    if given.has("--hard --merge --keep"):
        return _DISCARDS
    if given.after_dashes or len(given.operands) != 1 or given.has("-p --patch"):
        return None
    return None if given.operands[0] in ("HEAD", "@") or _is_path(given.operands[0]) else _COMMITS


def _checkout(given: Arguments, *, takes_paths: bool) -> str | None:
    if given.has("-f --force --discard-changes -p --patch --ours --theirs --pathspec-from-file"):
        return _DISCARDS
    if given.has("-B -C") or any(option == "--force-create" for option, _ in given.options):
        return _REWRITES
    if not takes_paths or given.has("-b --orphan --detach -t --track"):
        return _SWITCHES
    if given.after_dashes or len(given.operands) > 1:
        return _DISCARDS
    if not given.operands:
        return None
    return (
        _AMBIGUOUS
        if _is_path(given.operands[0]) or given.operands[0].startswith(("$", "`", "{}"))
        else _SWITCHES
    )
