"""Changes some variables in the user's own `.env`, and keeps every other line."""

import io
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from flower_ls.config.env_file import subject_of
from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput, Refusal

Changes = Mapping[str, str | None]
"""By variable. None removes it."""


def read_user_file(path: Path) -> str:
    """Bytes in a code page pass through as they are, since a wrong guess at it would be saved."""
    try:
        data = path.read_bytes() if path.exists() else b""
        if b"\0" in data:
            return decode(data)
        return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", "surrogateescape"))
    except (OSError, InvalidInput) as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) else error
        raise Refusal("bad_setting", f"{path} cannot be read, and is left as it is: {cause}") from None


def variables_in(text: str) -> dict[str, str]:
    """Those that can be read. A broken line is passed over, so that it can be replaced."""
    bindings = parse_stream(io.StringIO(text))
    return {each.key: value for each in bindings if each.key and (value := (each.value or "").strip())}


def changed(text: str, changes: Changes) -> str:
    """A variable's new line stands where its first one stood, or at the end."""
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
    """At no moment can another user read it. A link, as from a folder of dotfiles, stays a link."""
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
    """Pieces that add up to `text`: a whole statement, or one line of what is blank or broken."""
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
