"""Takes free text, for which LSP has no means: the editor opens a file, and what is saved there is sent."""

import re
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio

from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.questions import ORACLE_MARKS
from flower_ls.server.lsp.chores import Chores
from flower_ls.server.lsp.peer import Level, Peer
from flower_ls.server.lsp.plain import printable

_LOOK_EVERY_S = 0.25
_HEADER = re.compile(r"<!-- flower:.*?-->", re.DOTALL)


@dataclass
class _Draft:
    send: Callable[[str], Awaitable[object]]
    on_disk: str = ""
    tried: str = ""
    refused: bool = False
    sent: bool = False


class Drafts:
    """The files lie outside the workspace, where an editor may tell us nothing, so they are polled too."""

    def __init__(self, peer: Peer, chores: Chores, temporary: str | None) -> None:
        self._peer, self._chores, self._temporary = peer, chores, temporary
        self._drafts: dict[Path, _Draft] = {}

    def open(self, name: str, purpose: str, send: Callable[[str], Awaitable[object]]) -> None:
        """`purpose` heads the file. `send` gets the text, and may refuse it."""
        path = Path(tempfile.mkdtemp(prefix="flower-", dir=self._temporary)).resolve() / name
        advice = "Write below, and save the file to send it. Begin with ? to ask the oracle instead."
        header = f"<!-- flower: {advice}\n\n{printable(purpose).strip().replace('-->', '-- >')}\n-->\n\n"
        path.write_text(header, encoding="utf-8")
        self._drafts[path] = _Draft(send)
        self._chores.meanwhile(partial(self._poll, path))
        self._peer.show_document(path.as_uri(), header.count("\n"), f"Write in {path}, and save it.")

    def saved(self, path: Path | None, text: str | None) -> None:
        if path not in self._drafts:
            return
        if text is None:
            self._look(path)
        else:
            self._take(path, _body(text))

    def last_look(self) -> None:
        """For the user who saves and quits in one stroke."""
        for path in self._drafts:
            self._look(path)

    def remove(self) -> None:
        """A file with words that were refused stays."""
        for path, draft in self._drafts.items():
            if not draft.refused:
                shutil.rmtree(path.parent, ignore_errors=True)

    async def _poll(self, path: Path) -> None:
        while not self._drafts[path].sent:
            await anyio.sleep(_LOOK_EVERY_S)
            self._look(path)

    def _look(self, path: Path) -> None:
        draft = self._drafts[path]
        with suppress(OSError, InvalidInput):  # some editors remove a file to save it
            if (text := _body(decode(path.read_bytes()))) != draft.on_disk:
                draft.on_disk = text
                self._take(path, text)

    def _take(self, path: Path, text: str) -> None:
        draft = self._drafts[path]
        if not text or text == draft.tried:
            return
        draft.tried = text

        async def send() -> None:
            if draft.sent:
                self._peer.tell(f"{path.name} was sent already. This change was not.", Level.WARNING)
                return
            draft.refused = not await self._chores.attempt(partial(draft.send, text))
            draft.sent = not (draft.refused or text.startswith(ORACLE_MARKS))

        self._chores.soon(send)


def _body(text: str) -> str:
    return _HEADER.sub("", text.replace("\r\n", "\n").removeprefix("\ufeff"), count=1).strip()
