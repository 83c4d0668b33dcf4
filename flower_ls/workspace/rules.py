"""The project's own rules for agents, found where Claude Code finds them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from markdown_it import MarkdownIt

from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput
from flower_ls.workspace.files import write_atomically
from flower_ls.workspace.git import find_repository

NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "CLAUDE.local.md")
MAX_BYTES = 200_000
MAX_DEPTH = 5
MAX_FOLDERS = 200
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)?---[ \t]*(\n|\Z)", re.DOTALL)


class Rules:
    """The rule files of a workspace. Each is named by its path from there, such as "../CLAUDE.md"."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        repository = find_repository(workspace)
        self._top = repository.top if repository else workspace
        self._scopes: dict[Path, list[str]] = {}

    def general(self) -> list[str]:
        """The rules for every session: those in the workspace and its parent folders, outermost first."""
        files = (file for folder in self._folders_to(self._workspace) for file in self._files_in(folder))
        return [self._name(file) for file in files if not self._scope(file)]

    def specific(self, paths: Iterable[str]) -> list[str]:
        """The rules that apply once a session works on `paths`, by their folder or their `paths:` field."""
        names = []
        for path in (Path(os.path.normpath(self._workspace / each)) for each in paths):
            for folder in self._folders_to(path) if path.is_relative_to(self._workspace) else ():
                is_nested = not self._workspace.is_relative_to(folder)
                for file in self._files_in(folder):
                    if (
                        _matches(path.relative_to(folder), scope)
                        if (scope := self._scope(file))
                        else is_nested
                    ):
                        names.append(self._name(file))
        return list(dict.fromkeys(names))

    def read(self, names: Iterable[str]) -> tuple[dict[str, str], list[str]]:
        """Returns the text of each file and its imports by name, and the reasons why files were skipped.

        Duplicates and links are included once.
        """
        rules: dict[str, str] = {}
        problems: list[str] = []
        pending, seen = [(name, 0) for name in names], set()
        for name, depth in pending:
            path = self._workspace / name
            try:
                if (real := path.resolve()) in seen:
                    continue
                seen.add(real)
                doubts: list[str] = []
                text = self._text(real, doubts.append)
                problems += [f"{name} {doubt}" for doubt in doubts]
            except (OSError, ValueError) as error:
                problems.append(f"{name} is not given to the agents: {error}")
                continue
            if text and text not in rules.values():
                rules[name] = text
            for imported in _imports(text) if depth < MAX_DEPTH else ():
                # "@types/node" and "@ada" are not imports, but a missing Markdown file is reported.
                if imported.endswith(".md") or os.path.isfile(path.parent / imported):  # noqa: PTH113  (never raises)
                    pending.append((os.path.normpath(Path(name).parent / imported), depth + 1))
        return rules, problems

    def _folders_to(self, path: Path) -> list[Path]:
        return [folder for folder in (*reversed(path.parents), path) if folder.is_relative_to(self._top)]

    def _files_in(self, folder: Path) -> Iterator[Path]:
        if os.path.isdir(folder):  # noqa: PTH112  (never raises)
            *shared, local = (folder / name for name in NAMES)
            for file in (*shared, *sorted(_walk(folder / ".claude" / "rules")), local):
                if file.suffix == ".md" and os.path.isfile(file):  # noqa: PTH113
                    yield file

    def _name(self, file: Path) -> str:
        return Path(os.path.relpath(file, self._workspace)).as_posix()

    def _scope(self, file: Path) -> list[str]:
        """The globs that a file in .claude/rules is limited to. `read` reports one that cannot be read."""
        if file not in self._scopes:
            self._scopes[file] = []
            if "/.claude/rules/" in file.as_posix():
                with suppress(OSError, ValueError):
                    self._scopes[file] = _globs(self._text(file.resolve()))
        return self._scopes[file]

    def _text(self, path: Path, warn: Callable[[str], None] = lambda _: None) -> str:
        within = self._top if path.suffix == ".md" else self._workspace
        if not path.is_relative_to(within) or "~" in path.parts:
            raise InvalidInput("it is outside the workspace")
        if path.name.startswith(".env"):
            raise InvalidInput("it may hold secrets")
        if path.stat().st_size > MAX_BYTES:
            raise InvalidInput(f"it is over {MAX_BYTES:,} bytes")
        return decode(path.read_bytes(), warn).strip()


def _walk(folder: Path) -> Iterator[Path]:
    """Follows links to folders, each folder once."""
    seen: set[str] = set()
    for top, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(top)) in seen or len(seen) > MAX_FOLDERS:
            folders.clear()
        else:
            seen.add(real)
            yield from (Path(top, name) for name in names)


def _globs(text: str) -> list[str]:
    """Parses `paths:` in the front matter. Claude Code accepts an unquoted `**/*.ts`; YAML does not."""
    front = found[0] if (found := _FRONT_MATTER.match(text)) else ""
    listed = re.search(r"^paths:(.*\n(?:(?:[ \t]+.*|- .*|#.*|\]|)\n)*)", front, re.MULTILINE)
    items = re.sub(r"(?m)(^|\s)#.*|^\s*- ", "", listed[1]).strip() if listed else ""
    items = items[1:-1] if items.startswith("[") and items.endswith("]") else items
    globs = (item.strip(" \t\"'") for item in re.findall(r"(?:\{[^}]*\}|[^,\n])+", items))
    return [glob for glob in globs if glob not in ("", "null", "~")]


def _matches(path: Path, globs: Iterable[str]) -> bool:
    """As in .gitignore: a glob without a slash matches at any depth, and a folder matches what is in it."""
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException

    rooted = (
        each.removeprefix("./").strip("/") if "/" in each.rstrip("/") else f"**/{each.rstrip('/')}"
        for each in globs
    )
    patterns = [pattern for each in rooted for pattern in (each, f"{each}/**")]
    try:
        return glob.globmatch(path.as_posix(), patterns, flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB)
    except PatternLimitException:  # an unneeded rule does less harm than a missing one
        return True


def _imports(text: str) -> list[str]:
    """Each `@path` outside code."""
    if "@" not in text:
        return []
    spans = (span for block in MarkdownIt().disable("emphasis").parse(text) for span in block.children or ())
    prose = " ".join(span.content for span in spans if span.type == "text")
    found = re.findall(r"(?:^|[\s(])[*_]*@([^\s#]+)", prose)
    return [path.rstrip(".,;:!?)。，*_") for path in found]


_BEGIN, _END = "<!-- flower:begin -->", "<!-- flower:end -->"


def remember(workspace: Path, text: str) -> list[str]:
    """Writes `text` between the flower markers in AGENTS.md and CLAUDE.md. Returns any problems."""
    block = "\n".join([_BEGIN, text.replace(_BEGIN, "").replace(_END, ""), _END])
    problems = []
    for path in dict.fromkeys((workspace / name).resolve() for name in ("AGENTS.md", "CLAUDE.md")):
        try:
            if not path.is_relative_to(workspace):
                raise InvalidInput("it is a link to a path outside the workspace")
            write_atomically(path, _with_block(path.read_bytes().decode() if path.exists() else "", block))
        except UnicodeDecodeError:
            problems.append(f"The summary was not written to {path.name}: that file is not UTF-8.")
        except (OSError, InvalidInput) as error:
            problems.append(f"The summary was not written to {path.name}: {error}.")
    return problems


def _with_block(document: str, block: str) -> str:
    """Preserves every byte outside the markers."""
    newline = "\r\n" if "\r\n" in document else "\n"
    block = block.replace("\n", newline)
    if _BEGIN not in document and _END not in document:
        gap = newline * (1 + (not document.endswith("\n"))) if document else ""
        return f"{document}{gap}{block}{newline}"
    one_of_each = document.count(_BEGIN) == document.count(_END) == 1
    if not one_of_each or document.index(_BEGIN) > document.index(_END):
        raise InvalidInput("its flower:begin and flower:end markers are not one pair")
    return document.partition(_BEGIN)[0] + block + document.partition(_END)[2]
