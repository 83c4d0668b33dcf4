"""Keeps long output out of a context: its head and tail stay, and a workbench file has all of it."""

import hashlib
import shlex
from dataclasses import dataclass
from pathlib import Path

from flower_ls.workspace.files import write_atomically

# The binary hands a hook only the start of a long output, and lets none replace a failing command's. So
# commands run under this script. It starts no program unless the output is long.
_AROUND_COMMANDS = r"""#!{bash}
__out={scratch}/output.$$ __command=$1
__show() {{
  if ! IFS= read -r -d '' -n {over} __text <"$__out"; then printf %s "$__text"; return; fi
  __file={folder}/command-$$-$RANDOM.txt
  command -p mkdir -p {folder} && command -p mv "$__out" "$__file" || __file=$__out
  command -p head -c {head} "$__file"
  printf '\n[… The whole output is in %s …]\n' "$__file"
  command -p tail -c {tail} "$__file"
}}
trap '__show; exit 143' TERM
set --
(eval "$__command") >"$__out" 2>&1
__status=$?
__show
exit $__status
"""


@dataclass(frozen=True)
class Spill:
    folder: Path
    limit: int
    """In characters. What stays of a longer text is about a third of that."""

    def save(self, text: str) -> Path:
        data = text.encode("utf-8", "replace")
        path = self.folder / f"{hashlib.sha256(data).hexdigest()[:16]}.txt"
        if not path.exists():
            write_atomically(path, data.decode())
        return path

    def shorten(self, text: str) -> str:
        if len(text) <= self.limit:
            return text
        return f"{text[: self._head]}\n[… The whole output is in {self.save(text)} …]\n{text[-self._tail :]}"

    def shell_script(self, bash: str, scratch: Path) -> str:
        """A script that runs its argument as a command, and shortens the output in the same way."""
        folders = {"scratch": shlex.quote(str(scratch)), "folder": shlex.quote(str(self.folder))}
        return _AROUND_COMMANDS.format(
            bash=bash, over=self.limit + 1, head=self._head, tail=self._tail, **folders
        )

    @property
    def _head(self) -> int:
        return self.limit // 8

    @property
    def _tail(self) -> int:
        return self.limit // 4
