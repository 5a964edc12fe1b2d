"""The API under tools that others wrote."""

import re
import subprocess
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

pytestmark = pytest.mark.clients

SCENARIOS = "server-initialize ping tools-list resources-list prompts-list dns-rebinding-protection"
CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
    return done.stdout


@pytest.mark.timeout(1800)
def test_schemathesis_finds_no_server_error_and_no_reply_outside_its_schema(api_process, tmp_path):
    api = api_process
    # What it queues is never run as code, and ends at once, so that no wait for it is long.
    harmless = '[plugins.executions.interpreters]\npython = ["true"]\nbash = ["true"]'
    api.configure(harmless, enable='"http", "executions"').start()
    token = api.token(
        "test", *(f"--scope={name}" for name in ("read", "write", "execute", "admin"))
    )

    def fuzz(*options):
        output = run(
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{api.url}/schema/openapi.json", "--checks", CHECKS, "--max-examples", 10),
            *("--header", f"Authorization: Bearer {token}", "--request-timeout", 60),
            *("--phases", "coverage,fuzzing", "--suppress-health-check", "all", *options),
            cwd=tmp_path,
        )
        return int(re.search(r"Tested: (\d+)", output)[1])

    # That one apart, or it would find its own token and revoke it.
    tested = sum(fuzz(f"--{way}-operation-id", "token.revoke") for way in ("exclude", "include"))

    assert tested == len(api.call(token, "system.operations")["items"]) + 1


def test_mcps_conformance_scenarios(api_process, tmp_path):
    api = api_process
    token = api.configure().start().token()

    class AddsTheToken(BaseHTTPRequestHandler):
        """The suite cannot send one itself."""

        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server = HTTPConnection("127.0.0.1", api.port)
            server.request(
                self.command, self.path, body, {**self.headers, "Authorization": f"Bearer {token}"}
            )

            reply = server.getresponse()
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.getheader("Content-Type", ""))
            self.end_headers()
            self.wfile.write(reply.read())

    run(
        "npm",
        "install",
        "--prefix",
        ".",
        "node@22",
        "@modelcontextprotocol/conformance@0.1.16",
        cwd=tmp_path,
    )
    conformance = [tmp_path / "node_modules/.bin" / name for name in ("node", "conformance")]

    with ThreadingHTTPServer(("127.0.0.1", 0), AddsTheToken) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        url = f"http://localhost:{proxy.server_port}/mcp"

        for scenario in SCENARIOS.split():
            assert " 0 failed" in run(
                *conformance, "server", "--url", url, "--scenario", scenario, cwd=tmp_path
            )

        proxy.shutdown()
