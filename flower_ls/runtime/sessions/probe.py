"""Finds out, for free, whether the configured endpoint can be reached. It sends no request to it."""

import base64
from urllib.parse import SplitResult, unquote, urlsplit

import anyio

from flower_ls.config.names import CLOUDS
from flower_ls.config.proxy import proxy_for
from flower_ls.config.settings import Settings

_TIMEOUT_S = 5


async def is_reachable(settings: Settings) -> bool:
    """True also where only a real request can tell."""
    environ = settings.agent_environ(None)
    if environ.keys() & CLOUDS:
        return True
    endpoint = urlsplit(settings.base_url)
    try:
        with anyio.fail_after(_TIMEOUT_S):
            proxy = proxy_for(settings.base_url, environ)
            async with await anyio.connect_tcp(*_address(proxy or endpoint)) as stream:
                if proxy is None or proxy.scheme != "http" or endpoint.scheme != "https":
                    return True
                await stream.send(_tunnel_request(endpoint, proxy))
                return (await stream.receive()).split()[1:2] == [b"200"]
    except (OSError, ValueError, anyio.EndOfStream, anyio.BrokenResourceError):
        return False


def _address(url: SplitResult) -> tuple[str, int]:
    return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)


def _tunnel_request(endpoint: SplitResult, proxy: SplitResult) -> bytes:
    host, port = _address(endpoint)
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
    if proxy.username:
        login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}".encode()
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
    return "\r\n".join([*lines, "", ""]).encode()
