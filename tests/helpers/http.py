"""`bethink serve` with HTTP, on loopback: on a thread, or as a real process."""

import httpx2

from tests.helpers.processes import free_port
from tests.helpers.waiting import HANG_SECONDS, eventually


class Api:
    def __init__(self, program):
        self.program = program
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self.client = httpx2.Client(base_url=self.url, timeout=HANG_SECONDS, trust_env=False)

    def configure(self, settings="", top='embedder = "none"', enable='"http"'):
        self.program.configure(
            f"{top}\nenable = [{enable}]\n[plugins.http]\nport = {self.port}\n{settings}\n"
        )
        return self

    def start(self):
        self.process = self.program.serve()
        eventually(self._is_up)
        return self

    def token(self, name="test", *options):
        return self.program.run("token", "create", name, *options).stdout.strip()

    def post(self, token, operation, /, headers=(), **request):
        headers = {"Authorization": f"Bearer {token}", **dict(headers)} if token else {}
        return self.client.post(f"/v1/{operation.replace('.', '/')}", json=request, headers=headers)

    def call(self, token, operation, /, **request):
        response = self.post(token, operation, **request)
        assert response.status_code == 200, response.text
        return response.json()

    def get(self, token, path):
        return self.client.get(path, headers={"Authorization": f"Bearer {token}"})

    def _is_up(self):
        assert self.program.server_is_running(), self.program.log
        try:
            return self.client.get("/health").status_code == 200
        except httpx2.TransportError:
            return False


def error_of(response):
    [(key, error)] = response.json().items()
    assert (key, sorted(error)) == ("error", ["code", "message"])
    return response.status_code, error["code"]
