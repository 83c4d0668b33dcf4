"""The subcommands, each in the module of its name, which is imported only when it is needed."""

import importlib
import importlib.util

import click

_NAMES = (
    "go", "status", "send", "oracle", "cost", "verify", "diff", "undo", "apply", "stop",
    "once", "run", "setup", "doctor", "gc", "demo", "serve", "completion",
)  # fmt: skip
NAMES = tuple(name for name in _NAMES if importlib.util.find_spec(f"{__name__}.{name}"))


def load(name: str) -> click.Command:
    command: click.Command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
    return command
