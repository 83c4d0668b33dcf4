"""Work-done progress: a line in the editor's status bar, which the user may cancel."""

import itertools
from collections.abc import Callable
from typing import Any

from flower_ls.domain.record import Json
from flower_ls.server.lsp.peer import Peer
from flower_ls.server.lsp.plain import printable


class Progress:
    """What is reported before the client has accepted the token is sent when it has."""

    def __init__(self, peer: Peer, token: int | str, title: str, cancel: Callable[[], None]) -> None:
        self._peer, self.token, self._title, self.cancel = peer, token, title, cancel
        self._message = ""
        self._begun = False
        self.ended = False

    def accepted(self, _result: Any = None, succeeded: bool = True) -> None:
        if succeeded:
            self._begun = True
            self._send({"kind": "begin", "title": printable(self._title), "cancellable": True})
            if self.ended:
                self._send({"kind": "end"})

    def report(self, message: str) -> None:
        if message != self._message:
            self._message = message
            self._send({"kind": "report"})

    def end(self, message: str) -> None:
        self._message, self.ended = message, True
        self._send({"kind": "end"})

    def _send(self, value: Json) -> None:
        if self._begun:
            message = {"message": printable(self._message)} if self._message else {}
            self._peer.notify("$/progress", {"token": self.token, "value": {**value, **message}})


class Progresses:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._numbers = itertools.count(1)
        self._begun: list[Progress] = []

    def begin(self, kind: str, title: str, cancel: Callable[[], None], token: int | str | None) -> Progress:
        """`token` is the client's, if it gave one. A client without progress is sent nothing."""
        ours = f"flower/{kind}/{next(self._numbers)}"
        progress = Progress(self._peer, ours if token is None else token, title, cancel)
        self._begun = [*(each for each in self._begun if not each.ended), progress]
        if token is not None:
            progress.accepted()
        elif self._peer.abilities.progress:
            self._peer.request("window/workDoneProgress/create", {"token": ours}, progress.accepted)
        return progress

    def cancel(self, token: int | str) -> None:
        for progress in self._begun:
            if progress.token == token and not progress.ended:
                progress.cancel()
