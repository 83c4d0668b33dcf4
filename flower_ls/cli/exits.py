"""Defines the exit codes, and maps each way a task can end to one."""

from enum import IntEnum

from flower_ls.protocol.messages import TaskSummary


class Exit(IntEnum):
    OK = 0
    NOT_REACHED = 1
    USAGE = 2
    SERVICE = 3
    INTERRUPTED = 130


class Failure(Exception):
    """Ends the program. The message says what happened and what to do."""

    def __init__(self, message: str, exit_code: Exit = Exit.USAGE) -> None:
        super().__init__(message)
        self.exit_code = exit_code


_STOPPED_FOR = {
    "clarify_only": Exit.OK,
    "model": Exit.USAGE,
    "bad_setting": Exit.USAGE,
    "missing_program": Exit.USAGE,
    "startup_floor": Exit.USAGE,
    "auth": Exit.SERVICE,
    "quota": Exit.SERVICE,
    "outage": Exit.SERVICE,
}


def exit_for(task: TaskSummary) -> Exit:
    """The code for a task that has ended."""
    if task.status == "done":
        return Exit.OK
    return _STOPPED_FOR.get(task.reason or "", Exit.NOT_REACHED)
