"""Runs one check's command, within its limits, and leaves none of its processes behind."""

import codecs
import shutil
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

import anyio

from flower_ls.domain.errors import Refusal
from flower_ls.domain.goal import Check
from flower_ls.domain.verdict import CommandRun
from flower_ls.workspace.leash import leashed

MAX_OUTPUT_BYTES = 1 << 30
HEAD, TAIL = 4_000, 12_000
"""How many characters of the output are kept."""


class _Output:
    """Keeps the head and the tail of a stream, and looks for the expected text in all of it."""

    def __init__(self, expect: str) -> None:
        self.size = 0
        self.found = not expect
        self._expect = expect
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._head = self._tail = self._overlap = ""
        self._characters = 0

    def add(self, chunk: bytes) -> None:
        text = self._decoder.decode(chunk)
        self.size += len(chunk)
        self._characters += len(text)
        if not self.found:
            window = self._overlap + text
            self.found, self._overlap = self._expect in window, window[-len(self._expect) :]
        room = HEAD - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-TAIL:]

    def __str__(self) -> str:
        left_out = self._characters - len(self._head) - len(self._tail)
        return self._head + (f"\n[… {left_out:,} characters left out …]\n" if left_out else "") + self._tail


def find_program(name: str, environ: Mapping[str, str]) -> str:
    if found := shutil.which(name, path=environ.get("PATH")):
        return str(Path(found).absolute())
    raise Refusal("missing_program", f"flower-ls needs {name}, which is not on the PATH. Install it.")


async def run_check(
    check: Check, *, workspace: Path, environ: Mapping[str, str], scratch: Path, timeout_s: float
) -> CommandRun:
    """`timeout_s` holds unless the check has a limit of its own."""
    command, limit = check.run or "", check.timeout or timeout_s
    output, began = _Output(check.expect or ""), time.monotonic()
    failure, exit_code = None, None
    environ = {**environ, "CI": "1", "NO_COLOR": "1", "PWD": str(workspace), "FLOWER_TMP": ""}
    with leashed(scratch, environ) as leash:
        (leash.folder / "tmp").mkdir()
        process = await anyio.open_process(
            leash.command(find_program("bash", environ), "-c", command),
            cwd=workspace,
            env={**environ, "FLOWER_TMP": str(leash.folder / "tmp")},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
        )
        leash.pid = process.pid
        assert process.stdout
        try:
            with anyio.move_on_after(limit) as timer:
                async for chunk in process.stdout:
                    output.add(chunk)
                    if output.size > MAX_OUTPUT_BYTES:
                        failure = f"The command printed more than {MAX_OUTPUT_BYTES:,} bytes and was ended."
                        break
                else:
                    exit_code = await process.wait()
            if timer.cancelled_caught:
                failure = f"The command timed out after {limit:g} s and was ended."
        finally:
            leash.let_go()
            with anyio.CancelScope(shield=True):
                await process.aclose()
    if exit_code:
        failure = f"The command exited with {exit_code}."
    elif not failure and not output.found:
        failure = f"The command's output does not contain the expected text: {check.expect}"
    duration = round(time.monotonic() - began, 3)
    return CommandRun(
        id=check.id,
        run=command,
        output=str(output),
        duration_s=duration,
        exit_code=exit_code,
        failure=failure,
    )
