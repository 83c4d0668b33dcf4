"""Imports the SDK on first need. That takes most of a second, in which the server must go on answering."""

import importlib
import sys
import threading

import anyio

_ONE_AT_A_TIME = threading.Lock()


async def load_sdk() -> None:
    if not hasattr(sys.modules.get("flower_ls.agent.turn"), "run_turn"):
        await anyio.to_thread.run_sync(_load, abandon_on_cancel=True)


def _load() -> None:
    """A third of the time would go into validators for MCP's types, of which we use a few."""
    with _ONE_AT_A_TIME:
        config = importlib.import_module("pydantic").BaseModel.model_config
        before = dict(config)
        config["defer_build"] = True
        try:
            importlib.import_module("flower_ls.agent.turn")
        finally:
            config.clear()
            config.update(before)
