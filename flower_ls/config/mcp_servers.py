"""One server of a `.mcp.json`: its shape, how it is shown, and how it is handed to the SDK."""

import re
import shlex
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.record import Json

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")

# Only a plain word is masked, so that no command can hide behind a name such as --token.
_SECRET_NAME = r"[\w-]*(?:key|token|secret|password)"
_SECRET = re.compile(
    rf"(\b{_SECRET_NAME}=|--{_SECRET_NAME} |\bBearer |://[^/\s:@]*:(?=[^/\s@]*@))[\w.~+%=-]+", re.IGNORECASE
)


class Server(msgspec.Struct, frozen=True, omit_defaults=True):
    """Other fields are dropped, since one such as `headersHelper` runs a command that nobody was shown."""

    type: Literal["stdio", "http", "sse"]
    command: str = ""
    args: list[str] = msgspec.field(default_factory=list)
    env: dict[str, str] = msgspec.field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = msgspec.field(default_factory=dict)


def parse_server(name: str, config: object) -> Server:
    # A server's tools are named mcp__NAME__TOOL, and so `flower__x` would pass for ours too.
    if re.match(r"flower(_*$|__)", name, re.IGNORECASE):
        raise InvalidInput("flower's own tools have that name. Rename it.")
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise InvalidInput("its name may hold only letters, digits, _ and -.")
    if isinstance(config, dict):
        config = {"type": "http" if "url" in config else "stdio", **config}
    try:
        server = msgspec.convert(config, Server)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"{error}.") from None
    if server.type == "stdio" and server.command:
        return Server("stdio", server.command, server.args, server.env)
    if server.type != "stdio" and server.url:
        return Server(server.type, url=server.url, headers=server.headers)
    raise InvalidInput(f"it has no {'command' if server.type == 'stdio' else 'url'}.")


def describe(server: Server) -> str:
    """What it runs or calls, and the names of what it is given."""
    what = f"runs {shlex.join([server.command, *server.args])}" if server.command else f"calls {server.url}"
    texts = [server.command, *server.args, *server.env.values(), server.url, *server.headers.values()]
    read = dict.fromkeys(found[1] for text in texts for found in _VARIABLE.finditer(text))
    listed: dict[str, Mapping[str, object]] = {
        "sets": server.env,
        "sends the headers": server.headers,
        "reads": read,
    }
    details = [f"{verb} {', '.join(given)}" for verb, given in listed.items() if given]
    return "; ".join([_SECRET.sub(r"\1***", what), *details])


def expanded(server: Server, environ: Mapping[str, str]) -> Json:
    """A variable that is not set and has no default is empty, as in a shell."""

    def fill(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: fill(each) for key, each in value.items()}
        if isinstance(value, list):
            return [fill(each) for each in value]
        return _VARIABLE.sub(lambda found: environ.get(found[1]) or found[2] or "", value)

    config: Json = fill(msgspec.to_builtins(server))
    return config
