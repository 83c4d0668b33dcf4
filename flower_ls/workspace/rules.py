"""The project's own rules for agents, which every role is given."""

from pathlib import Path

from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput

NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
MAX_BYTES = 200_000


def read_rules(workspace: Path) -> tuple[dict[str, str], list[str]]:
    """Each file's text by its name, and why any other was left out. A copy or a link counts once."""
    rules: dict[str, str] = {}
    problems = []
    for name in NAMES:
        path = workspace / name
        try:
            if not path.is_file():
                continue
            if not path.resolve().is_relative_to(workspace):
                raise InvalidInput("it is a link that leads out of the workspace")
            if path.stat().st_size > MAX_BYTES:
                raise InvalidInput(f"it is over {MAX_BYTES:,} bytes")
            text = decode(path.read_bytes()).strip()
        except (OSError, InvalidInput) as error:
            problems.append(f"{name} is not given to the agents: {error}")
            continue
        if text and text not in rules.values():
            rules[name] = text
    return rules, problems
