"""Runs the real `bethink` program."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from mcp import Client, StdioServerParameters

from bethink.home import Home
from bethink_support.server import link
from tests.helpers.cli import Commands
from tests.helpers.waiting import HANG_SECONDS, eventually

BETHINK = str(Path(sys.executable).with_name("bethink"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return bool(state.stdout.strip()) and not state.stdout.strip().startswith("Z")


def _home_of(process):
    return Path(process.environ().get("BETHINK_HOME", ""))


class Program(Commands):
    """Get one from the fixtures `program` and `new_program`, which stop what it has started."""

    def __init__(self, home, project, backend_config=""):
        super().__init__(home, project, backend_config)
        self.command = BETHINK
        self._children = []
        self._server = None

    @property
    def environment(self):
        return {**os.environ, "BETHINK_HOME": str(self.home), **self.extra_environment}

    def run(self, *arguments, code=0, input=""):
        done = subprocess.run(
            [self.command, *map(str, arguments)],
            cwd=self.project,
            env=self.environment,
            input=input,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def hook(self, agent, text):
        done = subprocess.run(
            [f"{self.command}-hook", "--agent", agent],
            cwd=self.project,
            env=self.environment,
            input=text,
            capture_output=True,
            encoding="utf-8",
            timeout=HANG_SECONDS,
        )
        assert done.returncode == 0, done.stderr
        return done

    def drains_in_the_background(self):
        """Whether a process that a hook left behind is still at work."""
        return bool(self._detached("bethink_adapters.agents.drain"))

    def _detached(self, module):
        """The processes of this home that run the module. They are nobody's children."""
        found = []

        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if module in process.cmdline() and _home_of(process) == self.home:
                    found.append(process)

        return found

    def serve(self):
        self._server = self.spawn("serve")
        return self._server

    def server_is_running(self):
        return self._server.poll() is None

    def spawn(self, *arguments, through=()):
        child = subprocess.Popen(
            [*through, self.command, *arguments],
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._children.append(child)
        return child

    def mcp(self, *arguments, cwd=None, **options):
        """The SDK's client."""
        server = StdioServerParameters(
            command=self.command,
            args=["mcp", *arguments],
            env=self.environment,
            cwd=cwd or self.project,
        )
        return Client(server, **options)

    def raw_mcp(self):
        return RawClient(self.spawn("mcp"))

    def stop_everything(self):
        for child in self._children:
            child.kill()
            with suppress(BrokenPipeError), child:
                pass

        if (self.home / "drain-started").exists():
            eventually(lambda: not self.drains_in_the_background())

        link.stop_server(Home.find(path=self.home))

        # A client that was killed may have left a server that does not listen yet.
        while servers := self._detached("bethink_adapters"):
            for server in servers:
                with suppress(psutil.NoSuchProcess):
                    server.kill()


class RawClient:
    """Speaks JSON-RPC by hand, and fails on any line that is not a message."""

    def __init__(self, process):
        self.process = process
        self._last_id = 0

    def initialize(self):
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self.send("initialize", hello)
        reply = self.receive()
        self.write(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}))
        assert reply["result"]["serverInfo"]["name"] == "bethink"
        return self

    def write(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def send(self, method, params):
        self._last_id += 1
        message = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        self.write(json.dumps(message))

    def receive(self):
        reply = json.loads(self.process.stdout.readline())
        assert reply["jsonrpc"] == "2.0"
        return reply

    def tool(self, name, **arguments):
        self.send("tools/call", {"name": name, "arguments": arguments})
        reply = self.receive()
        assert reply["id"] == self._last_id
        assert not reply["result"].get("isError"), reply
        return reply["result"]["content"][0]["text"]
