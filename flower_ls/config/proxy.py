"""Finds the proxy that the SDK's binary uses."""

from collections.abc import Mapping
from urllib import request
from urllib.parse import SplitResult, urlsplit


def proxy_for(url: str, environ: Mapping[str, str]) -> SplitResult | None:
    """Raises ValueError if the proxy variable is not a URL."""

    def setting(name: str) -> str:
        return environ.get(name) or environ.get(name.upper()) or ""

    proxy = setting("https_proxy") or setting("http_proxy")
    exempt = request.proxy_bypass_environment(urlsplit(url).netloc, {"no": setting("no_proxy")})  # type: ignore[attr-defined]
    return None if exempt or not proxy else urlsplit(proxy if "://" in proxy else f"http://{proxy}")
