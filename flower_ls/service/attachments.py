"""Checks the files that come with a prompt or a message, and puts them where agents can read them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.protocol import messages as m
from flower_ls.service.call import Call
from flower_ls.workspace.workbench import Workbench

MOST_FILES = 20
MOST_BYTES = 3_750_000
"""The model's API takes 5 MB of base64 for an image."""

_SIGNATURES = {
    ".png": rb"\x89PNG\r\n",
    ".jpg": rb"\xff\xd8\xff",
    ".gif": rb"GIF8[79]a",
    ".webp": rb"(?s)RIFF....WEBP",
    ".pdf": rb"%PDF-",
}


@contextmanager
def attached(call: Call, text: str | None, attachments: Sequence[m.Attachment]) -> Iterator[str]:
    """Yields `text` with the files' paths. They are written if the block succeeds, before an agent runs."""
    if len(attachments) > MOST_FILES:
        raise Refusal(
            "too_large", f"A message takes {MOST_FILES} attachments, and this has {len(attachments)}."
        )
    if attachments and not (text or "").strip():
        raise InvalidInput("The attachments have no text. Say in a sentence what to do with them.")
    if attachments:
        call.learn_secrets()
    workspace = call.service.workspace
    files = dict(_prepared(call, each) for each in attachments)
    listed = "".join(f"\n- {path.relative_to(workspace).as_posix()}" for path in files)
    yield f"{text}\n\nAttached files:{listed}" if files else text or ""
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # it may be a link
            path.write_bytes(content)
    except OSError as error:
        raise Refusal(
            "storage", f"The task has your text, but an attachment was not saved: {error}"
        ) from error


def _prepared(call: Call, attachment: m.Attachment) -> tuple[Path, bytes]:
    name, data = _content(call.service.workspace, attachment)
    kind = next((suffix for suffix, start in _SIGNATURES.items() if re.match(start, data)), None)
    if len(data) > (limit := MOST_BYTES if kind else m.MOST_TEXT_BYTES):
        advice = "Make it smaller, or put it in the project and name its path."
        raise Refusal(
            "too_large", f"{name} is over the limit of {limit / 1e6:g} MB for an attachment. {advice}"
        )
    if not data:
        raise InvalidInput(f"{name} is empty.")
    safe = PurePosixPath(re.sub(r"[^\w.-]+", "_", name)[-60:].lstrip(".") or "attachment")
    # The Read tool goes by the suffix.
    if kind:
        safe = safe.with_suffix(kind)
    else:
        try:
            data = call.service.secrets.mask(decode(data)).encode()
        except InvalidInput:
            raise InvalidInput(
                f"{name} cannot be attached. Attach text, PNG, JPEG, GIF, WebP or PDF."
            ) from None
        safe = safe.with_suffix(".txt") if safe.suffix.lower() in (*_SIGNATURES, ".jpeg") else safe
    return Workbench(call.service.workspace).attachments / hashlib.sha256(data).hexdigest()[:8] / safe, data


def _content(workspace: Path, attachment: m.Attachment) -> tuple[str, bytes]:
    if attachment.data is not None and attachment.path is None:
        return attachment.name or "attachment", attachment.data
    if attachment.data is not None or not attachment.path:
        raise InvalidInput("Each of `attachments` has either a `path` or `data`.")
    if "\0" in attachment.path:
        raise InvalidInput("The `path` of an attachment has a NUL character.")
    path = workspace / attachment.path
    try:
        if path.exists() and not path.is_file():
            raise InvalidInput(
                f"{attachment.path} is not a file, so it cannot be attached. Name it in the text."
            )
        with path.open("rb") as file:
            return attachment.name or path.name, file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"{attachment.path} cannot be attached: {error.strerror}.") from None
