"""The project's own rules for agents, which every role is given."""

from pathlib import Path

from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput
from flower_ls.workspace.files import write_atomically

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


_BEGIN, _END = "<!-- flower:begin -->", "<!-- flower:end -->"


def remember(workspace: Path, text: str) -> list[str]:
    """Puts `text` between our markers in AGENTS.md and CLAUDE.md. Returns why a file was left alone."""
    block = "\n".join([_BEGIN, text.replace(_BEGIN, "").replace(_END, ""), _END])
    problems = []
    for path in dict.fromkeys((workspace / name).resolve() for name in ("AGENTS.md", "CLAUDE.md")):
        try:
            if not path.is_relative_to(workspace):
                raise InvalidInput("it is a link that leads out of the workspace")
            write_atomically(path, _with_block(path.read_bytes().decode() if path.exists() else "", block))
        except UnicodeDecodeError:
            problems.append(f"The summary is not in {path.name}: that file is not UTF-8.")
        except (OSError, InvalidInput) as error:
            problems.append(f"The summary is not in {path.name}: {error}.")
    return problems


def _with_block(document: str, block: str) -> str:
    """Every byte outside the markers stays."""
    newline = "\r\n" if "\r\n" in document else "\n"
    block = block.replace("\n", newline)
    if _BEGIN not in document and _END not in document:
        gap = newline * (1 + (not document.endswith("\n"))) if document else ""
        return f"{document}{gap}{block}{newline}"
    if (document.count(_BEGIN), document.count(_END)) != (1, 1) or document.index(_BEGIN) > document.index(
        _END
    ):
        raise InvalidInput("its flower:begin and flower:end markers are not one pair")
    return document.partition(_BEGIN)[0] + block + document.partition(_END)[2]
