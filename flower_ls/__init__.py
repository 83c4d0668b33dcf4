"""Runs coding tasks that take hours and tells the truth about how they ended.

`__all__` is the whole of the public Python API. It is imported on first use, so that the relay starts fast.
"""

import importlib

from flower_ls.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flower_ls.domain.errors import Refusal
    from flower_ls.runtime.endings import StepAbort
    from flower_ls.runtime.flow import starter_flow
    from flower_ls.runtime.runtime import Runtime
    from flower_ls.runtime.spec import AgentSpec
    from flower_ls.runtime.workflow import Context, Reject, Step, StepResult, Workflow
    from flower_ls.workspace.workbench import Workbench

__all__ = [
    "AgentSpec",
    "Context",
    "Refusal",
    "Reject",
    "Runtime",
    "Step",
    "StepAbort",
    "StepResult",
    "Workbench",
    "Workflow",
    "__version__",
    "starter_flow",
]

_HOMES = {
    "domain.errors": ["Refusal"],
    "runtime.endings": ["StepAbort"],
    "runtime.flow": ["starter_flow"],
    "runtime.runtime": ["Runtime"],
    "runtime.spec": ["AgentSpec"],
    "runtime.workflow": ["Context", "Reject", "Step", "StepResult", "Workflow"],
    "workspace.workbench": ["Workbench"],
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
