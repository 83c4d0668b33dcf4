"""Makes the SDK's binary run an agent's commands in the same plain bash and environment as checks."""

import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from flower_ls.workspace.processes import ADDED, find_program
from flower_ls.workspace.processes.keeper import MARKER
from flower_ls.workspace.processes.spill import Spill

_CARRIED = "FLOWER_CARRIED_"
"""The binary adds and changes variables, so this prefix protects those meant for commands."""
_OWN = ("CLAUDE_CODE_SHELL", "CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_ENV_FILE")

# The binary runs this script as bash. Its first call is meant to source ~/.bashrc and save the aliases,
# functions and PATH in a snapshot that each command loads. This script leaves that snapshot empty.
_PLAIN_BASH = r"""#!{bash}
__line=${{@: -1}}
if [[ $__line != *around-commands* ]]; then
  [[ $__line =~ SNAPSHOT_FILE=([^$'\n']*) ]] && eval ": >${{BASH_REMATCH[1]}}"
  exit 0
fi
for __name in $(compgen -e 2>/dev/null); do
  case $__name in {carried}* | {marker} | PWD) ;; *) unset "$__name" 2>/dev/null ;; esac
done
for __name in "${{!{carried}@}}"; do
  case $__name in
    {carried}[0-9]*) __others+=("${{!__name}}") ;;
    *) export "${{__name#{carried}}}=${{!__name}}" 2>/dev/null ;;
  esac
  unset "$__name"
done
[ -z "$__others" ] || exec /usr/bin/env -- "${{__others[@]}}" "$BASH" -c "exec $__line"
eval "exec $__line"
"""


def lay_out_shell(
    folder: Path, environ: Mapping[str, str], spill: Spill, *, hidden: Sequence[str]
) -> dict[str, str]:
    """Writes the scripts into `folder`, and returns the variables for the binary.

    `environ` is the commands' environment. `hidden` names the binary's variables that no child inherits.
    """
    bash = find_program("bash", environ)
    plain, around, before = folder / "bash", folder / "around-commands", folder / "before-commands"
    # MCP servers, and commands on Windows, bypass the first script and get only this setup.
    # The binary also replaces four programs by functions; its grep would skip ignored files.
    restored = [name for name in (*hidden, *_OWN, *ADDED) if name in environ]
    lines = [f"unset {' '.join((*hidden, *_OWN))}", "unset -f find grep pkill rg"]
    lines += [f"export {name}={shlex.quote(environ[name])}" for name in restored]
    scripts = {
        plain: _PLAIN_BASH.format(bash=bash, carried=_CARRIED, marker=MARKER),
        around: spill.shell_script(bash, folder, [name for name in hidden if name not in environ]),
        before: "\n".join(lines) + "\n",
    }
    # The binary reads whatever follows the last " -" in this path as arguments for a command's wrapper,
    # and as part of the path for an MCP server's. So the path ends in " --", and both files exist.
    prefix = around.with_name(f"{around.name} --")
    for path, text in (scripts | {prefix: scripts[around]}).items():
        path.write_bytes(os.fsencode(text))
        path.chmod(0o700)
    if sys.platform == "win32":  # where the binary cannot start a script as its shell
        return dict(zip(_OWN, [bash, str(prefix), str(before)], strict=True))
    carried = dict(  # a name such as `a.b` is no shell variable, so it travels as a numbered assignment
        (_CARRIED + name, text)
        if re.fullmatch(r"(?a)(?!\d)\w+", name)
        else (f"{_CARRIED}{n}", f"{name}={text}")
        for n, (name, text) in enumerate(environ.items())
    )
    return carried | dict(zip(_OWN, map(str, (plain, prefix, before)), strict=True))
