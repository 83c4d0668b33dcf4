"""Runs a goal's commands for whoever asks: no model, no cost, no verdict, and nothing journaled."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from flower_ls.config.settings import Settings
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.goal import Goal
from flower_ls.domain.verdict import CheckResult, by_command
from flower_ls.workspace.checks import examining
from flower_ls.workspace.commands import Shell


async def verify(
    workspace: Path, settings: Settings, goal: Goal, ids: Sequence[str] | None, evidence: Path | None
) -> list[CheckResult]:
    if unknown := set(ids or ()) - {check.id for check in goal.checks}:
        raise InvalidInput(f"checkIds names what the goal does not have: {', '.join(sorted(unknown))}.")
    checks = [check for check in goal.checks if ids is None or check.id in ids]
    with tempfile.TemporaryDirectory(prefix="flower-verify-", ignore_cleanup_errors=True) as scratch:
        async with examining(
            Shell(workspace, settings.command_environ(), Path(scratch)), settings.check_timeout_s
        ) as examiner:
            return [
                by_command(
                    check,
                    await examiner.run(check, evidence and evidence / check.id) if check.command else None,
                )
                for check in checks
            ]
