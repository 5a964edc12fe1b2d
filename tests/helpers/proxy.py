"""A proxy on loopback that passes nothing on, and notes what it was asked for."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"]


class Proxy(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.asked = []


class _Handler(BaseHTTPRequestHandler):
    def refuse(self):
        self.server.asked.append(self.path)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_error(403)

    do_CONNECT = do_GET = do_HEAD = do_POST = refuse  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture
def proxy(monkeypatch):
    """No variable names it yet, nor any other proxy."""
    for variable in VARIABLES:
        monkeypatch.delenv(variable, raising=False)
        monkeypatch.delenv(variable.lower(), raising=False)

    with Proxy() as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture
def proxied(proxy, monkeypatch):
    """The environment of a desktop proxy program: HTTP for the web, and SOCKS for all else."""
    monkeypatch.setenv("http_proxy", f"http://{proxy.address}")
    monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
    yield
    assert proxy.asked == []
