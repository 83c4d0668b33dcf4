"""The project's own rules for agents, which every role is given."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from markdown_it import MarkdownIt

from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput
from flower_ls.workspace.files import write_atomically

NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
MAX_BYTES = 200_000
MAX_DEPTH = 5


def read_rules(workspace: Path, names: Iterable[str] = NAMES) -> tuple[dict[str, str], list[str]]:
    """Each file's text by its name, with what it imports, and why any other was left out.

    A copy or a link counts once.
    """
    rules: dict[str, str] = {}
    problems: list[str] = []
    pending, seen = [(name, 0) for name in names if (workspace / name).is_file()], set()
    for name, depth in pending:
        path = workspace / name
        try:
            if (real := path.resolve()) in seen:
                continue
            seen.add(real)
            text = _read(real, workspace)
        except (OSError, ValueError) as error:
            problems.append(f"{name} is not given to the agents: {error}")
            continue
        if text and text not in rules.values():
            rules[name] = text
        for imported in _imports(text) if depth < MAX_DEPTH else ():
            # "@types/node" and "@ada" are no imports; a Markdown file that is missing is worth a word.
            if imported.endswith(".md") or os.path.isfile(path.parent / imported):  # noqa: PTH113  (never raises)
                pending.append((os.path.normpath(Path(name).parent / imported), depth + 1))
    return rules, problems


def nested_names(workspace: Path, paths: Iterable[str]) -> list[str]:
    """The rule files in the folders below the root that lead to `paths`, the outermost first."""
    names = []
    for path in (Path(os.path.normpath(workspace / each)) for each in paths):
        folders = [folder for folder in (*reversed(path.parents), path) if workspace in folder.parents]
        files = (folder / name for folder in folders for name in ("CLAUDE.md", "AGENTS.md"))
        names += [file.relative_to(workspace).as_posix() for file in files if os.path.isfile(file)]  # noqa: PTH113
    return [name for name in dict.fromkeys(names) if name not in NAMES]


def _read(path: Path, workspace: Path) -> str:
    if not path.is_relative_to(workspace) or "~" in path.parts:
        raise InvalidInput("it is outside the workspace")
    if path.name.startswith(".env"):
        raise InvalidInput("it may hold secrets")
    if path.stat().st_size > MAX_BYTES:
        raise InvalidInput(f"it is over {MAX_BYTES:,} bytes")
    return decode(path.read_bytes()).strip()


def _imports(text: str) -> list[str]:
    """Each `@path` outside code."""
    if "@" not in text:
        return []
    spans = (span for block in MarkdownIt().disable("emphasis").parse(text) for span in block.children or ())
    prose = " ".join(span.content for span in spans if span.type == "text")
    return [found.rstrip(".,;:!?)。，") for found in re.findall(r"(?:^|[\s(])@(\S+)", prose)]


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
    one_of_each = document.count(_BEGIN) == document.count(_END) == 1
    if not one_of_each or document.index(_BEGIN) > document.index(_END):
        raise InvalidInput("its flower:begin and flower:end markers are not one pair")
    return document.partition(_BEGIN)[0] + block + document.partition(_END)[2]
