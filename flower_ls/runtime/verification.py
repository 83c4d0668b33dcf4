"""Runs a goal's commands for whoever asks: no model, no cost, no verdict, and nothing journaled."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from flower_ls.config.settings import Settings
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.goal import Goal
from flower_ls.domain.options import Options
from flower_ls.domain.secrets import Secrets
from flower_ls.domain.verdict import CheckResult, by_command
from flower_ls.runtime.evidence import progress
from flower_ls.runtime.guarding import guarded_shell
from flower_ls.runtime.task import Delta
from flower_ls.workspace.checks import examining


async def verify(
    folders: Sequence[Path],
    settings: Settings,
    options: Options,
    goal: Goal,
    ids: Sequence[str] | None = None,
    evidence: Path | None = None,
    show: Callable[[Delta], None] = lambda _: None,
) -> list[CheckResult]:
    if unknown := set(ids or ()) - {check.id for check in goal.checks}:
        raise InvalidInput(f"checkIds names what the goal does not have: {', '.join(sorted(unknown))}.")
    checks = [check for check in goal.checks if ids is None or check.id in ids]
    with tempfile.TemporaryDirectory(prefix="flower-verify-", ignore_cleanup_errors=True) as scratch:
        shell = guarded_shell(folders, Path(scratch), settings, options, Secrets(settings.secrets))
        async with examining(shell, settings.check_timeout_s) as examiner:
            results = []
            for check in checks:
                ran = None
                if check.command:
                    show(Delta("check", None, "", check.id))  # a silent command shows that it has begun
                    ran = await examiner.run(
                        check, evidence and evidence / check.id, progress(show, check.id)
                    )
                results.append(by_command(check, ran))
            return results
