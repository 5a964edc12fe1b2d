"""An HTTP client that takes a proxy only where `proxy_for` names one."""

import ssl
import threading
from typing import Any

import httpx2

from bethink import UnavailableError, proxy_for


def http_client(*, verify: ssl.SSLContext | bool = True, **options: Any) -> httpx2.Client:
    # Given a transport, httpx2 leaves the environment's proxies alone.
    return httpx2.Client(transport=_RoutingTransport(verify), **options)


class _RoutingTransport(httpx2.BaseTransport):
    """Decides for each request, so that an unusable proxy fails only those that need it."""

    def __init__(self, verify: ssl.SSLContext | bool) -> None:
        self._verify = verify
        self._lock = threading.Lock()
        self._by_proxy: dict[str | None, httpx2.HTTPTransport] = {}

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            transport = self._through(proxy_for(str(request.url)))
        except UnavailableError as error:
            raise httpx2.ProxyError(str(error)) from None
        except (ValueError, httpx2.InvalidURL):  # its message may quote a password
            raise httpx2.ProxyError("the environment's proxy is not a valid URL") from None

        return transport.handle_request(request)

    def close(self) -> None:
        for transport in self._by_proxy.values():
            transport.close()

    def _through(self, proxy: str | None) -> httpx2.HTTPTransport:
        with self._lock:
            if proxy not in self._by_proxy:
                self._by_proxy[proxy] = httpx2.HTTPTransport(verify=self._verify, proxy=proxy)

            return self._by_proxy[proxy]
