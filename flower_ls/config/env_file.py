"""Reads our variables from a `.env` file, and leaves everything else in it alone."""

import io
import re
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from flower_ls.config.source import Source
from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput, Refusal

# The variable that a line is about, also in the syntax of another shell: `set A=1`, `$env:A = 1`, `A: 1`.
_SUBJECT = re.compile(r"\s*(?:(?:export|setx?|setenv)\s+(?:-\w+\s+)?|\$env:)?[\"']?(\w+)", re.ASCII | re.I)


def read_env_file(path: Path, source: Source) -> Source:
    """Fills `source` from `path`. A missing file says nothing, and nor does a virtualenv named `.env`."""
    data = b""
    try:
        data = path.read_bytes() if path.is_file() else b""
        text = decode(data)
    except (OSError, InvalidInput) as error:
        cause = f"{error.strerror}. Check its permissions." if isinstance(error, OSError) else error
        problem = f"{path} cannot be read: {cause}"
        # A workspace's file may be the application's alone, and encrypted or closed to us.
        if source.kind != "workspace" or any(name.encode() in data for name in source.accepts):
            raise Refusal("bad_setting", problem) from None
        source.warnings.append(problem)
        return source
    for binding in parse_stream(io.StringIO(text)):
        _take(binding, source)
    return source


def subject_of(statement: str) -> str:
    """The variable that a statement is about, or "" for a comment."""
    return found[1] if (found := _SUBJECT.match(statement)) else ""


def _take(binding: Binding, source: Source) -> None:
    # python-dotenv counts the blank lines before a statement as part of it.
    statement = binding.original.string.lstrip()
    line = binding.original.line + binding.original.string.removesuffix(statement).count("\n")
    if binding.key and re.fullmatch(r"[\w.-]+", binding.key):
        if binding.value is not None:
            source.offer(binding.key, binding.value, line)
            return
    elif not binding.key and not binding.error:
        return  # a comment
    # An unclosed quote takes later lines with it, and ours may be among them.
    for part in statement.split("\n"):
        if (name := subject_of(part)) in source.accepts and part.strip() != name:
            raise Refusal(
                "bad_setting",
                f"{name} cannot be read from {source.place(line)}. "
                f"Write it as {name}=value, and close every quote.",
            )
    if source.kind != "workspace" and binding.key not in source.accepts:
        source.warnings.append(f"{source.place(line)} is ignored. Write it as NAME=value.")
