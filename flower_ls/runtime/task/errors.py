"""The exceptions that end a run, or send it back to an earlier step."""


class StepAbort(Exception):
    """Raised by a gate to stop the task at once. It can be resumed; `reason` becomes its status's."""

    def __init__(self, message: str, *, reason: str = "aborted") -> None:
        super().__init__(message)
        self.reason = reason


class RequestRejected(StepAbort):
    """The model's service rejects a request for a reason that is not known. The task fails."""

    def __init__(self, message: str) -> None:
        super().__init__(message, reason="error")


class SessionFailed(Exception):
    """One session cannot give what it was asked for. Another might."""

    def __init__(self, message: str, *, reason: str = "error") -> None:
        super().__init__(message)
        self.reason = reason


class Outdated(Exception):
    """The user has changed what a gate was ruling on. The workflow takes it in, and the gate runs again."""
