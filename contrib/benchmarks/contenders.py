"""Bethink and its rivals behind one face, each over MCP in a folder of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import tomlkit

from sessions import Session

LIMIT = 10


class Contender:
    command: list[str]
    session: Session

    def __init__(self, folder: Path, **variables: str) -> None:
        self.folder = folder
        self.environment = {**os.environ, **variables}
        folder.mkdir(parents=True, exist_ok=True)

    def connect(self) -> None:
        self.session = Session(self.command, self.environment, self.folder)

    def settle(self) -> None:
        """Wait until everything can be found by meaning. The rivals embed before they reply."""

    def close(self) -> None:
        self.session.close()


class Bethink(Contender):
    def __init__(
        self, folder: Path, config: str = "", home: Path | None = None, project: str | None = None
    ) -> None:
        """Without a project's name it uses that of its folder, as an agent does."""
        file = folder / "config.toml"
        self.home, self.project = home or folder / "home", project
        super().__init__(folder, BETHINK_HOME=str(self.home), BETHINK_CONFIG=str(file))
        self.command = [str(Path(sys.executable).with_name("bethink")), "mcp"]

        settings = tomlkit.parse(config).unwrap()
        plugins = settings.setdefault("plugins", {})
        plugins.setdefault("memory", {})["cache_bytes"] = 0
        plugins.setdefault("onnx", {})["cache_entries"] = 0
        file.write_text(tomlkit.dumps(settings))

    def capture(self, text: str) -> str:
        reply = self.session.tool(
            "capture-memory", eventType="note", content=text, project=self.project
        )
        return reply[0].split()[-1]

    def search(self, query: str, **more: Any) -> list[str]:
        """The hits as JSON, and any warning."""
        return self.session.tool(
            "retrieve-memories", query=query, limit=LIMIT, project=self.project, **more
        )

    def settle(self) -> None:
        while self.call("system.status")["pendingEmbeddings"]:
            time.sleep(0.5)

    def call(self, operation: str, **request: Any) -> Any:
        return json.loads(self.run("call", operation, "-", input=json.dumps(request)))

    def run(self, *arguments: str, input: str = "") -> str:
        command = [self.command[0], *arguments]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            input=input,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise SystemExit(done.stderr)

        return done.stdout

    def close(self) -> None:
        super().close()
        self.run("stop")


class MemoryService(Contender):
    """mcp-memory-service with its default search. It keeps near-duplicates, as the others do."""

    def __init__(self, folder: Path, program: Path, model: Path) -> None:
        super().__init__(
            folder,
            HOME=str(folder),
            MCP_MDNS_ENABLED="false",
            MCP_MEMORY_ONNX_ALLOW_DOWNLOAD="0",
            MCP_MEMORY_USE_ONNX="1",
            MCP_SEMANTIC_DEDUP_ENABLED="false",
            ORT_DISABLE_TELEMETRY="1",
        )
        self.command = [str(program.absolute()), "server"]

        link = folder / ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx"
        link.parent.mkdir(parents=True)
        link.symlink_to(model.absolute())

    def capture(self, text: str) -> None:
        self.session.tool("memory_store", content=text)

    def search(self, query: str) -> list[str]:
        return self.session.tool("memory_search", query=query, limit=LIMIT)


class Mem0(Contender):
    def __init__(self, folder: Path, python: Path) -> None:
        super().__init__(
            folder, HOME=str(folder), MEM0_TELEMETRY="False", ORT_DISABLE_TELEMETRY="1"
        )
        self.command = [str(python.absolute()), str(Path(__file__).with_name("mem0_server.py"))]

    def capture(self, text: str) -> None:
        self.session.tool("capture", text=text)

    def search(self, query: str) -> list[str]:
        return self.session.tool("search", query=query, limit=LIMIT)
