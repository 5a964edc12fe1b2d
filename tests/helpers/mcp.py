"""MCP as bytes, over either transport, with the server in this process."""

import io
import json
from contextlib import chdir

from bethink.home import Home
from bethink_adapters.mcp.relay import Relay

MODERN = "2026-07-28"


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def as_bytes(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def _stamped(message, version):
    """The version without a handshake is named in each request."""
    if version != MODERN or not (isinstance(message, dict) and "params" in message):
        return message

    meta = {"protocolVersion": version, "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}
    return message | {"params": message["params"] | {"_meta": meta}}


class OverStdio:
    def __init__(self, api):
        self._cli = api.program

    def relay(self, stream):
        """The replies to all that the stream holds."""
        replies = io.BytesIO()
        with chdir(self._cli.project):
            Relay(Home.find(path=self._cli.home), replies).run(stream)

        return [json.loads(line) for line in replies.getvalue().splitlines()]

    def send(self, message, version="2025-11-25"):
        """The reply or None. Also checks that the session goes on, even with an id used twice."""
        client = {"name": "test", "version": "1"}
        hello = request(
            "initialize", "ours", protocolVersion=version, capabilities={}, clientInfo=client
        )
        lines = [] if version == MODERN else [hello]
        lines += [_stamped(each, version) for each in (message, request("prompts/list", "ours"))]

        replies = self.relay(io.BytesIO(b"\n".join(map(as_bytes, lines))))
        ours = [reply for reply in replies if "result" in reply and reply["id"] == "ours"]
        others = [reply for reply in replies if reply not in ours]

        assert (len(ours), others[1:]) == (len(lines) - 1, [])
        return others[0] if others else None


class OverHttp:
    def __init__(self, api):
        self._api, self._token = api, api.token()

    def post(self, message, headers):
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            **headers,
        }
        return self._api.client.post("/mcp", content=as_bytes(message), headers=headers)

    def send(self, message, version="2025-11-25"):
        headers = {"MCP-Protocol-Version": version}
        if version == MODERN and isinstance(message, dict):
            headers["Mcp-Method"] = message["method"]
            if name := message["params"].get("name") or message["params"].get("uri"):
                headers["Mcp-Name"] = name

        response = self.post(_stamped(message, version), headers)
        assert (response.status_code == 202) == (not response.content)
        return response.json() if response.content else None
