"""Reads our variables from `.env` files and edits them in the user's. Other lines stay unchanged."""

import io
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from flower_ls.config.source import Source
from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput, Refusal

# Matches the variable that a line sets, also in other syntaxes: `set A=1`, `$env:A = 1`, `A: 1`.
_SUBJECT = re.compile(r"\s*(?:(?:export|setx?|setenv)\s+(?:-\w+\s+)?|\$env:)?[\"']?(\w+)", re.ASCII | re.I)


def read_env_file(path: Path, source: Source) -> Source:
    """Fills `source` from `path`. A missing file, or a virtualenv named `.env`, counts as empty."""
    data = b""
    try:
        data = path.read_bytes() if path.is_file() else b""
        text = decode(data)
    except (OSError, InvalidInput) as error:
        cause = f"{error.strerror}. Check its permissions." if isinstance(error, OSError) else error
        problem = f"{path} cannot be read: {cause}"
        # A workspace's file may belong only to the application, and be encrypted or unreadable.
        if source.kind != "workspace" or any(name.encode() in data for name in source.accepts):
            raise Refusal("bad_setting", problem) from None
        source.warnings.append(problem)
        return source
    for binding in parse_stream(io.StringIO(text)):
        _add_binding(binding, source)
    return source


def subject_of(statement: str) -> str:
    """Returns the variable that a statement sets, or "" for a comment."""
    return found[1] if (found := _SUBJECT.match(statement)) else ""


def _add_binding(binding: Binding, source: Source) -> None:
    # python-dotenv counts the blank lines before a statement as part of it.
    statement = binding.original.string.lstrip()
    line = binding.original.line + binding.original.string.removesuffix(statement).count("\n")
    if binding.key and re.fullmatch(r"[\w.-]+", binding.key):
        if binding.value is not None:
            source.offer(binding.key, binding.value, line)
            return
    elif not binding.key and not binding.error:
        return  # a comment
    # An unclosed quote consumes later lines, which may include our variables.
    for part in statement.split("\n"):
        if (name := subject_of(part)) in source.accepts and part.strip() != name:
            raise Refusal(
                "bad_setting",
                f"{name} cannot be read from {source.place(line)}. "
                f"Write it as {name}=value, and close every quote.",
            )
    if source.kind != "workspace" and binding.key not in source.accepts:
        source.warnings.append(f"{source.place(line)} is ignored. Write it as NAME=value.")


Changes = Mapping[str, str | None]
"""New values by variable name. None removes the variable."""


def read_user_file(path: Path) -> str:
    """Keeps bytes in a legacy code page unchanged, because a wrong guess would be written back."""
    try:
        data = path.read_bytes() if path.exists() else b""
        if b"\0" in data:
            return decode(data)
        return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", "surrogateescape"))
    except (OSError, InvalidInput) as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) else error
        raise Refusal("bad_setting", f"{path} cannot be read and was not changed: {cause}") from None


def variables_in(text: str) -> dict[str, str]:
    """Returns the readable variables. An invalid line is skipped, so that it can be replaced."""
    bindings = parse_stream(io.StringIO(text))
    return {each.key: value for each in bindings if each.key and (value := (each.value or "").strip())}


def changed(text: str, changes: Changes) -> str:
    """Applies `changes`. A variable's new line replaces its first old line, or is appended."""
    pending = {name: _line(name, value) for name, value in changes.items() if value is not None}
    kept = []
    for statement in _statements(text):
        if (name := subject_of(statement)) not in changes:
            kept.append(statement)
        elif name in pending:
            kept.append(("export " if statement.lstrip().startswith("export ") else "") + pending.pop(name))
    head = "".join(kept)
    return head + ("\n" if head and not head.endswith("\n") else "") + "".join(pending.values())


def write_user_file(path: Path, text: str) -> None:
    """Writes the file so that no other user can ever read it. A symlink, as to dotfiles, is preserved."""
    try:
        target = path.resolve()
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        line_end = "\r\n" if target.exists() and b"\r" in target.read_bytes() else "\n"
        descriptor, draft = tempfile.mkstemp(dir=target.parent)  # mode 0600
        try:
            with os.fdopen(
                descriptor, "w", encoding="utf-8", errors="surrogateescape", newline=line_end
            ) as file:
                file.write(text)
                file.flush()
                os.fsync(descriptor)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(
            "storage", f"{path} cannot be written: {error.strerror}. Nothing has changed."
        ) from None


def _statements(text: str) -> Iterator[str]:
    """Splits `text` losslessly into whole statements and single blank or invalid lines."""
    for binding in parse_stream(io.StringIO(text)):
        whole = binding.original.string
        if binding.error or not binding.key:
            yield from whole.splitlines(keepends=True)
        else:
            blank = whole[: len(whole) - len(whole.lstrip())].rfind("\n") + 1
            yield from (whole[:blank], whole[blank:])


def _line(name: str, value: str) -> str:
    if re.fullmatch(r"[\w@%+=:,./-]+", value):
        return f"{name}={value}\n"
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    return f"{name}='{escaped}'\n"
