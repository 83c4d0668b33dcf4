"""Computes what answering "always" to a command allows from then on."""

from collections.abc import Collection

from flower_ls.domain.bash.expansion import value
from flower_ls.domain.bash.statements import Simple, descendants, parse, spelling, statements
from flower_ls.domain.bash.wrappers import SHELLS, is_wrapper, program

_PLAIN_SYNTAX = frozenset(
    {"program", "list", "pipeline", "redirected_statement", "file_redirect", "file_descriptor", "comment"}
    | {"command", "command_name", "word", "number", "string", "string_content", "raw_string"}
    | {"concatenation", "variable_assignment", "variable_name"}
)
_INTERPRETERS = SHELLS | {
    *("python", "pypy", "py", "node", "nodejs", "deno", "tsx", "ts-node", "ruby", "perl", "php", "lua"),
    *("java", "rscript", "julia", "pwsh", "powershell", "osascript", "awk", "gawk", "sed", "xargs"),
    *("eval", "source", ".", "sqlite", "psql", "mysql", "redis-cli", "mongosh"),
}
_FAR_REACHING = {
    *("rm", "rmdir", "rimraf", "unlink", "shred", "truncate", "dd", "mv", "cp", "ln", "install", "tee"),
    *("chmod", "chown", "chgrp", "find", "fd", "tar", "unzip", "patch", "kill", "pkill", "killall"),
    *("curl", "wget", "ssh", "scp", "sftp", "rsync", "nc", "ncat", "socat", "telnet", "ftp", "open"),
    *("su", "script", "trap", "alias", "crontab", "at", "mount", "chroot", "unshare", "strace", "gdb"),
    *("tmux", "screen", "vi", "vim", "nvim", "emacs", "systemctl", "launchctl", "xdg-open"),
    *("aws", "gcloud", "az", "kubectl", "terraform", "helm"),
}
_WITH_SUBCOMMANDS = {
    *("git", "gh", "glab", "hg", "npm", "pnpm", "yarn", "bun", "cargo", "rustup", "go", "pip", "pipx", "uv"),
    *("poetry", "pdm", "hatch", "pipenv", "conda", "docker", "podman", "docker-compose", "make", "just"),
    *("task", "rake", "rails", "bundle", "gem", "composer", "dotnet", "mvn", "mvnw", "gradle", "gradlew"),
    *("swift", "mix", "dart", "flutter", "bazel", "brew", "apt", "apt-get", "dnf", "zig"),
}
_GROUPS = {
    "run",
    "run-script",
    "pip",
    "compose",
    "stash",
    "remote",
    "worktree",
    "mod",
    "tool",
    "container",
    "image",
}
"""Subcommands that are too broad to grant without the next word."""
_RUNS_ANYTHING = {"exec", "x", "dlx", "api", "config", "submodule", "bisect", "rebase", "rm", "workspace"}


def grants_for(command: str) -> tuple[str, ...]:
    """Returns a grant per simple command: `npm test *` for any arguments, or otherwise the exact text.

    If the parts depend on each other for their meaning, the only grant is the whole command.
    """
    root, whole = parse(command), (command.strip(),)
    kinds = {node.type for node in descendants(root) if node.is_named}
    if root.has_error or not kinds <= _PLAIN_SYNTAX:
        return whole
    grants: list[str] = []
    has_moved = is_piped = False
    for part in statements(root):
        if isinstance(part, str):
            is_piped = part in ("|", "|&")
            continue
        words = [value(word, {}) for word in part.words]
        prefix = _prefix(part, words)
        if not words or (prefix is None and (has_moved or (is_piped and _executes_input(words)))):
            return whole
        if "=" in words[-1] and all("=" in word for word in words):
            return whole
        has_moved = has_moved or words[0] in ("cd", "pushd")
        grants.append(f"{prefix} *" if prefix else part.text)
    return tuple(dict.fromkeys(grants)) or whole


def is_granted(command: str, grants: Collection[str]) -> bool:
    """Grants are compared and never matched as patterns, so the exact `rm *` allows nothing else."""
    return all(grant in grants for grant in grants_for(command))


def _family(word: str) -> str:
    return program(word).rstrip("0123456789.") or word


def _executes_input(words: list[str]) -> bool:
    is_filter = _family(words[0]) in ("sed", "awk", "gawk")
    return not is_filter and (is_wrapper(words) or any(_family(word) in _INTERPRETERS for word in words))


def _is_name(word: str) -> bool:
    return word[:1].isalpha() and all(each.isalnum() or each in "-_:." for each in word)


def _writes(simple: Simple) -> bool:
    targets = ((operator, spelling(target)) for operator, target in simple.redirections)
    return any(
        operator != "<" and target != "/dev/null" and not (operator == ">&" and target.isdigit())
        for operator, target in targets
    )


def _prefix(simple: Simple, words: list[str]) -> str | None:
    if (
        not words
        or _writes(simple)
        or not _is_name(program(words[0]))
        or spelling(simple.words[0]) != words[0]
    ):
        return None
    name = _family(words[0])
    if "=" in words[0] or name in _INTERPRETERS or name in _FAR_REACHING or is_wrapper(words):
        return None
    if name not in _WITH_SUBCOMMANDS:
        return words[0]
    length = 3 if name in ("gh", "glab") or _GROUPS & {*words[1:2]} else 2
    subcommands = words[1:length]
    if len(words) < length or not all(map(_is_name, subcommands)) or _RUNS_ANYTHING & {*subcommands}:
        return None
    if "run" in subcommands and name not in ("npm", "pnpm", "yarn", "bun"):
        return None
    return " ".join(words[:length])
