"""Decides which proxy a request takes. HTTP libraries would send even loopback through one."""

import ipaddress
import re
import socket
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

from bethink.errors import UnavailableError

_LOOPBACK_NAMES = ("localhost", "localhost.localdomain", "ip6-localhost", "ip6-loopback")


def proxy_for(url: str) -> str | None:
    """The environment's proxy for this URL, or None. Raises UnavailableError if it is unusable."""
    from urllib.request import getproxies

    target, proxies = urlsplit(url), getproxies()
    host = (target.hostname or "").rstrip(".")
    kind = target.scheme if proxies.get(target.scheme) else "all"
    exempt = proxies.get("no", "").lower().replace(",", " ").split()

    if not (proxy := proxies.get(kind)) or _is_loopback(host):
        return None
    if any(_exempts(entry, host, target) for entry in exempt):
        return None

    proxy = proxy if "://" in proxy else f"http://{proxy}"
    scheme = proxy.partition("://")[0].lower()
    if re.fullmatch("https?|socks5h?", scheme):
        return proxy

    raise UnavailableError(
        f"{kind.upper()}_PROXY names a {scheme} proxy, which cannot be used for {host};"
        " use an http, https or socks5 proxy, or add that host to NO_PROXY"
    )


def _is_loopback(host: str) -> bool:
    with suppress(OSError, ValueError):  # 127.1 is an address too
        host = socket.inet_ntoa(socket.inet_aton(host))

    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in _LOOPBACK_NAMES or host.endswith(".localhost")

    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified  # 0.0.0.0 reaches this machine


def _exempts(entry: str, host: str, target: SplitResult) -> bool:
    """An entry of NO_PROXY is *, an address, a network, or a domain with or without a port."""
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)

    domain = entry.removeprefix(f"{target.scheme}://").removeprefix("all://").lstrip("*.")
    names = (host, target.netloc.rpartition("@")[2].lower())
    return entry == "*" or any(f".{name}".endswith(f".{domain}") for name in names)
