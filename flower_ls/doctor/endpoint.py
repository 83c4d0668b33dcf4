"""Talks to the model's endpoint with the SDK's credential, headers, proxy and certificates."""

import json
import ssl
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import aiohttp
import truststore

from flower_ls.config import names
from flower_ls.config.proxy import proxy_for
from flower_ls.config.settings import Settings
from flower_ls.domain.record import Json
from flower_ls.version import __version__

TIMEOUT_S = 60
_LONGEST_ANSWER = 4 << 20


class NoAnswer(Exception):
    """The endpoint did not respond. The message says why."""


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def json(self) -> Any:
        """The parsed body, or None if it is not JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None


async def ask(settings: Settings, path: str, body: Json | None = None) -> Answer:
    """Posts `body`, or gets `path`. A redirect is not followed, since the credential would go with it."""
    environ = settings.agent_environ(None)
    proxy = None
    try:
        proxy = proxy_for(settings.base_url, environ)
        url, headers = urlsplit(settings.base_url + path), _headers(environ)
        if "authorization" in headers:  # the header conflicts with a login in the URL
            url = url._replace(netloc=url.netloc.rpartition("@")[2])
        async with aiohttp.request(
            "POST" if body else "GET",
            url.geturl(),
            json=body,
            headers=headers,
            proxy=proxy.geturl() if proxy else None,
            ssl=_tls(environ) if url.scheme == "https" else True,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_S, connect=10),
        ) as response:
            data = b""
            while len(data) < _LONGEST_ANSWER and (chunk := await response.content.readany()):
                data += chunk
            return Answer(response.status, response.headers, data.decode(errors="replace"))
    except (aiohttp.ClientError, OSError, ValueError) as error:
        through = f" (through the proxy {proxy.hostname})" if proxy else ""
        raise NoAnswer(_cause(error) + through) from None


def _headers(environ: Mapping[str, str]) -> dict[str, str]:
    headers = {"anthropic-version": "2023-06-01", "user-agent": f"flower-ls/{__version__}"}
    if token := environ.get(names.TOKEN):
        headers["authorization"] = f"Bearer {token}"
    if key := environ.get(names.API_KEY):
        headers["x-api-key"] = key
    for header in environ.get(names.HEADERS, "").splitlines():
        name, colon, value = header.partition(":")
        if colon:
            headers[name.strip().lower()] = value.strip()
    return headers


def _tls(environ: Mapping[str, str]) -> ssl.SSLContext | bool:
    if environ.get("NODE_TLS_REJECT_UNAUTHORIZED") == "0":
        return False
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    variable = ""
    try:
        for variable in ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"):
            if authorities := environ.get(variable):
                context.load_verify_locations(authorities)
        if certificate := environ.get(variable := "CLAUDE_CODE_CLIENT_CERT"):
            # Without a password, OpenSSL would ask the terminal for one.
            context.load_cert_chain(certificate, environ.get("CLAUDE_CODE_CLIENT_KEY"), password="")
    except OSError as error:
        raise NoAnswer(f"the file that {variable} names cannot be used: {error}") from None
    return context


def _cause(error: Exception) -> str:
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return f"its certificate is not trusted ({error.certificate_error}); see NODE_EXTRA_CA_CERTS"
        case aiohttp.ClientSSLError():
            return "it does not speak TLS, so the URL may need http://"
        case aiohttp.ClientConnectorDNSError():
            return f"the host {error.host} is not known"
        case aiohttp.ClientConnectorError(os_error=ConnectionRefusedError()):
            return "the connection was refused"
        case aiohttp.ClientHttpProxyError():  # its own message contains the proxy's password
            return f"the tunnel was refused with HTTP {error.status}"
        case aiohttp.ClientResponseError():
            return "the response is not HTTP"
        case aiohttp.InvalidURL():
            return "the URL of the endpoint or of the proxy is not valid"
        case TimeoutError():
            return "the request timed out"
        case _:
            return str(error) or type(error).__name__
