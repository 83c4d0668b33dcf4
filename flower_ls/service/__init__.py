"""Every operation on a workspace's tasks, once, typed, and without LSP. Front ends call only this.

An operation is an async function of a `Call` and its params. `OPERATIONS` has each by its protocol method.
"""

from flower_ls.service import files, goals, history, installation, tasks
from flower_ls.service.call import OPERATIONS, Call, Cancelled
from flower_ls.service.subscriptions import Subscriptions
from flower_ls.service.workspace import Service, TaskView

__all__ = [
    "OPERATIONS", "Call", "Cancelled", "Service", "Subscriptions", "TaskView",
    "files", "goals", "history", "installation", "tasks",
]  # fmt: skip
