"""Collects what the coordinator and the workers said about their own work, so that no admission is lost."""

import re
from typing import NamedTuple

from flower_ls.domain import entries as e
from flower_ls.runtime.task.task import Task

_UNVERIFIED = re.compile(
    r"(?:^[\W\d]*|[.*] +\**)(?:Un|Not )verified\b[*_:：\s]*(.*)", re.MULTILINE | re.DOTALL | re.IGNORECASE
)


class Report(NamedTuple):
    job_id: str
    text: str

    @property
    def unverified(self) -> str:
        found = _UNVERIFIED.search(self.text)
        return found[1].strip() if found and not re.fullmatch(r"(?i)\W*(none|nothing)?\W*", found[1]) else ""


def claims(task: Task, step: str) -> list[str]:
    """Each text with which the step's agent has finished, oldest first."""
    endings = (each for each in task.entries(e.TurnEnded) if each.key.startswith(f"{step}#"))
    texts = [each.text.strip() for each in endings if not each.intents and each.text.strip()]
    return list(dict.fromkeys(reversed(texts)))[::-1]


def reports(task: Task) -> list[Report]:
    return [
        Report(each.job_id, each.report or "It ended without a report.") for each in task.entries(e.JobEnded)
    ]
