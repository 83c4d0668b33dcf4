"""Imports the SDK on first need. That takes most of a second, in which the server must go on answering."""

import gc
import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

_ONE_AT_A_TIME = threading.Lock()


async def load_sdk() -> None:
    if not hasattr(sys.modules.get("flower_ls.agent.turn"), "run_turn"):
        await anyio.to_thread.run_sync(_load, abandon_on_cancel=True)


def _load() -> None:
    """A third of the time would go into validators for MCP's types, of which we use a few."""
    with _ONE_AT_A_TIME, _uncollected():
        config = importlib.import_module("pydantic").BaseModel.model_config
        before = dict(config)
        config["defer_build"] = True
        try:
            importlib.import_module("flower_ls.agent.turn")
        finally:
            config.clear()
            config.update(before)


@contextmanager
def _uncollected() -> Iterator[None]:
    """What an import makes stays, so the collector would spend a sixth of the time on it for nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_freeze_count():  # the process is a server of ours, not a user's program
            gc.freeze()
        if was_on:
            gc.enable()
