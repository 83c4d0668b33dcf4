"""The subcommands, each in the module of its name."""

import importlib
import importlib.util

import click

_NAMES = (
    "go", "status", "oracle", "cost", "verify", "diff", "undo", "apply", "stop",
    "once", "run", "setup", "doctor", "gc", "demo", "serve", "completion",
)  # fmt: skip

COMMANDS: tuple[click.Command, ...] = tuple(
    getattr(importlib.import_module(f"{__name__}.{name}"), name)
    for name in _NAMES
    if importlib.util.find_spec(f"{__name__}.{name}")
)
