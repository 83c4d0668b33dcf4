"""Reserves stdin and stdout for the protocol, and reads up to `initialize`. Standard library only."""

import json
import os
import select
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from flower_ls.protocol.framing import FrameReader, frame
from flower_ls.server.jsonrpc import INVALID_PARAMS, INVALID_REQUEST, NOT_INITIALIZED, RpcError, read_message


class Stdio(NamedTuple):
    """Blocking reads and writes, which work on pipes, sockets, files and terminals on every system."""

    input: int
    output: int

    def read(self) -> bytes:
        """Returns empty bytes at end of file."""
        while True:
            try:
                return os.read(self.input, 1 << 16)
            except BlockingIOError:  # the parent made it non-blocking
                select.select([self.input], [], [])
            except OSError:
                return b""

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(self.output, rest) :]
            except BlockingIOError:
                select.select([], [self.output], [])


def claim_stdio() -> Stdio:
    """Redirects stray prints to stderr and stray reads to the null device, in child processes too."""
    stdio = Stdio(os.dup(0), os.dup(1))
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return stdio


class Opening(NamedTuple):
    workspace: Path
    """With symlinks resolved."""
    received: bytes
    """Everything that the client has sent, starting with `initialize`."""


def read_opening(stdio: Stdio) -> Opening | int:
    """Returns an exit code if the client disconnects before `initialize`."""
    frames = FrameReader()
    while chunk := stdio.read():
        for body in frames.feed(chunk):
            message = None
            try:
                message = read_message(body)
                if message.method == "exit":
                    return 1
                if not message.expects_reply:
                    continue
                if message.method != "initialize":
                    raise RpcError(NOT_INITIALIZED, f"Send `initialize` before {message.method}.")
                if message.id is None:
                    raise RpcError(
                        INVALID_REQUEST, "`initialize` needs an `id` that is an integer or a string."
                    )
                assert isinstance(body, bytes)
                return Opening(root_of(message.params).resolve(), frame(body) + frames.unread)
            except RpcError as error:
                stdio.write(frame(json.dumps(error.reply(message.id if message else None)).encode()))
    return 0


def root_of(params: object) -> Path:
    """Returns the workspace path as the client gave it, with symlinks unresolved."""
    if not isinstance(params, dict):
        raise RpcError(INVALID_PARAMS, "The params of `initialize` must be an object.")
    if (uri := params.get("rootUri")) is None:
        try:
            return Path.cwd()
        except OSError:
            raise RpcError(
                INVALID_PARAMS, "There is no `rootUri`, and the current directory no longer exists."
            ) from None
    if (path := path_of(uri)) is None:
        raise RpcError(INVALID_PARAMS, f"`rootUri` must be a file: URI, not {uri!r}.")
    return path


def path_of(uri: object) -> Path | None:
    if not isinstance(uri, str) or not uri.startswith("file:/") or "\0" in unquote(uri):
        return None
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    path = unquote(parts.path, errors="surrogateescape")
    if sys.platform == "win32":
        path = f"//{parts.netloc}{path}" if parts.netloc else path.removeprefix("/")
    return Path(path)
