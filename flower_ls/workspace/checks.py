"""Runs checks in their one environment, with their retries, their services and their evidence."""

import dataclasses
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import anyio
from anyio.abc import TaskGroup
from msgspec.structs import replace

from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.goal import Check
from flower_ls.domain.verdict import CommandRun
from flower_ls.workspace import commands
from flower_ls.workspace.commands import Output, Shell, shell_environ
from flower_ls.workspace.services import Service, served

READY_S = 60
"""How long a service may take to get ready, unless its check has a `timeout`."""
MOST_EVIDENCE = 50


class Examiner:
    """Services stay up until it is closed, and checks with the same `serve` share one."""

    def __init__(self, shell: Shell, timeout_s: float, held: AsyncExitStack, readers: TaskGroup) -> None:
        self.services: dict[str, Service] = {}
        self._shell = dataclasses.replace(shell, environ=shell_environ(shell.environ, shell.scratch))
        self._timeout_s = timeout_s
        self._held, self._readers = held, readers

    async def run(
        self, check: Check, evidence: Path | None = None, watch: Callable[[str], None] = lambda _: None
    ) -> CommandRun:
        """What the check saves in `$FLOWER_EVIDENCE` is kept in the folder `evidence`."""
        began = time.monotonic()
        for attempt in range(1, (check.retries or 0) + 2):
            folder = self._scratch()
            (saved := folder / "evidence").mkdir()
            ran = await self._run_once(check, folder, watch)
            if ran.failure is None or attempt > (check.retries or 0):
                files = _keep(saved, evidence) if evidence else ()
                duration = round(time.monotonic() - began, 3)
                return replace(
                    ran,
                    attempts=attempt,
                    flaky=attempt > 1 and not ran.failure,
                    evidence=files,
                    duration_s=duration,
                )
        raise AssertionError("the last attempt returns")

    async def _run_once(self, check: Check, folder: Path, watch: Callable[[str], None]) -> CommandRun:
        ran = CommandRun(id=check.id, run=check.run or check.serve or "", output="", duration_s=0)
        try:
            written = {name: getattr(check, name) for name in ("run", "expect", "serve", "ready")}
            check = replace(
                check, **{name: text and self._shell.secrets.resolve(text) for name, text in written.items()}
            )
        except InvalidInput as problem:
            return replace(ran, failure=f"The command was not run. {problem}")
        for command in filter(None, (check.serve, check.ready, check.run)):
            if objection := self._shell.objection(command):
                return replace(ran, failure=f"The command was not run. {objection}")
        (folder / "tmp").mkdir()
        shell = self._shell.having(FLOWER_TMP=str(folder / "tmp"), FLOWER_EVIDENCE=str(folder / "evidence"))
        service = await self._service(check.serve) if check.serve else None
        if service:
            if trouble := await service.trouble(check.ready, check.timeout or READY_S):
                return replace(ran, failure=trouble, output=str(service.log))
            shell = shell.having(PORT=str(service.port))
        if check.run is None:
            return ran
        output, limit_s = Output(check.expect or "", watch, shell.secrets), check.timeout or self._timeout_s
        code, timed_out = await shell.run(check.run, output, limit_s)
        failure = None
        if timed_out:
            failure = f"The command timed out after {limit_s:g} s and was ended."
        elif code is None:
            failure = f"The command printed more than {commands.MAX_OUTPUT_BYTES:,} bytes and was ended."
        elif code:
            failure = f"The command exited with {code}."
        elif not output.found:
            failure = f"The command's output does not contain the expected text: {written['expect']}"
        log = (
            f"\n[The end of the service's output:]\n{str(service.log)[-2000:]}" if service and failure else ""
        )
        return replace(ran, output=f"{output}{log}", exit_code=code, failure=failure, timed_out=timed_out)

    async def _service(self, command: str) -> Service:
        if command not in self.services or self.services[command].process.returncode is not None:
            shell = self._shell.having(FLOWER_TMP=str(self._scratch()))
            self.services[command] = await self._held.enter_async_context(
                served(command, shell, self._readers)
            )
        return self.services[command]

    def _scratch(self) -> Path:
        self._shell.scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self._shell.scratch, prefix=""))
        self._held.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder


@asynccontextmanager
async def examining(shell: Shell, timeout_s: float) -> AsyncIterator[Examiner]:
    """`timeout_s` holds for each check that has no limit of its own."""
    failure = None
    async with anyio.create_task_group() as readers:
        try:
            async with AsyncExitStack() as held:
                yield Examiner(shell, timeout_s, held, readers)
        except Exception as error:  # noqa: BLE001  (raised again below, as itself rather than in a group)
            failure = error
        readers.cancel_scope.cancel()
    if failure:
        raise failure


def _keep(saved: Path, evidence: Path) -> tuple[str, ...]:
    kept = []
    files = sorted(path for path in saved.rglob("*") if path.is_file() and not path.is_symlink())
    for file in files[:MOST_EVIDENCE]:
        target = evidence / file.relative_to(saved)
        with suppress(UnicodeEncodeError):  # a name that JSON cannot carry
            str(target).encode()
            target.parent.mkdir(parents=True, exist_ok=True)
            kept.append(str(shutil.move(file, target)))
    return tuple(kept)
