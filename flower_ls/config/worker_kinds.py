"""The kinds of worker that a project defines in flower.toml, as `[workers.NAME]`."""

import re
from dataclasses import dataclass

from flower_ls.config.toml_table import Table, suggestion
from flower_ls.domain.tools import WORKER_TOOLS

_FIELDS = {
    "description": (str, "a line of text in quotes"),
    "instructions": (str, "text in quotes"),
    "model": (str, "a model's name in quotes"),
    "tools": (tuple[str, ...], 'a list such as ["Read", "Grep"]'),
    "isolate": (bool, "true or false"),
}


@dataclass(frozen=True)
class WorkerKind:
    """The default worker, specialised. The coordinator picks one by its `description`."""

    description: str
    instructions: str = ""
    model: str | None = None
    tools: tuple[str, ...] | None = None
    """Some of the default worker's tools; None is all of them."""
    isolate: bool = False


def read_worker_kinds(workers: Table) -> dict[str, WorkerKind]:
    return {name: _kind(workers, name) for name in workers.content}


def _kind(workers: Table, name: str) -> WorkerKind:
    table = workers.table(name, "a table such as [workers.reviewer], with a description in it")
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise workers.refusal(name, "cannot name a worker. Use up to 40 letters, digits, _ and -.")
    keys = dict(table.known(_FIELDS))
    fields = {field: table.value(key, *_FIELDS[field]) for field, key in keys.items()}
    if not fields.get("description", "").strip():
        advice = [
            "has no description. Add one: the coordinator picks a worker by it.",
            *table.source.warnings,
        ]
        raise workers.refusal(name, " ".join(advice))
    for tool in fields.get("tools", ()):
        if tool not in WORKER_TOOLS:
            raise table.refusal(
                keys["tools"], f"names {tool}, which no worker has. {suggestion(tool, WORKER_TOOLS)}"
            )
    return WorkerKind(**fields)
