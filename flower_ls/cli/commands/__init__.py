"""The subcommands, each in the module of its name, which is imported only when it is needed."""

import importlib

import click

NAMES = (
    "go", "status", "send", "oracle", "cost", "verify", "diff", "undo", "apply", "stop",
    "once", "run", "setup", "doctor", "gc", "demo", "serve", "completion",
)  # fmt: skip


def load(name: str) -> click.Command:
    command: click.Command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
    return command
